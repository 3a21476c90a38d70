"""The decorator that makes a function one of our artifacts."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import pandera.polars as pa
from hamilton.function_modifiers import config, tag

from featsift.data.dataset import CheckedData
from featsift.data.extending import NO_COLUMN
from featsift.errors import FeatsiftError
from featsift.execution.threads import limiting_native_threads
from featsift.model_selection.evaluator import Evaluator
from featsift.process import ignoring_warnings
from featsift.schemas.validation import validated
from featsift.settings.registry import require_task

Node = TypeVar("Node", bound=Callable[..., Any])

# Which variant of a node a preset uses. `staged` keeps the core artifacts as `auto` makes them.
AUTO_PRESETS = ["auto", "staged"]
for_auto = config.when_in(preset=AUTO_PRESETS)
for_recipes = config.when_in(preset=["classic", "paper"])
for_classic = config.when(preset="classic")
for_paper = config.when(preset="paper")
# The stages that can take checked data whose only columns are yet to be made.
_BEFORE_COLUMNS = ("input", "other_rows", "selection", "evaluation", "report")


def artifact(
    stage: str,
    schema: type[pa.DataFrameModel] | None = None,
    *,
    internal: bool = False,
    unscreened_for: str | None = None,
) -> Callable[[Node], Node]:
    """Tag a node, validate its frame, and run it quietly with one thread for linear algebra.

    A method is refused for a kind of target that the registry does not give it.
    It is on the function, not in the driver, so that all this holds in users' own drivers too.
    `unscreened_for` names a method whose error rate holds only for columns that were fixed in
    advance, and which is therefore refused for a screened sparse matrix.
    An `internal` node is plumbing: its name and its value may change in any release.
    """

    def decorate(function: Node) -> Node:
        name = function.__name__.partition("__")[0]

        @functools.wraps(function)
        def run(*args: Any, **kwargs: Any) -> Any:
            for given in (*args, *kwargs.values()):
                data = given.data if isinstance(given, Evaluator) else given
                if isinstance(data, CheckedData):
                    require_task(name, data.task)
                    if data.is_unextended and not data.width and stage not in _BEFORE_COLUMNS:
                        raise FeatsiftError(NO_COLUMN)
                    if unscreened_for:
                        _require_unscreened(data, unscreened_for)
            with ignoring_warnings(), limiting_native_threads():
                result = function(*args, **kwargs)
                return result if schema is None else validated(result, schema, name)

        tags: dict[str, Any] = {"stage": stage, "internal": str(internal).lower()}
        tags |= {"schema": schema.__name__} if schema else {}
        return cast(Node, tag(**tags)(run))

    return decorate


def _require_unscreened(data: CheckedData, method: str) -> None:
    if data.is_screened:
        raise FeatsiftError(
            f"{method} cannot keep its error rate here, since a sparse matrix this large is first "
            f"screened against the target. Select on half of the rows and run {method} on those "
            "columns of the other half, or pass the matrix's toarray() if that fits in memory."
        )
