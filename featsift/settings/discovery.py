"""The tuned numbers of `discoveries`. These are not settings: users cannot change them.

docs/discoveries.md has the method.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class DiscoveryConfig:
    # Independent units
    min_units: int = 20  # fewer groups or periods cannot show how much their sums vary
    times_per_period: int = 10
    max_periods: int = 200

    # A column's basis functions
    degree: int = 5  # of the polynomial in a number's rank
    max_levels: int = 300  # rarer levels of a text column are pooled
    rows_per_level: int = 4  # and so are those beyond one level for this many rows
    number_contrasts: int = 2  # interactions use a number's trend and its bend
    text_contrasts: int = 4  # and a text column's commonest levels

    # The target
    min_zero_share: float = 0.05  # from which a weighted amount may be a rate
    hazard_prior_variance: float = 25  # of the log hazard's change for a control's deviation

    # Forward selection of the controls
    entry_level: float = 0.05  # and at most one term of each kind is expected to enter by luck
    near_miss: float = 10  # a term is tried if the scan puts it within this factor of its level
    tries: int = 12  # of the scan's best terms of each kind, in each round
    rounds: int = 12
    refit_rounds: int = 2  # once the tested column is left out
    rows_per_control: int = 3
    max_controls: int = 600

    # A column's test. The first three share out the significance level among the kinds of effect.
    trend_share: float = 0.3
    curve_share: float = 0.3
    product_share: float = 0.2  # once for partners that are in the model, and once for any partner
    screen_rate: float = 0.25  # what fails the quick scan at this rate keeps the scan's p-value
    correlated_z: float = 4.0  # beyond it, a column could stand in where another is missing
    min_complete_share: float = 0.5  # of the rows, that must remain if such rows are left out

    # Boosting on the residuals
    neighbours: int = 8  # the most similar columns, which come first among its inputs
    max_boosted_columns: int = 30
    boosting_folds: int = 5
    patience: int = 5  # rounds with no gain

    # Families
    min_own_rows: int = 25  # a column is tested alone if its own variance is worth so many rows
    own_share_range: tuple[float, float] = (0.02, 0.1)  # the limits of that share of its variance
    family_share: float = 0.2  # a family grows until others leave this share of its effect
    family_steps: int = 10  # of forward selection, in the search for those others

    # Residuals of paired rows clearly depend on each other if they pass both of these
    dependent_correlation: float = 0.2
    dependent_z: float = 5.0

    # Limits on the work
    max_rows: int = 20_000  # of a longer table, a sample is tested
    max_products: float = 4e9  # rows × pairs in the scan of interactions with no main effect
