"""A selection as one Python module."""

from collections.abc import Mapping, Sequence
from typing import Any

from featsift.features.feature import Feature, inputs_of
from featsift.selection.other_rows import Derived
from featsift.standalone.aggregates import add_other_rows
from featsift.standalone.expressions import Body
from featsift.standalone.inputs import Reader
from featsift.standalone.source import INDENT, Source, comment, write_function

_DOCSTRING = """The features of a featsift selection, for one row at a time.

`features` takes a dict of raw columns and gives a dict of features. None is a missing value.
This needs only the standard library of Python 3.11 or later. To change it, export it again.
"""
_OF_OTHER_ROWS = """
Some features read other rows. Pass those as lists of dicts, in `history` and by each table's name
in `related`. Or pass neither, and put those features' values into the row, by their names.
"""


def write_module(
    features: Sequence[Feature],
    types: Mapping[str, str],
    spellings: Mapping[str, Mapping[str, Any]],
    derived: Derived | None = None,
) -> str:
    """Source that defines `features(row)`, which for `derived` also takes the other rows."""
    source, arguments, first = Source(), ["row: dict"], []
    if derived:
        catalog = derived.catalog
        spellings = {**catalog.main.reading, **derived.spellings, **spellings}
        names = (repr(name) for name in inputs_of(features) if name in derived.names)
        needed = source.add_table("from other rows", "{", names, "}")
        arguments += ["history: list | None = None", "related: dict | None = None"]
        first = [
            f"if history is not None or related is not None or not row.keys() >= {needed}:",
            f"{INDENT}row = {add_other_rows(source, derived.features, catalog)}"
            "(row, history, related)",
        ]
    body, results = Body(source, Reader(source, spellings)), []
    for each in features:
        results += [] if each.kind == "column" else comment(each.describe())
        results.append(f"{each.name!r}: {body.write_result(each.build(types), each.name)},")
    lines = [*first, *body.lines, "return {", *(INDENT + line for line in results), "}"]
    main = write_function("features", arguments, lines, returns="dict")
    return source.write(_DOCSTRING + (_OF_OTHER_ROWS if derived else ""), main)
