"""The tuned numbers of the `auto` preset. These are not settings: users cannot change them.

docs/auto.md has the formulas, and the reasons for the main numbers. A loss or a gain
is a share of the skill, or of the error if that is less: see `Evaluator.measure_shortfall`.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple


class Capacity(NamedTuple):
    """How closely boosted trees can fit their training rows."""

    leaves: int
    total_rate: float  # the learning rate times the rounds


@dataclass(frozen=True)
class AutoConfig:
    # The search model
    capacities: tuple[Capacity, ...] = (  # tried in this order, while each beats the one before
        Capacity(31, 10.0),
        Capacity(10, 10.0),
        Capacity(3, 10.0),
        Capacity(3, 5.0),
        Capacity(3, 2.5),
    )
    rounds: int = 50
    leaf_rows: int = 8
    path_smoothing: float = 20.0
    columns_per_root_column: float = 3.0  # that a tree may split on
    few_rows: int = 1000  # below it, there are more folds and less is risked to drop a feature

    # Tests
    level: float = 0.01  # of a family of tests, with Bonferroni's correction
    joint_level: float = 0.001  # of the test that makes every column relevant
    lenient_rate: float = 0.5  # the false discovery rate among columns that are kept in doubt
    z: float = 2.5  # standard errors, by which a difference is clear
    gain_z: float = 1.5  # the same for a generated feature's gain
    pair_z: float = 2.0  # and for that of pairs, whose number is chosen too
    tolerance: float = 0.006  # a measured loss or gain below this does not count

    # Elimination and size
    step: float = 0.8  # the share of the features that a step keeps
    coarse_step: float = 0.5  # the same on the way to a ranking, or to a trial under a limit
    uniqueness_power: float = 0.5
    skill_per_feature: float = 0.0035  # the loss that is accepted to drop a feature
    error_per_feature: float = 0.0016  # and at most this share of the squared error
    max_loss: float = 0.1  # to drop any number of them
    near_duplicate: float = 0.995  # a rank correlation
    duplicate: float = 0.9999
    coverage: float = 0.95  # of a feature's rows, in which its duplicate must be present too

    # Generated features
    share_of_best_column: float = 0.25  # by which a pair must beat its own columns in the screen
    formula_agreement: float = 0.75  # the share of the folds that must find a nested formula
    term_level: float = 0.1  # of the test that a term must pass in the screen
    max_terms: int = 32  # of a table's texts, that are features by themselves

    # Features from other rows
    recent_times: tuple[int, int, int] = (3, 10, 30)  # the windows that are counts of times
    span_multiples: tuple[float, ...] = (1, 4, 12, 40)  # of the usual step, for the other windows
    rows_per_level: int = 5  # on average, of a category that the target is pooled by
    max_shares: int = 4  # the commonest levels of a category
    max_conditions: int = 3  # those whose events are also summarised by themselves

    # Limits on the work
    max_aggregates: int = 400  # candidates from earlier rows, and again from related tables
    max_aggregate_cells: int = 30_000_000  # with more, they are computed for a sample of the rows
    max_rows: int = 20_000  # of a longer table, a sample is searched
    max_columns: int = 1000  # in a model, or as many as there are rows
    max_correlated: int = 160  # the most important features, among which uniqueness is worked out
    max_tested: int = 24  # features, by a test that takes a fit or a prediction for each
    max_generated: int = 16  # in a round
    max_trials: int = 40  # swaps for a cheaper column, and again additions within a budget
    screen_rows: int = 2000
    screen_cells: int = 3_000_000  # of the candidates of a round
    check_cells: int = 30_000_000  # in memory, when a long table's cuts are checked on all rows
    check_bins: int = 8  # of a column in that check
    check_outcomes: int = 3  # the leading directions of the residuals of several classes or targets


# What differs for the additive model, whose fits take longer for each column.
FOR_LINEAR: dict[str, Any] = {"max_columns": 200}
# Summaries of the past are noisy measures of a few things, so each adds little and many add up.
FOR_EARLIER_ROWS: dict[str, Any] = {"skill_per_feature": 0.002, "error_per_feature": 0.0008}
