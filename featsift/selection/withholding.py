"""What a saved selection leaves out: the values of people in columns that no feature reads."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from featsift.aggregates.catalog import Catalog, list_aggregates
from featsift.features.feature import Feature, from_record
from featsift.features.kinds.categories import without_levels
from featsift.selection.frontier import Frontier


def withhold(
    whole: Mapping[str, Any],
    columns: Collection[str],
    frontier: Frontier | None,
    chosen: Sequence[Feature],
) -> dict[str, Any]:
    """A selection's document, with nothing that is made from the values of these columns."""

    def without_columns(by_column: Mapping[str, Any]) -> dict[str, Any]:
        return {name: each for name, each in by_column.items() if name not in columns}

    data = dict(whole["data"])
    candidates = [
        each | {"parameters": _blank(each["parameters"])}
        if any(name in columns for name in each["inputs"])
        else each
        for each in whole["candidates"]
    ]
    saved = {**whole, "data": data, "candidates": candidates}
    if frontier is not None:
        saved["frontier"] = frontier.withhold(columns).to_document(chosen)
    if "profile" in whole:
        saved["profile"] = without_columns(whole["profile"])
    if "reading" in data:
        data["reading"] = without_columns(data["reading"])
    if "other_rows" in data:
        hidden = list_aggregates(
            from_record(each) for each in candidates if each["name"] in columns
        )
        catalog = Catalog.from_saved(data["other_rows"])
        data["other_rows"] = catalog.without_spellings(hidden.values()).to_saved()
    if marks := data.get("fitted_rows"):
        sketches = [
            each
            for each in marks.get("sketches", ())
            if not any(name in columns for name in (*each["keys"], each["number"]))
        ]
        digests = without_columns(marks["digests"])
        data["fitted_rows"] = {**marks, "digests": digests, "sketches": sketches}
    return saved


def withhold_levels(whole: Mapping[str, Any], columns: Collection[str]) -> dict[str, Any]:
    """A selection's document, without the lists of these categories' levels."""
    data = dict(whole["data"])
    for key in ("levels", "level_digests"):
        if left := {name: each for name, each in data.pop(key, {}).items() if name not in columns}:
            data[key] = left
    return {**whole, "data": data}


def _blank(parameters: Mapping[str, Any]) -> Mapping[str, Any]:
    """A valid definition that has no levels and no knots, and so can only be described."""
    if "axes" not in parameters:
        return without_levels(parameters)
    axes = [
        {**axis, "levels": []}
        if "levels" in axis
        else {**axis, "knots": [0], "parameters": _blank(axis["parameters"])}
        for axis in parameters["axes"]
    ]
    values: Any = 0
    for axis in reversed(axes):
        values = [values] * (1 if "levels" in axis else 2)
    return {**parameters, "axes": axes, "values": values}
