"""`lineage`, and the drawing of a driver's graph."""

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from featsift.errors import FeatsiftError, did_you_mean
from featsift.messages.text import stage_name
from featsift.report import colours
from featsift.report.ancestry import feature_graph
from featsift.report.drawing import ACROSS, Graph, digraph, label
from featsift.selection import Selection
from featsift.settings import Settings, lists_settings

if TYPE_CHECKING:
    from hamilton.driver import Driver
    from hamilton.graph_types import HamiltonNode

_USERS_STAGE = "your nodes"
_OPTIONS = ("outer_cv", "test", "new_rows", "show_levels")  # inputs that may be left out
_QUIET = {"fontcolor": colours.MUTED, "fontsize": "10", "height": "0.22"}
_TRUNK_CAPTION = "What the selection needs is in blue."
_CAPTION = "Settings, internal nodes and arrows that a longer path implies are left out."


@lists_settings
def lineage(*artifacts: Any, everything: bool = False, **settings: Any) -> Graph:
    """Draw what artifacts are computed from, or where a selection's features come from.

    Parameters
    ----------
    *artifacts : str, driver or Selection
        The names of the artifacts to draw with all that they need; with none, every artifact is
        drawn. Put a driver first to draw its graph, your own nodes included. Pass a `Selection`
        alone for the lineage of its features.
    everything : bool, default False
        Whether to add the settings, internal nodes and implied arrows, or for a selection to give
        every column and candidate its own box.
    **settings
        Any field of `Settings`. Some, such as `preset`, decide the graph. A driver has its own.

    Returns
    -------
    Graph
        A notebook draws it, `save` writes it as SVG, PNG or DOT, and `source` is its DOT text.

    Examples
    --------
    >>> import featsift
    >>> "base_features" in featsift.lineage("ratio_features", preset="classic").source
    True
    """
    first = artifacts[0] if artifacts else None
    if isinstance(first, Selection):
        if settings or len(artifacts) > 1:
            raise FeatsiftError("a selection is drawn by itself. Pass no artifacts or settings.")
        return feature_graph(first, everything)
    from hamilton.driver import Driver

    from featsift.driver import driver_for
    from featsift.report.run import REPORTING

    if not isinstance(first, Driver):
        driver = driver_for(Settings(**settings), further=REPORTING)
        return _dataflow_graph(driver, _names(artifacts), everything)
    if settings:
        raise FeatsiftError("a driver has its settings already. Pass them to build_driver.")
    aliases = getattr(first, "_aliases", {})  # of the user's nodes that are named like our own
    return _dataflow_graph(first, [aliases.get(n, n) for n in _names(artifacts[1:])], everything)


def _names(artifacts: Sequence[Any]) -> list[str]:
    names = [n for each in artifacts for n in (each if isinstance(each, list | tuple) else [each])]
    for name in names:
        if not isinstance(name, str):
            raise FeatsiftError(
                f"cannot draw a {type(name).__name__}. Pass artifacts' names, or one selection."
            )
    return names


def _dataflow_graph(driver: "Driver", wanted: list[str], everything: bool) -> Graph:
    nodes = {node.name: node for node in driver.list_available_variables()}
    public = [name for name, node in nodes.items() if not _is_quiet(node, driver.config)]
    for name in wanted:
        if name not in nodes:
            hint = did_you_mean(name, public) or f" The artifacts are {', '.join(public)}."
            raise FeatsiftError(f"no artifact named {name!r}.{hint}")
    ends = wanted or [name for name, node in nodes.items() if not node.is_external_input]
    parents = _trace_parents(nodes, ends)
    if not everything:
        ours = {name for name in parents if "internal" in nodes[name].tags}
        parents = _simplified(parents, {*public, *wanted}, ours)
    # In the whole graph, what leads to the selection stands out from the methods beside it.
    goals = wanted or [name for name in nodes if name == "selection"]
    trunk = set(_trace_parents(nodes, goals))
    caption = _CAPTION if wanted else f"{_TRUNK_CAPTION} {_CAPTION}"
    graph = digraph(
        ranksep="0.45", nodesep="0.18", newrank="true", label="" if everything else caption
    )
    stages: dict[str, list[str]] = {}
    for name in parents:
        if nodes[name].is_external_input:
            graph.node(name, **_look(nodes[name], driver.config, goals, trunk))
        else:
            stages.setdefault(str(nodes[name].tags.get("stage", _USERS_STAGE)), []).append(name)
    for number, (stage, names) in enumerate(stages.items()):
        with graph.subgraph(name=f"cluster_{number}") as group:
            group.attr(label=label(stage_name(stage)), labeljust="l", style="rounded,filled")
            group.attr(color=colours.PALE, fillcolor=colours.PALE)
            for name in names:
                group.node(name, **_look(nodes[name], driver.config, goals, trunk))
            if not everything and stage != _USERS_STAGE:
                group.attr(rank="same")
    for name, sources in parents.items():
        for source in sorted(sources):
            look = {"color": colours.DROPPED}
            if name in trunk and source not in driver.config:
                look = {"color": colours.KEPT, "weight": "20"}
            if not everything and nodes[source].tags.get("stage") != nodes[name].tags.get("stage"):
                look |= ACROSS
                if source == "checked_data" and name not in trunk:
                    del look["tailport"]  # so many arrows need room to fan out
            if source in _list_run(nodes[name]):
                look["style"] = "dashed"
            graph.edge(source, name, **look)
    return Graph(graph.source)


def _trace_parents(nodes: Mapping[str, "HamiltonNode"], ends: Sequence[str]) -> dict[str, set[str]]:
    """For the ends and all that they need, the nodes that each takes or runs again."""
    # Not above: a selection is drawn without Hamilton.
    from featsift.dataflows.edges import RUNS, find_upstream, list_parents

    found = find_upstream(nodes, ends, tags=RUNS)
    return {name: list_parents(node, RUNS) for name, node in nodes.items() if name in found}


def _list_run(node: "HamiltonNode") -> set[str]:
    """The nodes that this one runs, and does not take as parameters."""
    from featsift.dataflows.edges import RUNS, list_parents

    return list_parents(node, RUNS) - list_parents(node)


def _is_quiet(node: "HamiltonNode", config: Mapping[str, Any]) -> bool:
    return node.name in config or node.name in _OPTIONS or node.tags.get("internal") == "true"


def _simplified(
    parents: Mapping[str, set[str]], shown: set[str], ours: set[str]
) -> dict[str, set[str]]:
    """The shown nodes, with edges carried through the rest. Our nodes lose their implied edges."""

    @functools.cache
    def nearest(name: str) -> set[str]:
        return {n for each in parents[name] for n in ({each} if each in shown else nearest(each))}

    @functools.cache
    def ancestors(name: str) -> set[str]:
        return nearest(name).union(*map(ancestors, nearest(name)))

    return {
        name: nearest(name).difference(*(map(ancestors, nearest(name)) if name in ours else ()))
        for name in parents
        if name in shown
    }


def _look(
    node: "HamiltonNode", config: Mapping[str, Any], goals: list[str], trunk: set[str]
) -> dict[str, str]:
    about = (node.documentation or "").strip().partition("\n")[0]
    look = {"tooltip": label(about)} if about else {}
    if node.name in goals:
        return look | {"fillcolor": colours.KEPT, "color": colours.KEPT, "fontcolor": "white"}
    if node.name in config:
        return _QUIET | {"shape": "plain", "style": ""}
    if _is_quiet(node, config):
        return look | _QUIET | {"style": "rounded,dashed"}
    if node.is_external_input:
        return {"fillcolor": colours.COMPUTED_PALE, "color": colours.COMPUTED}
    if node.name in trunk:
        return look | {"fillcolor": colours.KEPT_PALE, "color": colours.KEPT}
    return look
