"""From a fitted additive model to features, each of which is one term's part of the sum."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from featsift.data.columns import Column
from featsift.features.feature import Feature, inputs_of
from featsift.features.kinds.shapes import LARGEST
from featsift.models.additive.axes import Axis, Curve, Levels
from featsift.models.additive.terms import TableColumn

if TYPE_CHECKING:
    from featsift.models.additive.fitting import AdditiveFit, FittedTerm

# A knot is dropped if that moves the curve by less than both these shares:
NOISE_TOLERANCE = 0.01  # of the noise's standard deviation, or of one unit of log-odds
RANGE_TOLERANCE = 0.02  # of the curve's range
_ROUNDING = 1e-12  # what centring leaves of a value that is 0
# For each type of time, the unit of its shape, and the checked data's units in one of those.
_TIME_UNITS = {"date": ("days", 1), "datetime": ("days", 86_400), "time": ("hours", 3600)}


@dataclass(frozen=True, eq=False)
class Shape:
    """One feature of a model. For three or more classes, a term can give several."""

    position: int  # of its term
    component: int
    fitted: "FittedTerm"  # with that component's values alone

    @property
    def name(self) -> str:
        column, number = self.fitted.term.column, self.component + 1 if self.component else ""
        if isinstance(column, TableColumn):
            return f"table{number}({', '.join(axis.name for axis in column.axes)})"
        return f"shape{number}({column.name})"


def list_shapes(
    fit: "AdditiveFit", count: int | None = None, forced: Collection[str] = ()
) -> list[Shape]:
    """The `count` that vary most, in that order. A term's first stays if `forced` names it.

    For several classes they are the principal components of each term's margins. Those after the
    first must be worth a parameter by Schwarz's criterion.
    """
    shapes = []
    least = np.log(len(fit.likelihood.weights)) / fit.information
    for position, fitted in enumerate(fit.terms):
        for component, values in enumerate(_decompose(fitted).T):
            part = replace(fitted, values=np.ascontiguousarray(values[:, None]))
            if not component or part.variance > least:
                shapes.append(Shape(position, component, part))

    def is_optional(shape: Shape) -> bool:
        return bool(shape.component) or shape.fitted.term.column.name not in forced

    shapes.sort(key=lambda each: -each.fitted.variance)
    kept = sorted(shapes, key=is_optional)[:count]
    return [each for each in shapes if each in kept]


def make_feature(fit: "AdditiveFit", shape: Shape, sources: Sequence[Feature]) -> Feature:
    """The shape as a feature that can be saved. `sources` has what each axis was computed by."""
    term, inputs = shape.fitted.term, tuple(inputs_of(sources))
    values = shape.fitted.values[:, 0] * fit.likelihood.scale
    values[np.abs(values) < _ROUNDING * np.abs(values).max()] = 0
    if isinstance(term.column, TableColumn):
        parts = zip(sources, term.column.axes, term.axes, strict=True)
        axes = [_describe_axis(inputs, *each) for each in parts]
        rows = values[term.layout].tolist()
        return Feature(shape.name, "table", inputs, {"axes": axes, "values": rows})
    (axis,), (source,) = term.axes, sources
    if isinstance(axis, Curve):
        axis, values = _make_polyline(axis, values)
        if term.direction:  # exactly, despite rounding errors
            values[:-1] = term.direction * np.maximum.accumulate(term.direction * values[:-1])
        if term.column.type == "text":
            places = np.arange(len(term.column.order))
            values = np.append(np.interp(places, axis.knots, values[:-1]), values[-1])
        else:
            noise = NOISE_TOLERANCE * fit.noise**0.5 * fit.likelihood.scale
            needed = _simplify(axis.knots, values[:-1], noise)
            axis, values = replace(axis, knots=axis.knots[needed]), values[[*needed, -1]]
    described = _describe_axis(inputs, source, term.column, axis)
    if "fit" in source.parameters:  # it keeps its kind, so that it gets out-of-fold values
        return _pass_through(source, shape.name, described["knots"], values[:-1].tolist())
    return Feature(shape.name, "shape", inputs, {"axes": [described], "values": values.tolist()})


def _decompose(fitted: "FittedTerm") -> np.ndarray:
    """The principal components of a term's margins: for one margin, that margin itself."""
    values = fitted.values
    if values.shape[1] == 1:
        return values
    directions = np.linalg.eigh(values.T @ (values * fitted.term.shares[:, None]))[1][:, :0:-1]
    largest = directions[np.abs(directions).argmax(axis=0), np.arange(directions.shape[1])]
    return values @ (directions * np.sign(largest))


def _make_polyline(curve: Curve, values: np.ndarray) -> tuple[Curve, np.ndarray]:
    polyline = curve.with_specials_as_knots()
    cells, shares = curve.locate(np.append(polyline.knots, np.nan))
    return polyline, (values[cells] * shares).sum(axis=1)


def _describe_axis(
    inputs: Sequence[str], source: Feature, column: Column, axis: Axis
) -> dict[str, Any]:
    common = {"name": source.name, "inputs": [inputs.index(name) for name in source.inputs]}
    if isinstance(axis, Levels):
        return {**common, "levels": [(*column.levels, None)[code] for code in axis.codes]}
    if column.type == "text":
        return {**common, "levels": list(column.order)}
    knots, kind, parameters = column.numbers(axis.knots), source.kind, dict(source.parameters)
    if column.type in _TIME_UNITS:
        unit, ticks = _TIME_UNITS[column.type]
        knots, kind, parameters = knots / ticks, "elapsed", {"unit": unit, "zone": column.zone}
    return {**common, "kind": kind, "parameters": parameters, "knots": _separate(knots)}


def _separate(knots: np.ndarray) -> list[float]:
    """Knots that still rise, though the column's own units may be too coarse or too vast."""
    separated = knots.clip(-LARGEST / 2, LARGEST / 2).tolist()
    for at in range(1, len(separated)):
        least = separated[at - 1] + max(2 / LARGEST, abs(float(np.spacing(separated[at - 1]))))
        separated[at] = max(separated[at], least)
    return separated


def _pass_through(source: Feature, name: str, knots: list[float], values: list[float]) -> Feature:
    """A table of means gets the curve's values. A word score follows the curve in its `fit`."""
    old = source.parameters
    tabled = [key for key in ("values", "default") if key in old]
    new = {key: np.interp(old[key], knots, values).tolist() for key in tabled}
    how = old["fit"] | {"curve": [knots, values], "source": source.name}
    return replace(source, name=name, parameters={**old, **new, "fit": how})


def _simplify(knots: np.ndarray, values: np.ndarray, noise: float) -> list[int]:
    """The knots that Douglas and Peucker's method needs to stay within the tolerances."""
    tolerance = min(noise, RANGE_TOLERANCE * np.ptp(values))
    needed = sorted({0, len(knots) - 1})
    while len(needed) < len(knots):
        errors = np.abs(np.interp(knots, knots[needed], values[needed]) - values)
        errors[needed] = 0
        if errors.max() <= tolerance:
            break
        needed = sorted([*needed, int(errors.argmax())])
    return needed


def list_sources(shape: Feature) -> list[Feature]:
    """What a saved shape or table was fitted to. Any other feature is its own source."""
    if how := dict(shape.parameters.get("fit", {})):
        how.pop("curve", None)
        name = how.pop("source", shape.name)
        return [replace(shape, name=name, parameters={**shape.parameters, "fit": how})]
    sources = []
    for axis in shape.parameters.get("axes", ()):
        inputs = tuple(shape.inputs[at] for at in axis["inputs"])
        if axis.get("kind", "column") in ("column", "elapsed"):
            sources.append(Feature.raw(inputs[0]))
        else:
            sources.append(Feature(axis["name"], axis["kind"], inputs, axis["parameters"]))
    return sources or [shape]
