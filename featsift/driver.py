"""The Hamilton driver: our dataflows, with misspellings refused and overrides checked."""

import functools
import logging
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

from hamilton import ad_hoc_utils, base, driver, graph
from hamilton.lifecycle import NodeExecutionMethod
from hamilton.node import Node

from featsift import schemas
from featsift.caching.adapter import Cache
from featsift.dataflows import DATAFLOWS
from featsift.dataflows.rerun import REPEATS, RunningGraph
from featsift.errors import FeatsiftError, did_you_mean
from featsift.execution.budget import within
from featsift.execution.modules import copy_functions
from featsift.execution.workers import one_run
from featsift.process import restoring_filters
from featsift.schemas.validation import validated
from featsift.settings import Settings, lists_settings


@lists_settings
def build_driver(
    *modules: ModuleType, adapters: Iterable[Any] = (), **settings: Any
) -> driver.Driver:
    """Build a Hamilton driver that computes any artifact, such as a ranking or the selection.

    Nothing is computed until `execute`, which takes the table as the inputs `data` and `target`.

    Parameters
    ----------
    *modules : module
        Modules of your own Hamilton functions. Each function adds a node, or replaces featsift's
        node of the same name.
    adapters : iterable, default=()
        Hamilton lifecycle adapters.
    **settings
        Any field of `Settings`, such as `max_features`, `groups` or `time`.

    Returns
    -------
    Driver
        A subclass of Hamilton's driver, which also refuses misspelled names and checks overrides.

    Raises
    ------
    FeatsiftError
        If a setting is unknown or invalid, or one of `modules` is not a module.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
    >>> driver = featsift.build_driver(base_count=2, cv=2)
    >>> sorted(driver.execute(["base_features"], inputs=inputs)["base_features"])
    ['bmi', 's5']

    Add a node of your own:

    >>> from hamilton.ad_hoc_utils import create_temporary_module
    >>> def row_count(checked_data: featsift.CheckedData) -> int:
    ...     return checked_data.height
    >>> driver = featsift.build_driver(create_temporary_module(row_count))
    >>> driver.execute(["row_count"], inputs=inputs)
    {'row_count': 442}
    """
    for each in modules:
        if not isinstance(each, ModuleType):
            raise FeatsiftError(
                f"build_driver takes Python modules, not a {type(each).__name__}. Give the table "
                'to the driver: execute([...], inputs={"data": table, "target": "y"}).'
            )
    return driver_for(Settings(**settings), modules, adapters)


def driver_for(
    settings: Settings, modules: Sequence[ModuleType] = (), adapters: Iterable[Any] = ()
) -> "Driver":
    adapters = list(adapters)
    if settings.cache_dir is not None:
        if any(isinstance(adapter, NodeExecutionMethod) for adapter in adapters):
            raise FeatsiftError("Hamilton takes one NodeExecutionMethod. Drop yours, or cache_dir.")
        adapters.append(Cache(settings.cache_dir))
    return Driver(_Blueprint(settings, modules), adapters)


@dataclass(frozen=True)
class _Blueprint:
    """What a driver's graph is made from. A cluster's worker gets this in place of the driver."""

    settings: Settings
    modules: Sequence[ModuleType]

    def build(self) -> "Driver":
        return Driver(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_blueprint, (self.settings, list(map(copy_functions, self.modules)))


def _restore_blueprint(settings: Settings, modules: list[list[FunctionType]]) -> _Blueprint:
    return _Blueprint(settings, [ad_hoc_utils.create_temporary_module(*each) for each in modules])


def _in_place_of(ours: Node, node: Node) -> Node:
    """A user's node that replaces one of ours takes on its tags, and must give what it gives."""
    function: Callable[..., Any] = node.callable

    @functools.wraps(function)
    def checked(**arguments: Any) -> Any:
        return _fit_for(ours, function(**arguments), f"the result of your node {node.name}")

    inherited = {key: value for key, value in ours.tags.items() if key != REPEATS}
    return node.copy_with(callabl=checked, tags=inherited | node.tags)


def _fit_for(node: Node, value: Any, what: str) -> Any:
    if schema := getattr(schemas, str(node.tags.get("schema")), None):
        return validated(value, schema, what)
    if node.type == list[str]:
        names = list(value) if isinstance(value, Iterable) else [value]
        if isinstance(value, str) or not all(isinstance(each, str) for each in names):
            raise FeatsiftError(f"{what} must be a list of names.")
        return names
    return value


def _name_of(output: Any) -> str:
    """Hamilton takes an output as a name, a variable or a function."""
    return str(getattr(output, "name", getattr(output, "__name__", output)))


class Driver(driver.Driver):
    """The result of `build_driver`: Hamilton's driver, with its arguments checked.

    Hamilton's own ignores a misspelled input or override, and this one's `execute` refuses it. The
    inherited methods, such as `what_is_upstream_of`, work as in Hamilton.

    Examples
    --------
    >>> import featsift
    >>> driver = featsift.build_driver()
    >>> "checked_data" in [node.name for node in driver.what_is_upstream_of("selection")]
    True
    """

    def __init__(self, blueprint: _Blueprint, adapters: Iterable[Any] = ()) -> None:
        super().__init__(
            blueprint.settings.to_config(),
            *DATAFLOWS,
            *blueprint.modules,
            adapter=[*adapters, base.DictResult()],
            allow_module_overrides=True,
        )
        self._blueprint = blueprint
        self._replaced = self._adopt_replacements() if blueprint.modules else []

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
            `data` and `target`, as for `select`, and any inputs of your own nodes.

        Returns
        -------
        dict
            Each artifact by its name.

        Raises
        ------
        FeatsiftError
            If a name is unknown, an input is missing or an override is invalid, and for the same
            causes as `select`.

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
        names = list(map(_name_of, wanted))
        for name in names:
            if name not in self.graph.nodes:
                raise self._no_artifact(name, "artifact named")
        checked = {name: self._checked(name, value) for name, value in (overrides or {}).items()}
        self._check_inputs(names, inputs or {}, checked)
        checked = self._add_running_graph(checked, inputs or {})
        with one_run(), restoring_filters(), within(self._blueprint.settings.time_budget):
            return super().execute(wanted, checked, display_graph, inputs or {})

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
        overrides = options.pop("overrides", None) or {}
        overrides = self._add_running_graph(overrides, options.get("inputs") or {})
        return super().materialize(*materializers, overrides=overrides, **options)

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
        return [
            name
            for name, node in self.graph.nodes.items()
            if not node.user_defined and node.tags.get("internal") != "true"
        ]

    def _adopt_replacements(self) -> list[str]:
        """Hold the user's nodes to the terms of those that they replace, and name them."""
        ours = graph.FunctionGraph.from_modules(*DATAFLOWS, config=self.config).nodes
        nodes = dict(self.graph.nodes)
        replaced = [
            name
            for name, node in nodes.items()
            if name in ours and not ours[name].user_defined and ours[name].tags != node.tags
        ]
        nodes |= {name: _in_place_of(ours[name], nodes[name]) for name in replaced}
        self.graph.nodes = graph.update_dependencies(nodes, self.adapter)
        return replaced

    def _add_running_graph(
        self, overrides: Mapping[str, Any], inputs: Mapping[str, Any]
    ) -> dict[str, Any]:
        """The overrides, and one through which a node runs others of this graph again."""
        running = RunningGraph(
            self._blueprint.settings,
            self._blueprint.build,
            self,
            inputs={name: value for name, value in inputs.items() if name != "data"},
            overrides={n: value for n, value in overrides.items() if n not in self._from_the_table},
            has_replacements=bool(self._replaced),
        )
        return {**overrides, "running_graph": running}

    @functools.cached_property
    def _from_the_table(self) -> set[str]:
        """The nodes whose values do not hold for other rows or columns."""
        return {node.name for node in self.what_is_downstream_of("data", "checked_data")}

    def _no_artifact(self, name: str, phrase: str) -> FeatsiftError:
        known = self.artifacts()
        hint = did_you_mean(name, known) or f" The artifacts are {', '.join(known)}."
        return FeatsiftError(f"no {phrase} {name!r}.{hint}")

    def _checked(self, name: str, value: Any) -> Any:
        if name in Settings.model_fields:
            raise FeatsiftError(f"{name} is a setting, not an artifact. Pass it to build_driver.")
        node = self.graph.nodes.get(name)
        if node is None or node.user_defined:
            raise self._no_artifact(name, "artifact to override named")
        return _fit_for(node, value, f"the override {name}")

    def _check_inputs(
        self, wanted: list[str], inputs: Mapping[str, Any], overrides: Mapping[str, Any]
    ) -> None:
        nodes = self.graph.nodes
        known = [name for name, node in nodes.items() if node.user_defined]
        for name in inputs:
            if name in Settings.model_fields:
                raise FeatsiftError(f"{name} is a setting, not an input. Pass it to build_driver.")
            if name not in known:
                hint = did_you_mean(name, set(known) - set(self.config))
                hint = " It is an artifact: pass it in overrides." if name in nodes else hint
                raise FeatsiftError(f"no input named {name!r}.{hint or ' Pass data and target.'}")
        needed = self.graph.get_upstream_nodes(wanted, dict(inputs), dict(overrides))[1]
        for name in ("data", "target"):
            if nodes[name] in needed and name not in inputs:
                raise FeatsiftError(
                    f"the input {name!r} is missing. Pass inputs with data and target."
                )


def name_warnings(artifacts: Collection[str]) -> str:
    """The node with the warnings that go with these artifacts, if none is the selection."""
    return "discovery_warnings" if "discoveries" in artifacts else "data_warnings"


def _is_our_fault(record: logging.LogRecord) -> bool:
    """Hamilton logs a banner, input previews and a traceback for any failure, a user's slip too."""
    return not isinstance(sys.exception(), FeatsiftError | KeyboardInterrupt)


for _logger in ("hamilton.driver", "hamilton.execution.graph_functions"):
    logging.getLogger(_logger).addFilter(_is_our_fault)
