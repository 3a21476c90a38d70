"""Nodes of the running graph, run again on other rows or columns."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl
from hamilton.driver import Builder, Driver

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.dataflows.edges import RUNS, Nodes, find_upstream, is_ours, list_parents
from featsift.errors import FeatsiftError
from featsift.execution.workers import Workers
from featsift.features.feature import Feature, from_frame
from featsift.selection.result import as_selection
from featsift.selectors.single_method import Repeat, checked_result
from featsift.settings import Settings
from featsift.settings.other_rows import Related
from featsift.settings.registry import METHODS

being_repeated: ContextVar[tuple[str, ...]] = ContextVar("being_repeated", default=())


@dataclass
class RunningGraph:
    """A driver, and what its current run was given and asked for.

    A node runs other nodes through this. Nothing is checked again, and no name is a user's alias.
    """

    settings: Settings
    build: Callable[[Settings], Driver]  # makes the same driver where `driver` is None
    driver: Driver | None = None
    inputs: Mapping[str, Any] = field(default_factory=dict)
    overrides: Mapping[str, Any] = field(default_factory=dict)
    outputs: Sequence[str] = ()

    @classmethod
    def of_our_nodes(cls, settings: Settings) -> "RunningGraph":
        """For a plain Hamilton driver, which gives its nodes no way to reach it."""
        return cls(settings, _build_plain_driver)

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's worker builds a driver of its own, and can read none of the user's files.

        It gets the related tables inside the checked data, and so needs no second copy.
        """
        changed: dict[str, Any] = {}
        if self.settings.previous is not None:
            changed["previous"] = as_selection(self.settings.previous)
        if self.settings.related and self._list_taken().isdisjoint({"related", "settings"}):
            related = self.settings.related.items()
            changed["related"] = {name: Related(None, t.key, t.time) for name, t in related}
        state = {name: getattr(self, name) for name in ("build", "inputs", "overrides")}
        return state | {"settings": self.settings.model_copy(update=changed)}

    @property
    def config(self) -> dict[str, Any]:
        return self.settings.to_config()

    @functools.cached_property
    def nodes(self) -> Nodes:
        return {node.name: node for node in self._get_driver().list_available_variables()}

    def execute(
        self,
        names: Iterable[str],
        overrides: Mapping[str, Any] | None = None,
        inputs: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Compute these nodes, with further overrides and inputs."""
        run = replace(
            self,
            driver=self._get_driver(),
            inputs={**self.inputs, **(inputs or {})},
            overrides={**self.overrides, **(overrides or {})},
            outputs=list(names),
        )
        given = {**run.overrides, "running_graph": run}
        return Driver.execute(self._get_driver(), [*run.outputs], given, inputs=dict(run.inputs))

    def for_other_rows(self) -> "RunningGraph":
        """Without the tables, and without the overrides whose values hold for this table alone."""
        taken = self._list_taken() - {"data"}
        return replace(
            self,
            inputs={name: value for name, value in self.inputs.items() if name in taken},
            overrides={n: v for n, v in self.overrides.items() if not self.depends_on_rows(n)},
        )

    def depends_on_rows(self, name: str) -> bool:
        return not self.find_sources(name).isdisjoint({"data", "checked_data"})

    def find_sources(self, name: str, tags: Sequence[str] = ()) -> set[str]:
        """The node and its ancestors, back to `checked_data` and no further."""
        return find_upstream(self.nodes, [name], until={"checked_data"}, tags=tags)

    def runs_users_code(self) -> bool:
        """Whether any node of ours takes or runs a node of the user's."""
        ours = [name for name, node in self.nodes.items() if is_ours(node)]
        used = (self.nodes[name] for name in find_upstream(self.nodes, ours, tags=RUNS))
        return not all(is_ours(node) or node.is_external_input for node in used)

    def require_repeatable(self, name: str) -> None:
        if name in being_repeated.get():
            raise FeatsiftError(
                f"{name} depends on a node that repeats it. Remove that dependency from your node."
            )
        if "data" in self.find_sources(name):
            raise FeatsiftError(
                f"{name} cannot be repeated on a part of the table, since a node of yours reads "
                "the input data. Make that node take checked_data instead."
            )

    def _list_taken(self) -> set[str]:
        """What the user's nodes take."""
        theirs = (node for node in self.nodes.values() if not is_ours(node))
        return {name for node in theirs for name in list_parents(node)}

    def _get_driver(self) -> Driver:
        if self.driver is None:
            self.driver = self.build(self.settings)
        return self.driver


@dataclass(frozen=True)
class Rerun:
    """Runs nodes again with another table as `checked_data`, on the same threads and clock."""

    graph: RunningGraph
    workers: Workers

    def compute(self, data: CheckedData, *names: str) -> list[Any]:
        for name in names:
            self.graph.require_repeatable(name)
        if data.is_unextended:  # a method ranks its columns
            data = replace(data, record=None, unread=(), unread_codes=None)
        workers = replace(self.workers, scheduler=None)  # each repeat has another table to send
        overrides = {"checked_data": data, "workers": workers, "rerun": self}
        token = being_repeated.set((*being_repeated.get(), *names))
        try:
            results = self.graph.execute(names, overrides)
        finally:
            being_repeated.reset(token)
        return [results[name] for name in names]

    def compute_frame(self, name: str, data: CheckedData) -> pl.DataFrame:
        if not data.width:
            return result_frames.verdicts([])
        return check_method(name, self.compute(data, name)[0])

    def compute_ranking(self, name: str, data: CheckedData) -> pl.DataFrame:
        frame = self.compute_frame(name, data)
        if data.width and "rank" not in frame.columns:
            raise FeatsiftError(f"{name} gives Verdicts, and stability_method needs a Ranking.")
        return frame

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


def check_method(name: str, result: Any) -> pl.DataFrame:
    """A method's frame. One of ours has been validated by its node, and a user's is here."""
    return result if name in METHODS else checked_result(name, result)


def _build_plain_driver(settings: Settings) -> Driver:
    from featsift.dataflows import DATAFLOWS

    return Builder().with_modules(*DATAFLOWS).with_config(settings.to_config()).build()
