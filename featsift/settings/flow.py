"""The settings of single stages of the core flow."""

from typing import Literal

from pydantic import BaseModel, Field, field_validator

OPERATORS = "/-*+"


class FlowSettings(BaseModel):
    booster: Literal["builtin", "lightgbm", "xgboost"] = Field(
        "builtin",
        description="Whose trees make `importance_ranking`, and every comparison in the search of "
        "`auto`. `builtin` is featsift's own.",
    )
    base_count: int | None = Field(
        None, ge=1, description="How many top columns become base features; else the curve decides."
    )
    operators: str = Field(
        OPERATORS, description="Pair features to try, out of `/-*+`; empty for selection alone."
    )
    correlation_threshold: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Candidates that correlate above this are pruned; else only near-duplicates.",
    )
    cluster_distance: float | None = Field(
        None, ge=0, description="Where the dendrogram is cut; else only duplicates share a cluster."
    )

    @field_validator("operators")
    @classmethod
    def _known_operators(cls, value: str) -> str:
        if set(value) - set(OPERATORS):
            raise ValueError('use any of the characters / - * +, or "" for none')
        return "".join(operator for operator in OPERATORS if operator in value)
