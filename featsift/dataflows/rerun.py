"""Artifacts made again on other rows or columns, by the same nodes with the same settings."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from hamilton import base, driver

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.execution.workers import Workers
from featsift.features.feature import Feature, from_frame
from featsift.settings import Settings


@dataclass(frozen=True)
class Rerun:
    settings: Settings
    workers: Workers

    def __reduce__(self) -> tuple[Any, ...]:
        return Rerun, (self.settings, self.workers)  # a cluster's worker builds its own driver

    @functools.cached_property
    def _driver(self) -> driver.Driver:
        from featsift.dataflows import DATAFLOWS

        return driver.Driver(self.settings.to_config(), *DATAFLOWS, adapter=base.DictResult())

    def artifacts(self, data: CheckedData, *names: str) -> list[Any]:
        overrides = {"checked_data": data, "workers": self.workers, "rerun": self}
        results = self._driver.execute(list(names), overrides=overrides)
        return [results[name] for name in names]

    def frame(self, name: str, data: CheckedData) -> pl.DataFrame:
        if not data.width:
            return result_frames.verdicts([])
        return self.artifacts(data, name)[0]

    def with_definitions(
        self, name: str, definitions: str | None, data: CheckedData
    ) -> tuple[pl.DataFrame, list[Feature]]:
        if definitions is None:
            return self.frame(name, data), []
        result, defined = self.artifacts(data, name, definitions)
        return result, from_frame(defined)

    def in_one_thread(self) -> "Rerun":
        """For use inside a piece of work that already runs beside others."""
        return replace(self, workers=Workers(deadline=self.workers.deadline))
