"""The settings of the single methods."""

from pydantic import BaseModel, Field


class MethodSettings(BaseModel):
    method: str | None = Field(
        None, description="Cut this one artifact into a selection, in place of the core flow."
    )
