"""A linear fit written out, in the columns' own units."""

import numpy as np

from featsift.data.result_frames import best_first
from featsift.models.linear import LinearFit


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
    left, label = _named(fit.target), fit.outcomes[outcome]
    if label is not None:
        left = f"{'score' if len(fit.outcomes) > 1 else 'log_odds'}({left} is {label})"
    return f"{left} = {intercept:.{digits}g}{''.join(written)}"


def _named(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"
