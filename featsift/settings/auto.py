"""The tuned numbers of the `auto` preset. These are not settings: users cannot change them.

docs/auto.md has the formulas, and what moving each number does to the benchmarks. A loss or a gain
is a share of the skill, as `Evaluator.measure_shortfall` defines it.
"""

from dataclasses import dataclass
from typing import NamedTuple


class Capacity(NamedTuple):
    """How closely boosted trees can fit their training rows."""

    leaves: int
    total_rate: float  # the learning rate times the rounds


@dataclass(frozen=True)
class AutoConfig:
    # The search model
    capacities: tuple[Capacity, ...] = (
        Capacity(31, 10),
        Capacity(10, 10),
        Capacity(3, 10),
        Capacity(3, 5),
        Capacity(3, 2.5),
    )
    rounds: int = 50
    leaf_rows: int = 8
    path_smoothing: float = 20.0
    columns_per_root_column: float = 3.0
    few_rows: int = 1000

    level: float = 0.01
    joint_level: float = 0.001
    z: float = 2.5
    gain_z: float = 1.5

    tolerance: float = 0.006
    skill_per_feature: float = 0.0035
    error_per_feature: float = 0.0016
    max_loss: float = 0.1
    step: float = 0.8
    min_saving: int = 1
    near_duplicate: float = 0.995
    duplicate: float = 0.9999

    share_of_best_column: float = 0.25
    max_generated: int = 16
    formula_agreement: float = 0.75

    max_rows: int = 20_000
    screen_rows: int = 2000
    screen_cells: int = 3_000_000
    max_columns: int = 1000
    max_correlated: int = 160
    max_tested: int = 24
    check_cells: int = 30_000_000
    check_outcomes: int = 3
    check_bins: int = 8
    coverage: float = 0.95

    # TEMP

    uniqueness_power: float = 0.5
    pair_z: float = 2.0
    aic: float = 2.0

    fill: bool = True

    restore: bool = False

    own_path: bool = True
    permute: bool = True
    sufficiency: bool = True
    joint: bool = True
    capacity_z: float = 0.0
    level_rows: bool = False
    root_leaves: float = 100
    coarse_step: float = 0.5
    trial_step: float = 0.3
    max_trials: int = 40
