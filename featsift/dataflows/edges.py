"""The graph's edges: a node's parameters, and the nodes that it asks the running graph for."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from hamilton.function_modifiers import tag
from hamilton.graph_types import HamiltonNode

# Tags that name the nodes which the tagged one runs: on other rows or columns, or on the same.
REPEATS, GATHERS = "repeats", "gathers"
RUNS = (REPEATS, GATHERS)

Nodes = Mapping[str, HamiltonNode]


class Gathered(NamedTuple):
    """The result of a node that `gathers`. The driver computes none of these values again."""

    artifacts: dict[str, Any]  # those that the node wanted
    outputs: dict[str, Any]  # those that the driver was asked for beside it


def repeats(name: str | None) -> tag:
    """Tag a node with the one that it runs again on other rows or columns.

    A parameter would not do: Hamilton would first run that node on the whole table.
    """
    tags: dict[str, Any] = {REPEATS: str(name)}
    return tag(**tags)


def gathers(*names: str) -> tag:
    """Tag a node with those that it runs on the whole table.

    Parameters would not do: the node shares the time budget out, and may leave some of them out.
    """
    tags: dict[str, Any] = {GATHERS: list(names)}
    return tag(**tags)


def list_parents(node: HamiltonNode, tags: Iterable[str] = ()) -> set[str]:
    """The nodes that this one takes, and those that it runs by these tags."""
    parents = node.required_dependencies | node.optional_dependencies
    for named in (node.tags.get(key, []) for key in tags):
        parents |= {named} if isinstance(named, str) else set(named)
    return parents


def find_upstream(
    nodes: Nodes, names: Iterable[str], *, until: Collection[str] = (), tags: Collection[str] = ()
) -> set[str]:
    """These nodes and their ancestors, back to those in `until` and no further."""
    found: set[str] = set()
    pending = set(names)
    while pending:
        found.add(name := pending.pop())
        if name not in until:
            pending |= list_parents(nodes[name], tags) - found
    return found


def is_ours(node: HamiltonNode) -> bool:
    """Whether a function of featsift's computes the node."""
    return str(node.tags.get("module")).startswith("featsift.")
