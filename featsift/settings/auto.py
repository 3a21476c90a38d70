"""Every tuned number of the `auto` preset. These are not settings: users cannot change them.

docs/auto.md has the formulas, and the full table of what moving each number does to the benchmarks.
A loss is a share of the held-out error (RMSE, or the root of the Brier score).
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class AutoConfig:
    # The search model
    rounds: int = 50
    leaves_per_root_row: float = 0.77
    path_smoothing: float = 20.0
    columns_per_root_column: float = 3.0
    few_rows: int = 1000

    # Tests
    level: float = 0.01
    joint_level: float = 0.001
    z: float = 2.5
    permutation_z: float = 3.5

    # Elimination and size
    step: float = 0.8
    uniqueness_power: float = 0.5
    loss_per_feature: float = 0.0008
    max_loss: float = 0.05
    max_measured_loss: float = 0.003
    min_saving: int = 4

    # Generated features
    screen_cells: int = 3_000_000
    share_of_best_column: float = 0.25
    max_generated: int = 16
    gain_per_feature: float = 0.003
    gain_z: float = 1.5
