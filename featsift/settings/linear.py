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
class LinearConfig:
    """These are not settings: users cannot change them. docs/linear.md has the ablation.

    Evidence is a log Bayes factor. A price is a share of the error (RMSE, or the root of the
    Brier score), which on n rows is worth about n times as much evidence.
    """

    # Shapes
    max_knots: int = 24
    rows_per_knot: int = 25
    rows_per_level: int = 10
    max_cells: int = 200
    rows_per_cell: int = 15
    trend_knots: int = 2
    bend_price: float = 0.3

    # Search
    multiplicity: float = 1.0
    related_multiplicity: float = 0.25
    price: float = 0.0003
    generated_price: float = 0.001
    max_tables: int = 4
    shortlist: int = 3
    hold_z: float = 1.0
    size_z: float = 0.5
