"""The settings that hold a selection to its costs, and to an earlier selection."""

import os
from typing import Annotated, Any

from pydantic import BaseModel, Field, NonNegativeFloat, field_validator

from featsift.settings.shared import as_mapping


class ConstraintSettings(BaseModel):
    costs: dict[str, NonNegativeFloat] | None = Field(
        None, description="The price of each raw column, paid once; 1 for a column not named."
    )
    max_cost: float | None = Field(
        None, ge=0, description="The maximum total cost of the raw columns that the features need."
    )
    previous: Annotated[Any, "Selection or path"] = Field(
        None,
        description="An earlier selection, or its path. Its features stay unless others clearly "
        "win.",
    )

    @field_validator("costs", mode="before")
    @classmethod
    def _prices(cls, value: Any) -> Any:
        example = '{"scan": 40}, or on the command line scan=40'
        return as_mapping(value, example, names_hold_equals=True)

    @field_validator("previous")
    @classmethod
    def _selection_or_path(cls, value: Any) -> Any:
        if not (value is None or isinstance(value, str | os.PathLike) or hasattr(value, "_chosen")):
            raise ValueError("use a Selection, or the path of a saved one")
        return value
