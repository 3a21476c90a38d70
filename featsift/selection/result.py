"""The `Selection`: which features were chosen and why, and how to compute them from raw rows."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from featsift import reading
from featsift.errors import FeatsiftError, did_you_mean, listed
from featsift.features.feature import Feature, inputs_of
from featsift.files import replacing
from featsift.selection import story


class Selection:
    """The result of `select`, of the `selection` artifact, or of `load`."""

    def __init__(
        self,
        chosen: Sequence[Feature],
        types: Mapping[str, str],
        decisions: pl.DataFrame,
        *,
        warnings: Sequence[str],
        candidates: Sequence[Feature],
        passed: Sequence[tuple[str, str, str]],
        settings: Mapping[str, Any],
        data: Mapping[str, Any],
    ) -> None:
        self._chosen, self._types = tuple(chosen), dict(types)
        self._candidates, self._settings, self._data = tuple(candidates), dict(settings), dict(data)
        self._passed = tuple(passed)  # feature, stage and reason, for each stage that kept it
        self.decisions = decisions
        self.warnings = list(warnings)

    @property
    def features(self) -> list[str]:
        """The chosen features' names, most useful first."""
        return [feature.name for feature in self._chosen]

    @property
    def inputs(self) -> list[str]:
        """The raw columns that the features need."""
        return inputs_of(self._chosen)

    def expressions(self) -> list[pl.Expr]:
        """One Polars expression for each feature."""
        return [feature.expression(self._types) for feature in self._chosen]

    def transform(self, data: Any) -> Any:
        """The features of raw rows, as a Polars frame. A LazyFrame stays lazy."""
        frame = data if isinstance(data, pl.LazyFrame) else reading.load(data).frame
        present = frame.collect_schema().names()
        if absent := [name for name in self.inputs if name not in present]:
            raise FeatsiftError(
                f"the table lacks {listed(absent)}, which the features need."
                f"{did_you_mean(absent[0], present)}"
            )
        return frame.select(self.expressions()) if self._chosen else frame.drop(pl.selectors.all())

    def explain(self, name: str) -> str:
        """One column's or candidate's story through the stages."""
        return story.explain(self, name)

    def __repr__(self) -> str:
        return story.as_text(self)

    def _repr_html_(self) -> str:
        return story.as_html(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the selection as JSON."""
        with replacing(path) as scratch:
            scratch.write_text(json.dumps({"features": self.features}), encoding="utf-8")


def load(path: str | os.PathLike[str]) -> Selection:
    raise NotImplementedError(Path(path))
