"""The tuned numbers of the `auto` preset. These are not settings: users cannot change them.

docs/auto.md has the formulas, and the full table of what moving each number does to the benchmarks.
A loss is a share of the held-out error (RMSE, or the root of the Brier score).
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class AutoConfig:
    # The search model
    rounds: int = 50  # At 25, the error rises by 1-3%.
    leaves_per_root_row: float = 0.77  # At 0.33, the error rises by 1-2%.
    path_smoothing: float = 20.0  # At 0, the worst set is 1.09.
    columns_per_root_column: float = 3.0  # With every column, the worst set is 1.07.
    few_rows: int = 1000  # At 100, overlap falls by 0.1-0.2.

    # Tests
    level: float = 0.01  # At 0.05, more noise is kept.
    joint_level: float = 0.001  # At 0, the worst set is 1.20.
    z: float = 2.5  # At 1.5, more is kept, less steadily.
    permutation_z: float = 3.5  # Without this test, overlap falls by 0.03-0.06.

    # Elimination and size
    step: float = 0.8  # At 0.5, a little more is kept.
    uniqueness_power: float = 0.5  # At 0, no change was clear without a limit on size.
    loss_per_feature: float = 0.0008  # At 0.004, the worst set is 1.05.
    max_loss: float = 0.05  # At 1, nothing changed.
    max_measured_loss: float = 0.003  # At 0.03, nothing changed.
    min_saving: int = 4  # At 1, slightly fewer are kept.

    # Generated features
    screen_cells: int = 3_000_000  # At a quarter, the error rises by up to 1%.
    share_of_best_column: float = 0.25  # At 0, the worst set is 1.10.
    max_generated: int = 16  # At 4, the error rises by 3%.
    gain_per_feature: float = 0.003  # At 0, overlap falls by 0.07-0.2.
    gain_z: float = 1.5  # At 2.5, it is steadier and the error rises by 1%.
    pair_z: float = 2.0  # At 1.5, the worst set is 1.09 on one seed of two.
    reliance_z: float = 1.5  # At 0, no change was clear.
    gain_per_encoding: float = 0.0003  # At 0.003, a tenth fewer are kept.
    formula_margin: float = 0.15  # At 0, no change was clear.
    formula_agreement: float = 0.75  # With a bare majority, overlap falls by 0.3 on one set.
    look_ahead: float = 0.4  # At 0, nothing changed.

    # The slower model. Without it, the error rises by 1% on a table with thousands of levels.
    many_levels: int = 50
    careful_rounds: int = 60
    careful_rate: float = 0.1
    careful_columns: float = 0.6
