"""What becomes of each column as the lasso's penalty falls."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from featsift.messages.text import counted, shortened
from featsift.report import colours
from featsift.report.plot import canvas, given, scales
from featsift.schemas import Ranking
from featsift.schemas.paths import LassoPath, StabilityPath

_STYLES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (4, 1, 1, 1)))
_CLASS_LETTERS = 12


def lasso_path(
    artifacts: given.Artifacts | pl.DataFrame, *, top: int = 8, caption: bool = True
) -> Figure:
    """The lasso's regularisation path: each column's coefficient against the penalty.

    With three or more classes, a column is drawn for the class that it has most effect on.

    Parameters
    ----------
    artifacts : dict or polars.DataFrame
        `lasso_path`, or the result of `driver.execute` that holds it. With `lasso_coefficients`
        there too, the penalty of that fit is marked.
    top : int, default 8
        How many columns to colour and name: those that enter first. The rest are grey.
    caption : bool, default True
        Whether to write the title and the note above the plot.

    Returns
    -------
    matplotlib.figure.Figure
        The plot, which a notebook shows and `savefig` writes.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> inputs = {"data": load_diabetes(as_frame=True).frame, "target": "target"}
    >>> artifacts = featsift.build_driver().execute(["lasso_path"], inputs=inputs)
    >>> figure = featsift.plot.lasso_path(artifacts, top=2)
    >>> [text.get_text() for text in figure.legends[0].get_texts()]
    ['bmi', 's5', '8 others']
    """
    found = given.having(artifacts, "lasso_path")
    path = given.frame(found, "lasso_path", LassoPath)
    size = pl.col("coefficient").abs()
    endings = {}
    if "class" in path.columns and path["class"].n_unique() > 1:
        path = path.filter(pl.col("class") == pl.col("class").get(size.arg_max()).over("feature"))
        classes = path.select("feature", "class").unique().iter_rows()
        endings = {name: f" (class {shortened(label, _CLASS_LETTERS)})" for name, label in classes}
    entering = path.filter(size > 0).sort("alpha", size, descending=True, maintain_order=True)
    names = entering["feature"].unique(maintain_order=True).to_list()
    if not names:
        return canvas.nothing("Lasso path", "No column enters the model at these penalties.")
    note = "Each line is a column's coefficient. The penalty falls from left to right, and "
    note += "a column enters the model where its line leaves zero."
    figure, axes = canvas.start("Lasso path", note, 2.9)
    handles = _draw_paths(axes, path, "coefficient", names, given.at_least_one(top), endings)
    if "lasso_coefficients" in found:
        alpha = given.first(given.frame(found, "lasso_coefficients", Ranking), "alpha")
        if alpha:
            label = f"chosen α = {alpha:.3g}"
            handles.append(axes.axvline(alpha, color=colours.CUT, linestyle="--", label=label))
    scales.plain_numbers(axes.yaxis)
    axes.set_ylabel("coefficient")
    canvas.add_legend(figure, handles)
    return figure.finish(caption)


def stability_path(
    artifacts: given.Artifacts | pl.DataFrame, *, top: int = 8, caption: bool = True
) -> Figure:
    """The stability path: each column's selection frequency against the lasso's penalty.

    Parameters
    ----------
    artifacts : dict or polars.DataFrame
        `stability_path`, or the result of `driver.execute` that holds it. With
        `stability_scores` there too, the columns that it keeps are labelled as stable.
    top : int, default 8
        How many columns to colour and name: those picked most along the path. The rest are grey.
    caption : bool, default True
        Whether to write the title and the note above the plot.

    Returns
    -------
    matplotlib.figure.Figure
        The plot, which a notebook shows and `savefig` writes.

    Examples
    --------
    >>> import featsift
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame[["age", "sex", "bmi", "target"]]
    >>> inputs = {"data": table, "target": "target"}
    >>> artifacts = featsift.build_driver().execute(["stability_path"], inputs=inputs)
    >>> figure = featsift.plot.stability_path(artifacts, top=1)
    >>> [text.get_text() for text in figure.legends[0].get_texts()]
    ['bmi', '2 others']
    """
    found = given.having(artifacts, "stability_path")
    path = given.frame(found, "stability_path", StabilityPath)
    totals = path.group_by("feature", maintain_order=True).agg(pl.sum("frequency"))
    picked = totals.filter(pl.col("frequency") > 0)
    names = picked.sort("frequency", descending=True, maintain_order=True)["feature"].to_list()
    if not names:
        return canvas.nothing("Stability path", "No column is picked at any penalty.")
    endings = {}
    if "stability_scores" in found:
        scores = given.frame(found, "stability_scores", Ranking)
        if "kept" in scores.columns:
            endings = dict.fromkeys(scores.filter("kept")["feature"], " (stable)")
    note = "How often the lasso picks each column in random halves of the rows. A column that "
    note += "matters rises early and stays up. At a small penalty, noise is picked too."
    figure, axes = canvas.start("Stability path", note, 2.9)
    handles = _draw_paths(axes, path, "frequency", names, given.at_least_one(top), endings)
    axes.set(ylim=(-0.02, 1.02), ylabel="selection frequency")
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    canvas.add_legend(figure, handles)
    return figure.finish(caption)


def _draw_paths(
    axes: Axes,
    path: pl.DataFrame,
    value: str,
    names: Sequence[str],
    top: int,
    endings: dict[str, str],
) -> list[Line2D]:
    """A line for each name, the first `top` in colour. Returns the legend's entries."""
    points = path.sort("alpha").group_by("feature").agg("alpha", value)
    lines = {name: np.column_stack(line) for name, *line in points.iter_rows()}
    named = names[:top]
    labels = canvas.fit_names(named, [endings.get(name, "") for name in named], lines)
    handles = []
    for place, (name, label) in enumerate(zip(named, labels, strict=True)):
        style, hue = divmod(place, len(colours.CLUSTERS))
        look: dict[str, Any] = {
            "color": colours.CLUSTERS[hue],
            "linestyle": _STYLES[style % len(_STYLES)],
        }
        handles += axes.plot(*lines[name].T, label=label, **look)
    if others := [lines[name] for name in names[top:]]:
        axes.add_collection(LineCollection(others, colors=colours.DROPPED, lw=0.7, zorder=1))
        handles.append(Line2D([], [], color=colours.DROPPED, label=counted(len(others), "other")))
    alphas = path["alpha"].to_numpy()
    scales.logarithmic(axes.xaxis, alphas.max() / alphas.min())
    axes.invert_xaxis()
    axes.grid(axis="y", color=colours.RULE, linewidth=0.6)
    axes.set_xlabel("penalty α (log scale)")
    return handles
