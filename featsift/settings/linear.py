"""The settings of `model="linear"`, and its tuned numbers."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from featsift.settings.shared import as_mapping

_DIRECTIONS = {"1": 1, "+1": 1, "1.0": 1, "-1": -1, "-1.0": -1}


class LinearSettings(BaseModel):
    model: Literal["trees", "linear"] = Field(
        "trees", description="What the features are for: trees, or a linear or logistic model."
    )
    monotone: dict[str, int] | None = Field(
        None, description="For a linear model, columns whose shape must rise (1) or fall (-1)."
    )
    points_to_double: float = Field(
        20.0, gt=0, description="The points of `scorecard` that double the odds against its event."
    )
    base_points: float = Field(600.0, description="The points of `scorecard` at `base_odds`.")
    base_odds: float = Field(
        1.0, gt=0, description="The odds against the event of `scorecard` at `base_points`."
    )

    @field_validator("monotone", mode="before")
    @classmethod
    def _directions(cls, value: Any) -> Any:
        example = '{"income": -1}, or on the command line income=-1'
        given = as_mapping(value, example, names_hold_equals=True) or {}
        for name, direction in given.items():
            if str(direction) not in _DIRECTIONS:
                raise ValueError(f"give {name!r} the direction 1 (rising) or -1 (falling)")
        return {name: _DIRECTIONS[str(direction)] for name, direction in given.items()} or None


@dataclass(frozen=True)
class AdditiveConfig:
    """The additive model's tuned numbers, which are no settings. docs/linear.md has reasons."""

    # Curves
    max_knots: int = 24
    rows_per_knot: int = 10  # or groups, for a number that is the same throughout each group
    evenness: float = 0.4  # 0 spaces the knots by equal shares of the rows, 1 by equal distances
    tail_share: float = 0.01  # of the rows at each end, beyond which lies the fence
    fence: float = 0.25  # of the range between the tails: how far out a knot may lie
    trend_correlation: float = 0.9  # with `time`, from which a curve must be straight
    min_evidence: float = 0.5  # the log Bayes factor that a curve needs to bend in the search

    # Special values
    special_rows: float = 20
    special_factor: float = 4.0  # times as common as the values nearby, or as far from them
    max_specials: int = 8

    # Levels and tables
    level_rows: tuple[int, int] = (2, 10)  # for a value of its own, where effects are large or not
    max_cells: int = 200
    rows_per_cell: int = 10

    # The screen of tables
    max_tables: int = 4
    max_tables_fitted: int = 10  # those with the best quick scores
    max_axes: int = 16  # the leading features, of which every pair is scored by its cells
    max_multiplied: int = 600  # the columns of which every product is scored
    screen_bins: int = 7
    screen_cell_rows: int = 40

    # The shapes of a selection
    max_rows: int = 200_000
    final_sweeps: int = 30  # of backfitting, all of which are run
    max_listed_sizes: int = 40  # beyond it, the frontier has only the sizes that were scored

    # Backfitting
    max_sweeps: int = 12
    tolerance: float = 1e-3  # the share of the error that a sweep must change for another to run
    max_step: float = 3.0  # in log-odds
