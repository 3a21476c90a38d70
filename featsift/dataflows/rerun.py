"""Nodes of the running graph, run again on other rows or columns."""

import functools
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl
from hamilton import base
from hamilton.driver import Driver
from hamilton.function_modifiers import tag

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.decisions.single_method import Repeat
from featsift.errors import FeatsiftError
from featsift.execution.workers import Workers
from featsift.features.feature import Feature, from_frame
from featsift.settings import Settings

REPEATS = "repeats"  # the tag that names the node which the tagged one runs again

being_repeated: ContextVar[tuple[str, ...]] = ContextVar("being_repeated", default=())


def repeats(name: str | None) -> tag:
    """Tag a node with the one that it runs again, so that `lineage` draws the edge.

    A parameter would not do: Hamilton would first run that node on the whole table.
    """
    return tag(**{REPEATS: str(name)})


@dataclass
class RunningGraph:
    """A driver, and what its current run was given besides the table."""

    settings: Settings
    build: Callable[[], Driver]  # makes the same driver where `driver` is None
    driver: Driver | None = None
    inputs: Mapping[str, Any] = field(default_factory=dict)
    overrides: Mapping[str, Any] = field(default_factory=dict)  # none that depends on the table
    has_replacements: bool = False  # whether a node of the user's stands in for one of ours

    @classmethod
    def of_our_nodes(cls, settings: Settings) -> "RunningGraph":
        """For a plain Hamilton driver, which gives its nodes no way to reach it."""
        return cls(settings, functools.partial(_build_plain_driver, settings))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"driver": None}  # a cluster's worker builds its own

    def execute(self, names: Iterable[str], overrides: Mapping[str, Any]) -> dict[str, Any]:
        given = {**self.overrides, **overrides}
        return self._get_driver().execute(list(names), given, inputs=dict(self.inputs))

    def find_sources(self, name: str) -> set[str]:
        """The node and its ancestors, back to `checked_data` and no further."""
        found = set()
        pending = {name}
        while pending:
            found.add(current := pending.pop())
            if current != "checked_data":
                pending |= self._parents[current] - found
        return found

    @functools.cached_property
    def _parents(self) -> dict[str, set[str]]:
        return {
            node.name: node.required_dependencies | node.optional_dependencies
            for node in self._get_driver().list_available_variables()
        }

    def _get_driver(self) -> Driver:
        if self.driver is None:
            self.driver = self.build()
        return self.driver


@dataclass(frozen=True)
class Rerun:
    """Runs nodes again with another table as `checked_data`, on the same workers and clock."""

    graph: RunningGraph
    workers: Workers

    def compute(self, data: CheckedData, *names: str) -> list[Any]:
        for name in names:
            self._require_repeatable(name)
        overrides = {"checked_data": data, "workers": self.workers, "rerun": self}
        token = being_repeated.set((*being_repeated.get(), *names))
        try:
            results = self.graph.execute(names, overrides)
        finally:
            being_repeated.reset(token)
        return [results[name] for name in names]

    def compute_frame(self, name: str, data: CheckedData) -> pl.DataFrame:
        if not data.width:
            return result_frames.verdicts([])
        return self.compute(data, name)[0]

    def make_repeat(self, name: str, definitions: str | None = None) -> Repeat | None:
        """How a fold ranks its own rows; None if a node of the user's would not notice them."""
        sources = self.graph.find_sources(name)
        if "checked_data" not in sources or "data" in sources:
            return None

        def repeat(data: CheckedData) -> tuple[pl.DataFrame, list[Feature]]:
            if definitions is None:
                return self.compute_frame(name, data), []
            result, defined = self.compute(data, name, definitions)
            return result, from_frame(defined)

        return repeat

    def in_one_thread(self) -> "Rerun":
        """For use inside a piece of work that already runs beside others."""
        return replace(self, workers=Workers(deadline=self.workers.deadline))

    def _require_repeatable(self, name: str) -> None:
        if name in being_repeated.get():
            raise FeatsiftError(
                f"{name} depends on a node that repeats it. Remove that dependency from your node."
            )
        if "data" in self.graph.find_sources(name):
            raise FeatsiftError(
                f"{name} cannot be repeated on a part of the table, since a node of yours reads "
                "the input data. Make that node take checked_data instead."
            )


def _build_plain_driver(settings: Settings) -> Driver:
    from featsift.dataflows import DATAFLOWS

    return Driver(settings.to_config(), *DATAFLOWS, adapter=base.DictResult())
