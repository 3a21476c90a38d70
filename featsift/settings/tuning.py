"""The settings of `tuned_model`."""

from pydantic import BaseModel


class TuningSettings(BaseModel):
    pass
