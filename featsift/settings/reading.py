"""The settings that say how a table is read. Each is worked out from the table when not given."""

from typing import Any

from pydantic import BaseModel, Field, field_validator


class ReadingSettings(BaseModel):
    separator: str | None = Field(None, description="The character between fields, or `tab`.")
    decimal: str | None = Field(None, description="The mark before a fraction: `.` or `,`.")
    encoding: str | None = Field(None, description="Such as utf-8, cp1252 or shift_jis.")
    sheet: str | int | None = Field(None, description="A sheet's name, or its number from 1.")
    header: bool | None = Field(None, description="Whether the first row holds names.")
    date_format: str | dict[str, str] | None = Field(
        None, description="How dates are written, such as `%d/%m/%Y`: for all columns, or by name."
    )

    @field_validator("sheet", mode="before")
    @classmethod
    def _no_truth_value(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError("it should be a name or a number from 1")
        return value


READING = frozenset(ReadingSettings.model_fields)
