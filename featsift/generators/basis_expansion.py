"""Curved terms of each column, so that a linear method can see a curved relation."""

from collections.abc import Iterator
from math import factorial

import numpy as np
import polars as pl

from featsift.data.columns import Column
from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError
from featsift.features.feature import Feature, distinctly_named, to_frame
from featsift.generators.decomposition import numbers
from featsift.memory import require_memory

KNOTS = 5
FAR = 4  # standard deviations from zero, beyond which a column's powers all but repeat it


def definitions(data: CheckedData, basis: str, degree: int) -> pl.DataFrame:
    """Terms for each column of numbers with three or more values. No term mixes columns."""
    if basis == "polynomial" and degree == 1:
        raise FeatsiftError("a polynomial of degree 1 is the column itself. Raise degree.")
    data = numbers(data, "expanded_features")
    count = data.width * (degree - 1 if basis == "polynomial" else KNOTS + degree - 1)
    require_memory(
        8 * 3 * count * data.height, f"holding {count:,} terms", "Lower degree, or use exclude."
    )
    weights = np.ones(data.height) if data.weights is None else data.weights
    terms = _powers if basis == "polynomial" else _splines
    features: list[Feature] = []
    for column, codes in zip(data.columns, data.X.T, strict=True):
        present = ~np.isnan(codes)
        if len(np.unique(codes[present])) > 2:
            features += terms(column, codes[present], weights[present], degree)
    return to_frame(distinctly_named(features, data.summary.columns))


def _powers(
    column: Column, codes: np.ndarray, weights: np.ndarray, degree: int
) -> Iterator[Feature]:
    """Of the column itself, or of its distance from a round number near a mean far from zero."""
    mean = float(column.numbers(np.average(codes, weights=weights)))
    spread = float(np.cov(codes, aweights=weights, ddof=0)) ** 0.5 * column.scale
    centre, base = 0.0, column.name
    if abs(mean) > FAR * spread > 0:
        centre = round(mean, -int(np.floor(np.log10(spread))))
        base = f"({column.name}{-centre:+.15g})"
    for power in range(2, min(degree, len(np.unique(codes)) - 1) + 1):
        parameters = {"centre": centre, "degree": power}
        yield Feature(f"{base}^{power}", "power", (column.name,), parameters)


def _splines(
    column: Column, codes: np.ndarray, weights: np.ndarray, degree: int
) -> Iterator[Feature]:
    """Scikit-learn's B-splines on quantile knots, each written out as polynomials."""
    from sklearn.preprocessing import SplineTransformer

    knots = np.quantile(codes, np.linspace(0, 1, KNOTS), weights=weights, method="inverted_cdf")
    edges, first = np.unique(column.numbers(knots), return_index=True)
    if len(edges) < 2 or np.diff(edges).min() < 1e-300:
        return
    knots = (knots[first] - knots[0]) / np.ptp(knots)
    splines = SplineTransformer(degree=degree, knots=knots[:, None]).fit(knots[:, None]).bsplines_
    widths = np.diff(knots)[:, None]
    taylor = [splines[0](knots[:-1], k) * widths**k / factorial(k) for k in range(degree + 1)]
    for number, pieces in enumerate(np.transpose(taylor), 1):
        parameters = {"edges": edges.tolist(), "pieces": pieces.tolist()}
        yield Feature(f"spline{number}({column.name})", "spline", (column.name,), parameters)
