"""The Hamilton adapter that restores a node's result, or runs the node and stores it."""

import sys
import time
from pathlib import Path
from typing import Any

from hamilton.lifecycle import NodeExecutionMethod

from featsift.caching import code, store
from featsift.caching.keys import Key
from featsift.dataflows.rerun import being_repeated
from featsift.selection.document import library_versions

_FILES = frozenset({"data", "previous"})  # arguments that may name a file, whose content can change
_WHOLE_RUNS = ("evaluation", "report")  # stages that run the graph, whose nodes are stored


class Cache(NodeExecutionMethod):
    """A result is known by its node's code and by the content of its arguments.

    So an override needs no special care, and a node whose arguments came out as before is restored
    even if those before it had to run. The table is always read, and a user's node always runs:
    either may depend on more than its arguments. What is repeated on a subsample is not stored:
    the result of the node that repeats it is.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    def run_to_execute_node(
        self,
        *,
        node_name: str,
        node_tags: dict[str, Any],
        node_callable: Any,
        node_kwargs: dict[str, Any],
        **_: Any,
    ) -> Any:
        is_pure = code.is_ours(node_tags.get("module", "")) and _FILES.isdisjoint(node_kwargs)
        is_worth_a_key = (
            is_pure and not being_repeated.get() and node_tags.get("stage") not in _WHOLE_RUNS
        )
        key = _key(node_name, node_callable, node_kwargs) if is_worth_a_key else None
        if key is None:
            return node_callable(**node_kwargs)
        file = self.folder / f"{node_name}-{key.text[:40]}.pickle"
        if (result := store.read(file)) is not None:
            return result
        start = time.monotonic()
        result = node_callable(**node_kwargs)
        if not any(workers.deadline.passed for workers in key.workers):  # or it was cut short
            store.write(file, result, time.monotonic() - start)
        return result


def _key(name: str, function: Any, arguments: dict[str, Any]) -> Key | None:
    versions = (sys.version, library_versions(), code.our_source())
    try:
        return Key(versions, name, function, sorted(arguments.items()))
    except Exception:  # an argument's content cannot be known, so the node always runs
        return None
