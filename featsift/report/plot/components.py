"""What the components of PCA and LDA are made of."""

import numpy as np
from matplotlib.figure import Figure

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError
from featsift.report.plot import canvas, given
from featsift.report.plot.heat_map import draw_heat_map
from featsift.schemas import Features
from featsift.settings.registry import COMPONENTS


def loadings(
    artifacts: given.Artifacts, *, top: int = 20, components: int = 5, caption: bool = True
) -> Figure:
    """The loadings of components: the correlation of each column with each of them.

    For PCA of standardised columns, that is the eigenvector times the root of its eigenvalue.
    For LDA, it is the structure coefficient.

    Parameters
    ----------
    artifacts : dict
        The result of `driver.execute` with `checked_data`, and with `pca_components`,
        `lda_components` or a `selection` of components.
    top : int, default 20
        How many columns to show: those with the largest loadings on each component.
    components : int, default 5
        How many of the leading components to show.
    caption : bool, default True
        Whether to write the title and the note above the plot.

    Returns
    -------
    matplotlib.figure.Figure
        The plot, which a notebook shows and `savefig` writes.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_iris
    >>> inputs = {"data": load_iris(as_frame=True).frame, "target": "target"}
    >>> driver = featsift.build_driver(component_count=2)
    >>> artifacts = driver.execute(["checked_data", "pca_components"], inputs=inputs)
    >>> [text.get_text() for text in featsift.plot.loadings(artifacts).axes[0].get_xticklabels()]
    ['pc1', 'pc2']
    """
    found = given.having(artifacts, "checked_data")
    data = given.instance(found["checked_data"], CheckedData, "checked_data")
    titles, scores = _compute_components(found, data, given.at_least_one(components, "components"))
    if not titles:
        return canvas.nothing("Loadings", "No column varies, so there are no components.")
    numbers = data.take(columns=np.flatnonzero(data.is_arithmetic))
    matrix = _standardize(numbers.X, data.weights).T @ _standardize(scores, data.weights)
    sizes = np.abs(matrix)
    # The components take turns, or the first would fill the plot with its own columns.
    turns = np.argsort(-sizes, axis=0, kind="stable").ravel()
    rows = np.array(list(dict.fromkeys(turns))[: given.at_least_one(top)])
    rows = rows[np.lexsort((-sizes[rows].max(axis=1), sizes[rows].argmax(axis=1)))]
    note = "The correlation of each column with each component. Columns are grouped by the "
    note += "component that they follow most."
    if len(rows) < numbers.width:
        note += f" Of {numbers.width:,} columns, the {len(rows):,} that lead them are shown."
    labels = canvas.fit_names([numbers.names[row] for row in rows], columns=numbers.names)
    figure, axes = canvas.start_rows("Loadings", note, labels)
    room = canvas.measure_room(figure, labels)
    draw_heat_map(figure, axes, matrix[rows], room)
    is_tight = canvas.LETTER * sum(len(title) + 1 for title in titles) > room
    canvas.name_ticks(figure, axes.xaxis, titles, rotation=90 * is_tight)
    return figure.finish(caption)


def _compute_components(
    found: given.Artifacts, data: CheckedData, count: int
) -> tuple[list[str], np.ndarray]:
    """The names of the first components, and their values in each of the data's rows."""
    for name in COMPONENTS:
        if name in found:
            values = given.frame(found, name, Features)[:, :count]
            if values.width and values.height != data.height:
                raise FeatsiftError(f"{name} is not of these rows. Make it with checked_data.")
            return values.columns, values.to_numpy()
    chosen = found["selection"]._chosen if "selection" in found else ()
    if features := [each for each in chosen if each.kind == "component"][:count]:
        return [each.name for each in features], data.compute(features).to_numpy()
    raise FeatsiftError(
        "this plot needs components. Pass the result of "
        "driver.execute(['checked_data', 'pca_components'])."
    )


def _standardize(X: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Columns whose products are correlations. A missing value is the mean, as in a component."""
    weights = np.ones(len(X)) if weights is None else weights
    present = ~np.isnan(X)
    means = weights @ np.nan_to_num(X) / np.maximum(weights @ present, np.finfo(float).tiny)
    centred = np.where(present, X - means, 0.0) * np.sqrt(weights)[:, None]
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 0, lengths, np.inf)
