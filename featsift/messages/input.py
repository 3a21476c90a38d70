"""Warnings about the values of a table."""

from collections.abc import Mapping
from dataclasses import dataclass

from featsift.messages.cautions import Caution
from featsift.messages.text import counted

_MOST_NAMED = 5


@dataclass(frozen=True)
class MissingValueCodes(Caution):
    code = "missing_value_codes"
    found: Mapping[str, tuple[float, float]]  # by column, the number and its share of the rows

    def __str__(self) -> str:
        places = [
            f"{number:.15g} in {100 * share:.2g}% of {name!r}"
            for name, (number, share) in self.found.items()
        ]
        rest = len(places) - _MOST_NAMED
        others = f" and the like in {counted(rest, 'more column')}" if rest > 0 else ""
        return (
            f"Far from all other values, there is {', '.join(places[:_MOST_NAMED])}"
            f"{others}. That looks like a "
            "code for missing values, and it was used as a number. If it is one, leave those "
            "cells empty, in new rows too."
        )
