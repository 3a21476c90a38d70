"""From a fitted additive model to features, each of which is one term's part of the sum."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from featsift.features.feature import Feature
from featsift.models.additive.axes import Axis, Curve
from featsift.models.additive.fitting import AdditiveFit
from featsift.models.additive.terms import Block, Sample, Source, Term
from featsift.models.encoders.target_mean import TargetMean

# A knot is dropped if that moves the curve by less than both these shares:
NOISE_TOLERANCE = 0.01  # of the noise's standard deviation, or of one unit of log-odds
RANGE_TOLERANCE = 0.02  # of the curve's range
_ROUNDING = 1e-12  # what centring leaves of a value that is 0


class Output(NamedTuple):
    """One feature of a model. For three or more classes, a term can give several."""

    term: Term
    component: int = 0

    @property
    def name(self) -> str:
        number = self.component + 1 if self.component else ""
        return f"{'table' if self.term.is_table else 'shape'}{number}({self.term.label})"


class Components(NamedTuple):
    values: np.ndarray  # a row for each cell, and a column for each component, the largest first
    variances: np.ndarray  # of each component over the training rows
    means: np.ndarray  # of the term's margins, which its values leave out


def decompose(fit: AdditiveFit, term: Term) -> Components:
    """The principal components of a term's margins: for one margin, that margin itself."""
    at = fit.terms.index(term)
    block = fit.blocks[at]
    values = block.basis @ fit.coefficients[fit.spans[at]] * fit.likelihood.scale
    shares = block.transposed @ fit.sample.weights / fit.sample.size
    means = shares @ values
    values = values - means
    if values.shape[1] > 1:
        directions = np.linalg.eigh(values.T @ (values * shares[:, None]))[1][:, :0:-1]
        largest = directions[np.abs(directions).argmax(axis=0), np.arange(directions.shape[1])]
        values = values @ (directions * np.sign(largest))
    return Components(values, shares @ np.square(values), means)


def find_intercepts(fit: AdditiveFit) -> np.ndarray:
    """What goes with the centred terms, in the target's units."""
    own = fit.coefficients[0] * fit.likelihood.scale + fit.likelihood.centre
    return own + sum(decompose(fit, term).means for term in fit.terms)


def compute_outputs(fit: AdditiveFit, outputs: Sequence[Output], rows: np.ndarray) -> np.ndarray:
    """The features' values on any rows of the sample's data: a row for each feature."""
    sample = fit.sample
    values = np.empty((len(outputs), len(rows)))
    for at, (term, component) in enumerate(outputs):
        block = sample.make_block(term)
        design = block.design if rows is sample.train else sample.locate(term, block.axes, rows)
        values[at] = design @ decompose(fit, term).values[:, component]
    return values


def make_feature(fit: AdditiveFit, output: Output) -> Feature:
    """The output as a feature that can be saved. The fit must be on all of its sample's data."""
    term = output.term
    sample = fit.sample
    block = sample.make_block(term)
    values = decompose(fit, term).values[:, output.component]
    values[np.abs(values) < _ROUNDING * np.abs(values).max()] = 0
    if term.is_table:
        return _make_table(sample, block, values, output.name)
    (axis,), (source,) = block.axes, term.sources
    if isinstance(axis, Curve):
        if direction := sample.monotone.get(source.name):  # exactly, despite rounding errors
            values[:-1] = direction * np.maximum.accumulate(direction * values[:-1])
        noise = fit.noise**0.5 * fit.likelihood.scale
        tolerance = min(NOISE_TOLERANCE * noise, RANGE_TOLERANCE * np.ptp(values[:-1]))
        needed = _simplify(axis.knots, values[:-1], tolerance)
        axis, values = replace(axis, knots=axis.knots[needed]), values[[*needed, -1]]
        if isinstance(source, TargetMean):  # it stays one, so that it gets out-of-fold values
            curve = (tuple(axis.knots.tolist()), tuple(values[:-1].tolist()))
            shaped = replace(source, name=output.name, curve=curve).fit(sample.data)
            how = shaped.parameters["fit"] | {"source": source.name}
            return replace(shaped, parameters={**shaped.parameters, "fit": how})
    axes = [_describe_axis(sample, term, source, axis)]
    return Feature(output.name, "shape", term.inputs, {"axes": axes, "values": values.tolist()})


def _make_table(sample: Sample, block: Block, values: np.ndarray, name: str) -> Feature:
    term = block.term
    pairs = zip(term.sources, block.axes, strict=True)
    axes = [_describe_axis(sample, term, source, axis) for source, axis in pairs]
    rows = values.reshape([len(axis.basis) for axis in block.axes])
    return Feature(name, "table", term.inputs, {"axes": axes, "values": rows.tolist()})


def _describe_axis(sample: Sample, term: Term, source: Source, axis: Axis) -> dict[str, Any]:
    data = sample.data
    common = {"name": source.name, "inputs": [term.inputs.index(name) for name in source.inputs]}
    if isinstance(axis, Curve):
        fitted = source.fit(data)
        how = {"kind": fitted.kind, "parameters": dict(fitted.parameters)}
        return {**common, **how, "knots": axis.knots.tolist()}
    (position,) = data.positions([source.name])
    levels = [*data.columns[position].levels, None]
    return {**common, "levels": [levels[code] for code in axis.codes]}


def _simplify(knots: np.ndarray, values: np.ndarray, tolerance: float) -> list[int]:
    """The knots that Douglas and Peucker's method needs to stay this close to the curve."""
    needed = sorted({0, len(knots) - 1})
    while len(needed) < len(knots):
        errors = np.abs(np.interp(knots, knots[needed], values[needed]) - values)
        errors[needed] = 0
        if errors.max() <= tolerance:
            break
        needed = sorted([*needed, int(errors.argmax())])
    return needed
