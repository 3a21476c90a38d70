"""The settings of `tuned_model`."""

from pydantic import BaseModel, Field


class TuningSettings(BaseModel):
    tune_trials: int | None = Field(
        None,
        ge=1,
        description="Maximum trials for `tuned_model`; else as many as suit the table's size.",
    )
    tune_seconds: float | None = Field(
        None, gt=0, description="Seconds after which `tuned_model` stops searching and is fitted."
    )
