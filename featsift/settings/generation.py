"""The settings that say which new features are made."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field, field_validator

from featsift.settings.shared import as_mapping, as_names

GeneratorName = Literal[
    "pairs",
    "nested",
    "calendar",
    "spans",
    "counts",
    "group_statistics",
    "target_means",
    "crosses",
    "text",
    "history",
    "related",
]
GENERATORS: tuple[str, ...] = get_args(GeneratorName)


def choose_generators(generate: Sequence[str] | None, operators: str) -> frozenset[str]:
    """Those that `auto` runs."""
    if generate is None:
        generate = GENERATORS if operators else ("history", "related")
    return frozenset(generate) - (set() if operators else {"pairs"})


class GenerationSettings(BaseModel):
    generate: tuple[GeneratorName, ...] | None = Field(
        None,
        description=f"Which generators `auto` runs, out of {', '.join(GENERATORS)}. "
        "By default all; if `operators` is empty, only the last two.",
    )
    formulas: dict[str, str] | None = Field(
        None, description="Your own candidates: a formula in SQL syntax for each name."
    )
    time_features: bool = Field(
        True,
        description="Lets the `time` column and its calendar parts be features. Unless given, it "
        "is false with a `method` or another preset than `auto`, which make no such parts.",
    )
    cross_fit: bool = Field(
        False,
        description="Allows target means of rare levels. Train on `training_features` then.",
    )

    @field_validator("generate", mode="before")
    @classmethod
    def _generator_names(cls, value: Any) -> Any:
        if value is None:
            return None
        words = [word for name in as_names(value) for word in str(name).replace(",", " ").split()]
        return tuple(dict.fromkeys(words))

    @field_validator("formulas", mode="before")
    @classmethod
    def _named_formulas(cls, value: Any) -> Any:
        example = '{"area": "width * depth"}, or on the command line "area=width * depth"'
        return as_mapping(value, example)
