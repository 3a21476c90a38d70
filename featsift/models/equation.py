"""A linear fit written out, in the columns' own units."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.result_frames import best_first
from featsift.features.feature import Feature
from featsift.features.notation import show_knots
from featsift.messages.text import printable
from featsift.models import linear
from featsift.models.additive.calibration import weight_as_table
from featsift.models.additive.listing import MISSING, Cell, list_cells, list_values
from featsift.models.learner import Learner
from featsift.models.linear import LinearFit

MAX_LISTED = 200  # values of one shape


def equation(fit: LinearFit) -> str:
    """A line for the target or for each class, largest terms first, then notes on reading it."""
    lines = [_line(fit, outcome) for outcome in range(len(fit.outcomes))]
    if len(lines) > 1:
        lines.append("The classes' probabilities are the softmax of these scores.")
    used = [column for column, row in zip(fit.columns, fit.raw, strict=True) if row.any()]
    is_number = np.array([column.type != "text" for column in fit.columns])
    if (is_number & fit.has_missing & fit.raw.any(axis=1)).any():
        lines.append("A missing number counts as its column's median.")
    if any(column.type in ("date", "datetime", "duration", "time") for column in used):
        lines.append("Dates count in days and other times in seconds, from 1970 or from midnight.")
    return "\n".join(lines)


def write_additive(data: CheckedData, features: Sequence[Feature], intercept: float) -> str:
    """The model of a number or of two classes, which is the plain sum of its features."""
    left = _write_left(data.target, str(data.classes[1]) if data.classes else None, 1)
    terms = "".join(f" + {_named(feature.name)}" for feature in features)
    return _append_shapes(f"{left} = {intercept:.6g}{terms}", features, data.types)


def write_multinomial(
    data: CheckedData, features: Sequence[Feature], values: pl.DataFrame, learner: Learner
) -> str:
    """The model of three or more classes, in which each has a coefficient for each feature."""
    if not features:
        shares = np.average(data.outcomes(), axis=0, weights=weight_as_table(data).weights)
        pairs = zip(data.classes, np.log(shares), strict=True)
        return "\n".join(f"{_write_left(data.target, str(c), 3)} = {s:.6g}" for c, s in pairs)
    rows = data.take(columns=[]).with_summary(set_aside=()).joined(values)
    penalty = 1.0 if data.weights is None else float(data.weights.mean())
    model = equation(linear.fit(rows, "ridge", penalty, True, learner))
    return _append_shapes(model, features, data.types)


def _append_shapes(model: str, features: Sequence[Feature], types: Mapping[str, str]) -> str:
    lines = model.splitlines()
    for feature in features:
        rows = (_list_table if feature.kind == "table" else _list_shape)(feature, types)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["", f"{_named(feature.name)} is {feature.describe()}:"]
        lines += ["  " + "  ".join(map(str.rjust, row, widths)) for row in rows]
    if features:
        lines += ["", "A curve is straight between the listed numbers, and level beyond them."]
    return "\n".join(map(printable, lines))


def _list_shape(feature: Feature, types: Mapping[str, str]) -> list[list[str]]:
    rows = [[_write_cell(cell), f"{value:.6g}"] for (cell,), value in list_values(feature)]
    for axis in feature.parameters.get("axes", ()):
        for row, label in zip(rows, _label_cells(feature, axis, types), strict=True):
            row[0] = label
    if len(rows) > MAX_LISTED:
        rows[MAX_LISTED - 1 : -1] = [[f"({len(rows) - MAX_LISTED:,} more)", "..."]]
    return rows


def _list_table(feature: Feature, types: Mapping[str, str]) -> list[list[str]]:
    down, across = (_label_cells(feature, axis, types) for axis in feature.parameters["axes"])
    pairs = zip(down, feature.parameters["values"], strict=True)
    rows = [[label, *(f"{value:.6g}" for value in row)] for label, row in pairs]
    return [["", *across], *rows]


def _label_cells(feature: Feature, axis: Mapping[str, Any], types: Mapping[str, str]) -> list[str]:
    if "knots" in axis:
        return [*show_knots(feature, axis, types), MISSING]
    return [_write_cell(cell) for cell in list_cells(axis)]


def _write_cell(cell: Cell) -> str:
    return f"{cell.at:.10g}" if cell.level is None else cell.level


def _write_left(target: str, label: str | None, outcomes: int) -> str:
    if label is None:
        return _named(target)
    return f"{'score' if outcomes > 1 else 'log_odds'}({_named(target)} is {label})"


def _line(fit: LinearFit, outcome: int) -> str:
    intercept, terms = float(fit.intercepts[outcome]), []
    for position in map(int, best_first(np.abs(fit.standardized[:, outcome]))):
        column, coefficient = fit.columns[position], fit.raw[position, outcome]
        if column.type != "text":
            terms.append((coefficient, _named(column.name)))
        if position not in fit.effects:
            continue
        first, *effects = fit.effects[position][:, outcome]
        intercept += first
        tests = [f"== {level!r}" for level in column.levels[1:]]
        tests += ["is None"] * int(fit.has_missing[position])
        terms += [
            (effect - first, f"({_named(column.name)} {test})")
            for effect, test in zip(effects, tests, strict=False)
        ]
    # Far from zero, a column's term and the intercept all but cancel, so both need more digits.
    digits = 15 if any(column.offset for column in fit.columns) else 6
    written = [f" {'-' if w < 0 else '+'} {abs(w):.{digits}g} * {term}" for w, term in terms if w]
    left = _write_left(fit.target, fit.outcomes[outcome], len(fit.outcomes))
    return f"{left} = {intercept:.{digits}g}{''.join(written)}"


def _named(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"
