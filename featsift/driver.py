"""The Hamilton driver: our dataflows, with misspellings refused and overrides checked."""

import contextlib
import logging
import re
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import featsift.dataflows  # noqa: F401 (first, since it loads Hamilton's plug-ins safely)

# isort: split
from hamilton import base, driver
from hamilton.lifecycle import NodeExecutionMethod

from featsift.caching.adapter import Cache
from featsift.dataflows import DATAFLOWS
from featsift.dataflows.edges import GATHERS, RUNS, Gathered, find_upstream, list_parents
from featsift.dataflows.rerun import RunningGraph
from featsift.errors import FeatsiftError, did_you_mean, listed
from featsift.execution.budget import ending_by, start_budget
from featsift.execution.modules import pack_module, unpack_module
from featsift.execution.workers import one_run
from featsift.extensions import TABLE_INPUTS, Extensions, check_value, is_artifact, list_nodes
from featsift.process import require_working_polars, restoring_filters
from featsift.reading import copying_once
from featsift.selectors.single_method import checked_result
from featsift.settings import Settings

_RESULTS = ("evaluation", "report")  # a user's node of such a name need not feed the selection


def driver_for(
    settings: Settings,
    modules: Sequence[ModuleType] = (),
    adapters: Iterable[Any] = (),
    further: Sequence[ModuleType] = (),
) -> "Driver":
    """A driver for `DATAFLOWS`, the `further` dataflows of the layers above, and the user's."""
    adapters, cache = list(adapters), None
    if settings.cache_dir is not None:
        if any(isinstance(adapter, NodeExecutionMethod) for adapter in adapters):
            raise FeatsiftError("Hamilton takes one NodeExecutionMethod. Drop yours, or cache_dir.")
        adapters.append(cache := Cache(settings.cache_dir))
    return Driver(settings, _Modules(further, modules, cache), adapters)


@dataclass(frozen=True)
class _Modules:
    """What a graph is made of, beside `DATAFLOWS`. A cluster's worker gets this for a driver."""

    further: Sequence[ModuleType]
    users: Sequence[ModuleType]
    cache: Cache | None

    def build(self, settings: Settings) -> "Driver":
        """A worker uses the cache if it has the folder, as on the same or a shared disk."""
        has_cache = self.cache is not None and self.cache.folder.is_dir()
        return Driver(settings, self, [self.cache] * has_cache)

    def pack(self, *, with_code: bool) -> tuple[list[Any], list[Any], Cache | None]:
        further = [pack_module(each, with_code=False) for each in self.further]
        return further, [pack_module(each, with_code=with_code) for each in self.users], self.cache

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack_modules, self.pack(with_code=True)  # a worker may lack the user's files


def _unpack_modules(further: list[Any], users: list[Any], cache: Cache | None) -> _Modules:
    return _Modules(list(map(unpack_module, further)), list(map(unpack_module, users)), cache)


def _restore_driver(settings: Settings, packed: Any, adapters: list[Any]) -> "Driver":
    return Driver(settings, _unpack_modules(*packed), adapters)


def _name_of(output: Any) -> str:
    """Hamilton takes an output as a name, a variable or a function."""
    return str(getattr(output, "name", getattr(output, "__name__", output)))


class Driver(driver.Driver):
    """The result of `build_driver`: Hamilton's driver, with its arguments checked.

    Hamilton's own ignores a misspelled input, or an override that has no effect, and this one's
    `execute` refuses it. The inherited methods, such as `what_is_upstream_of`, work as in Hamilton.
    It can be pickled.

    Examples
    --------
    >>> import featsift
    >>> driver = featsift.build_driver()
    >>> "checked_data" in [node.name for node in driver.what_is_upstream_of("selection")]
    True
    """

    def __init__(self, settings: Settings, modules: _Modules, adapters: Iterable[Any] = ()) -> None:
        self._settings, self._modules, self._adapters = settings, modules, list(adapters)
        self._aliases: dict[str, str] = {}
        self._replaced: list[str] = []
        dataflows, config = [*DATAFLOWS, *modules.further], settings.to_config()
        if modules.users:
            extensions = Extensions(modules.users, settings, dataflows)
            dataflows += extensions.modules
            config |= extensions.config
            self._aliases, self._replaced = extensions.aliases, extensions.replaced
        super().__init__(
            config,
            *dataflows,
            adapter=[*self._adapters, base.DictResult()],
            allow_module_overrides=True,
        )
        self._nodes = list_nodes(self)
        if modules.users:
            self._require_methods(settings._list_methods())

    def __reduce__(self) -> tuple[Any, ...]:
        packed = self._modules.pack(with_code=False)
        return _restore_driver, (self._settings, packed, self._adapters)

    def execute(
        self,
        final_vars: Any,
        overrides: dict[str, Any] | None = None,
        display_graph: bool = False,
        inputs: dict[str, Any] | None = None,
    ) -> Any:
        """Compute these artifacts, and only what they depend on.

        Parameters
        ----------
        final_vars : str or list of str
            The artifacts to compute. `artifacts()` lists the names.
        overrides : dict, default=None
            Values to use in place of artifacts, by name. A frame must fit that artifact's model in
            `featsift.schemas`.
        display_graph : bool, default=False
            Deprecated by Hamilton. Use `lineage` to draw the graph.
        inputs : dict, default=None
            `data` and `target`, as for `select`, and any inputs of your own nodes. `evaluation`
            also takes `outer_cv` or `test`, and `report` also `new_rows` and `show_levels`.

        Returns
        -------
        dict
            Each artifact by its name.

        Raises
        ------
        FeatsiftError
            If a name is unknown, an input is missing or an override is invalid or would have no
            effect, and for the same causes as `select`.

        Warns
        -----
        UserWarning
            If the selection is made without a node of yours that replaces an artifact.

        Examples
        --------
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
        >>> driver = featsift.build_driver(max_features=2, operators="", cv=2)
        >>> result = driver.execute(["univariate_scores", "selection"], inputs=inputs)
        >>> result["univariate_scores"]["feature"].head(3).to_list()
        ['bmi', 's5', 'bp']

        Skip the ranking's cut, and select among columns of your own choice:

        >>> overrides = {"base_features": ["bmi", "bp"]}
        >>> result = driver.execute(["selection"], overrides=overrides, inputs=inputs)
        >>> sorted(result["selection"].features)
        ['bmi', 'bp']
        """
        wanted = [final_vars] if isinstance(final_vars, str) else list(final_vars)
        node_of = {name: self._find_node(name, "artifact named") for name in map(_name_of, wanted)}
        names = list(node_of.values())
        given = dict(self._check_override(*each) for each in (overrides or {}).items())
        run = self._start(names, given, inputs or {})
        needed = find_upstream(self._nodes, names, until=given, tags=[GATHERS])
        self._check_inputs(run.inputs, needed - given.keys())
        used = find_upstream(self._nodes, names, until=given, tags=RUNS)
        self._refuse_unused_overrides(run, needed, used)
        self._refuse_nodes_for_settings(run, used)
        self._warn_of_unused_replacements(run, used)
        with self._running():
            given |= self._gather(run, needed - given.keys())
            given["running_graph"] = run
            results = super().execute([*names], given, display_graph, dict(run.inputs))
        return {name: results[node] for name, node in node_of.items()}

    def materialize(self, *materializers: Any, **options: Any) -> Any:
        """Compute artifacts and save them with Hamilton's materializers.

        Unlike `execute`, this does not check the names of inputs and overrides, or an override's
        value.

        Parameters
        ----------
        *materializers : MaterializerFactory or ExtractorFactory
            What to save or load, from `to` and `from_` in `hamilton.io.materialization`.
        **options
            Hamilton's `additional_vars`, `overrides` and `inputs`.

        Returns
        -------
        metadata : dict
            What each materializer reports, by its `id`.
        results : dict
            The artifacts in `additional_vars`, by name.

        Examples
        --------
        >>> import tempfile
        >>> from hamilton.io.materialization import to
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
        >>> driver = featsift.build_driver(base_count=2, cv=2)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     saver = to.pickle(id="saved", dependencies=["base_features"], path=f"{folder}/base")
        ...     metadata, results = driver.materialize(saver, inputs=inputs)
        >>> list(metadata)
        ['saved']
        """
        for each in materializers:
            for name in self._aliases.keys() & map(_name_of, getattr(each, "dependencies", ())):
                raise FeatsiftError(
                    f"{name!r} is your node and a name of featsift's. To save yours, name it "
                    f"{self._aliases[name]!r} in dependencies."
                )
        wanted = map(_name_of, options.pop("additional_vars", None) or ())
        node_of = {name: self._aliases.get(name, name) for name in wanted}
        overrides = options.pop("overrides", None) or {}
        given = {self._aliases.get(name, name): value for name, value in overrides.items()}
        run = self._start([], given, options.get("inputs") or {})
        with self._running():
            metadata, results = super().materialize(
                *materializers,
                additional_vars=list(node_of.values()),
                overrides={**given, "running_graph": run},
                **options,
            )
        return metadata, {name: results[node] for name, node in node_of.items()}

    def artifacts(self) -> list[str]:
        """List the artifacts that `execute` can be asked for.

        Returns
        -------
        list of str
            Their names, your own nodes included. Settings, inputs and internal nodes are left out.

        Examples
        --------
        >>> import featsift
        >>> "lasso_coefficients" in featsift.build_driver().artifacts()
        True
        """
        return [self._show(name) for name, node in self._nodes.items() if is_artifact(node)]

    def _as_graph(self) -> RunningGraph:
        """The form in which a cluster's workers can run it."""
        return self._start([], {}, {})

    def _start(
        self, names: list[str], overrides: Mapping[str, Any], inputs: Mapping[str, Any]
    ) -> RunningGraph:
        """The run, as the nodes that run other nodes will see it."""
        return RunningGraph(
            self._settings, self._modules.build, self, dict(inputs), dict(overrides), names
        )

    @contextlib.contextmanager
    def _running(self) -> Iterator[None]:
        require_working_polars()
        with (
            one_run(),
            restoring_filters(),
            copying_once(),
            ending_by(start_budget(self._settings.time_budget)),
        ):
            yield

    def _gather(self, run: RunningGraph, pending: Iterable[str]) -> dict[str, Any]:
        """Run the nodes that gather others first, so that nothing is computed twice."""
        values: dict[str, Any] = {}
        for name in pending:
            if GATHERS in self._nodes[name].tags:
                overrides = {**run.overrides, "running_graph": run}
                found: Gathered = super().execute([name], overrides, inputs=dict(run.inputs))[name]
                values |= {name: found, **found.artifacts, **found.outputs}
        return values

    def _show(self, node: str) -> str:
        """The name by which the user knows a node."""
        return next((name for name, alias in self._aliases.items() if alias == node), node)

    def _find_node(self, name: str, phrase: str) -> str:
        if (node := self._aliases.get(name, name)) not in self._nodes:
            raise self._no_artifact(name, phrase)
        return node

    def _no_artifact(self, name: str, phrase: str) -> FeatsiftError:
        known = self.artifacts()
        hint = did_you_mean(name, known) or f" The artifacts are {', '.join(known)}."
        return FeatsiftError(f"no {phrase} {name!r}.{hint}")

    def _require_methods(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._nodes or self._nodes[name].is_external_input:
                if self._modules.users and (hint := did_you_mean(name, self.artifacts())):
                    raise FeatsiftError(f"no method named {name!r}.{hint}")
                checked_result(name, None)  # which refuses it, and lists featsift's methods

    def _is_setting(self, name: str) -> bool:
        return name in Settings.model_fields or name in self._settings._own_config

    def _check_override(self, name: str, value: Any) -> tuple[str, Any]:
        if self._is_setting(name) and name not in self._aliases:
            raise FeatsiftError(f"{name} is a setting, not an artifact. Pass it to build_driver.")
        node = self._nodes[self._find_node(name, phrase := "artifact to override named")]
        if node.is_external_input:
            raise self._no_artifact(name, phrase)
        return node.name, check_value(node, value, f"the override {name}")

    def _check_inputs(self, inputs: Mapping[str, Any], pending: Iterable[str]) -> None:
        known = {name for name, node in self._nodes.items() if node.is_external_input}
        for name in inputs:
            if self._is_setting(name):
                raise FeatsiftError(f"{name} is a setting, not an input. Pass it to build_driver.")
            if name not in known:
                hint = did_you_mean(name, known - self._settings.to_config().keys())
                hint = " It is an artifact: pass it in overrides." if name in self._nodes else hint
                raise FeatsiftError(f"no input named {name!r}.{hint or ' Pass data and target.'}")
        required = {name for each in pending for name in self._nodes[each].required_dependencies}
        self._require_methods(required.intersection(self._settings._list_methods()))
        for name in TABLE_INPUTS:
            if name in required & known and name not in inputs:
                raise FeatsiftError(
                    f"the input {name!r} is missing. Pass inputs with data and target."
                )

    def _refuse_unused_overrides(self, run: RunningGraph, needed: set[str], used: set[str]) -> None:
        """`needed` nodes are computed on the whole table, and `used` ones on it or on its parts."""
        for name in run.overrides:
            if name == "checked_data" or not is_artifact(self._nodes[name]):
                continue  # the table and the plumbing may be on hand unused, as an input may
            if name not in used and name in find_upstream(self._nodes, run.outputs, tags=RUNS):
                continue  # it leads only to another override, as earlier results do
            if name not in needed and (name not in used or run.depends_on_rows(name)):
                raise FeatsiftError(
                    f"the override {self._show(name)} would have no effect: "
                    f"{self._explain_unused(run, name, used)}"
                )

    def _refuse_nodes_for_settings(self, run: RunningGraph, used: set[str]) -> None:
        """Refuse a node that nothing takes, and that looks meant to supply a setting in use."""
        for name, alias in self._aliases.items():
            if (
                name in Settings.model_fields
                and name in used
                and alias in self._nodes.keys() - used
            ):
                is_taken = any(alias in list_parents(node) for node in self._nodes.values())
                if not is_taken and "checked_data" not in run.find_sources(alias):
                    raise FeatsiftError(
                        f"your node {name} has the name of a setting, and does not set it. Pass "
                        f"{name} to build_driver, or rename the node."
                    )

    def _warn_of_unused_replacements(self, run: RunningGraph, used: set[str]) -> None:
        """It is no error, since another call may ask for the node itself."""
        if not self._replaced or "selection" not in used - run.overrides.keys():
            return
        ancestors = find_upstream(self._nodes, run.outputs, tags=RUNS)
        for name in self._replaced:
            is_result = name in _RESULTS or "selection" in run.find_sources(name, RUNS)
            if name not in ancestors and not is_result:
                warnings.warn(
                    f"Your node {name} has no effect on the selection: with these settings, "
                    "nothing that was asked for depends on it.",
                    stacklevel=3,
                )

    def _explain_unused(self, run: RunningGraph, name: str, used: set[str]) -> str:
        outputs = listed(list(map(self._show, run.outputs)))
        if name in used:
            return (
                f"for {outputs} it is computed again on parts of the table, where a value for the "
                "whole table does not hold. Pass a function of that name to build_driver instead."
            )
        return (
            f"with these settings, nothing in {outputs} depends on it. Drop it; "
            "featsift.lineage draws what each artifact depends on."
        )


def name_warnings(artifacts: Collection[str]) -> str:
    """The node with the warnings that go with these artifacts, if none is the selection."""
    return "discovery_notes" if "discoveries" in artifacts else "data_warnings"


def _is_our_fault(record: logging.LogRecord) -> bool:
    """Hamilton logs a banner, input previews and a traceback for any failure, a user's slip too."""
    # A preview is cut short, so the credentials in an address cannot be told from the rest.
    record.msg, record.args = re.sub(r"""://[^\s'"]+""", "://...", record.getMessage()), ()
    return not isinstance(sys.exception(), FeatsiftError | KeyboardInterrupt)


for _logger in ("hamilton.driver", "hamilton.execution.graph_functions"):
    logging.getLogger(_logger).addFilter(_is_our_fault)
