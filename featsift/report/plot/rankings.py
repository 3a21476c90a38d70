"""Rankings: one method's, the stability of a choice, and several methods' side by side."""

from collections.abc import Collection, Mapping

import numpy as np
import polars as pl
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from featsift.data import result_frames
from featsift.errors import FeatsiftError
from featsift.messages.text import counted
from featsift.report import colours
from featsift.report.plot import canvas, given, scales
from featsift.schemas import Ranking
from featsift.selection import Selection

Places = dict[str, int | None]  # a ranking's ranks; or a set's members, which have none
_SCORES = {
    "importance_ranking": "importance",
    "impurity_importance": "decrease in impurity",
    "permutation_importance": "loss in score when shuffled",
    "lasso_coefficients": "absolute coefficient",
    "linear_coefficients": "absolute coefficient",
    "ridge_coefficients": "absolute coefficient",
}


def importance(
    artifacts: given.Artifacts | pl.DataFrame, *, top: int = 20, caption: bool = True
) -> Figure:
    """The best scores of any ranking, as bars.

    Parameters
    ----------
    artifacts : polars.DataFrame or dict
        A Ranking, or the result of `driver.execute`, of which `importance_ranking` or else the
        first Ranking is drawn. `base_features` or a `selection` there colours the bars.
    top : int, default 20
        How many columns to show.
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
    >>> artifacts = featsift.build_driver().execute(["linear_coefficients"], inputs=inputs)
    >>> figure = featsift.plot.importance(artifacts, top=3)
    >>> [text.get_text() for text in figure.axes[0].get_yticklabels()]
    ['s1', 's5', 'bmi']
    """
    name = "ranking"
    if isinstance(artifacts, Mapping):
        name = leading_ranking(artifacts) or "importance_ranking"
    found = given.having(artifacts, name)
    ranking = given.frame(found, name, Ranking)
    chosen, words = None, ("base features", "below the cut")
    if name == "importance_ranking" and "base_features" in found:
        chosen = set(found["base_features"])
    elif "selection" in found:
        chosen, words = set(found["selection"]._list_used()), ("used by the selection", "left out")
    title = name.replace("_", " ").capitalize()
    top, columns = given.at_least_one(top), given.list_columns(found)
    figure, axes = _bars(ranking, top, title, "best first", chosen, words, columns)
    scales.plain_numbers(axes.xaxis)
    axes.set_xlabel(_SCORES.get(name, "score"))
    canvas.legend(figure)
    return figure.finish(caption)


def stability(
    artifacts: given.Artifacts | pl.DataFrame, *, top: int = 20, caption: bool = True
) -> Figure:
    """Stability selection: each column's selection frequency, and the threshold for keeping it.

    Parameters
    ----------
    artifacts : polars.DataFrame or dict
        `stability_scores`, or the result of `driver.execute` that holds it.
    top : int, default 20
        How many columns to show.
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
    >>> artifacts = featsift.build_driver().execute(["stability_scores"], inputs=inputs)
    >>> featsift.plot.stability(artifacts).axes[0].get_yticklabels()[0].get_text()
    'bmi'
    """
    found = given.having(artifacts, "stability_scores")
    ranking = given.frame(found, "stability_scores", Ranking)
    chosen = set(result_frames.survivors(ranking)) if "kept" in ranking.columns else None
    order = "by how often each was picked in random halves of the rows"
    words = ("stable", "not stable")
    title = "Stability selection"
    top, columns = given.at_least_one(top), given.list_columns(found)
    figure, axes = _bars(ranking, top, title, order, chosen, words, columns)
    figure.note += " Columns that repeat each other split their picks."
    if level := given.first(ranking, "threshold"):
        axes.axvline(level, color=colours.CUT, linestyle="--", label=f"threshold {level:.0%}")
    axes.set(xlim=(0, 1), xticks=[0, 0.5, 1], xlabel="selection frequency")
    axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    canvas.legend(figure)
    return figure.finish(caption)


def agreement(
    artifacts: given.Artifacts | pl.DataFrame, *, top: int = 20, caption: bool = True
) -> Figure:
    """Where each method puts the leading features.

    Parameters
    ----------
    artifacts : dict or polars.DataFrame
        A dict with two or more Rankings, Verdicts frames or selections; or the result of
        `compare`. Beside a Ranking, which has columns alone, a selection stands for its `inputs`
        and the features from other rows that it uses.
    top : int, default 20
        How many features to show: those that the methods favour most.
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
    >>> methods = ["univariate_scores", "linear_coefficients"]
    >>> artifacts = featsift.build_driver().execute(methods, inputs=inputs)
    >>> figure = featsift.plot.agreement(artifacts, top=2)
    >>> sorted(text.get_text() for text in figure.axes[0].get_yticklabels())
    ['bmi', 's5']
    """
    methods = _methods(artifacts)
    if len(methods) < 2:
        raise FeatsiftError(
            "this plot needs two or more methods. Pass the result of compare, or of "
            "driver.execute(['importance_ranking', 'lasso_coefficients', ...])."
        )
    names = list(dict.fromkeys(name for places in methods.values() for name in places))
    merit = np.array([_merit(places, names) for places in methods.values()]).T
    order = result_frames.best_first(merit.sum(axis=1))[: given.at_least_one(top)]
    shown, title = [names[position] for position in order], "Agreement between methods"
    if not shown:
        return canvas.nothing(title, "No method chose a feature.")
    cells = [[_cell(places, name) for places in methods.values()] for name in shown]
    ticks = {cell == "●" for row in cells for cell in row if cell}
    note = f"{_part(len(shown), len(names), 'feature')}, most favoured first."
    note += " A number is a method's rank for it." * (False in ticks)
    note += " A dot means that it was chosen." * (True in ticks)
    note += " A row that is dark throughout is one that the methods agree on."
    columns = given.list_columns(artifacts) if isinstance(artifacts, Mapping) else []
    figure, axes = canvas.start_rows(title, note, canvas.fit_names(shown, columns=columns))
    figure.set_figheight(figure.get_figheight() + 0.4)
    axes.pcolormesh(
        range(len(methods)),
        range(len(shown)),
        merit[order],
        cmap="Blues",
        vmin=0,
        vmax=1.25,
        ec="white",
    )
    for (row, column), value in np.ndenumerate(merit[order]):
        ink = "white" if value > 0.7 else colours.INK
        text = cells[row][column]
        axes.text(column, row, text, ha="center", va="center", size=canvas.TEXT_SIZE, color=ink)
    labels = canvas.fit_names([name.replace("_", " ") for name in methods])
    canvas.name_ticks(figure, axes.xaxis, labels, rotation=35, ha="right", rotation_mode="anchor")
    axes.grid(visible=False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure.finish(caption)


def rankings_in(artifacts: given.Artifacts) -> dict[str, pl.DataFrame]:
    return {
        name: each for name, each in artifacts.items() if _has(each, "feature", "score", "rank")
    }


def leading_ranking(artifacts: given.Artifacts) -> str | None:
    """The name of `importance_ranking`, or else of the first Ranking."""
    names = ("importance_ranking", *rankings_in(artifacts))
    return next((name for name in names if name in artifacts), None)


def _bars(
    ranking: pl.DataFrame,
    top: int,
    title: str,
    order: str,
    chosen: Collection[str] | None,
    words: tuple[str, str],
    columns: Collection[str],
) -> tuple[canvas.Plot, Axes]:
    shown = ranking.filter(pl.col("score").is_not_null()).head(top)
    names, scores = shown["feature"].to_list(), shown["score"].to_numpy()
    finite = np.isfinite(scores)  # an exact fit can score infinity
    scores = np.nan_to_num(scores, posinf=1.1 * scores[finite].max(initial=1.0), neginf=0.0)
    note = f"{_part(len(names), ranking.height, 'column')}, {order}."
    figure, axes = canvas.start_rows(title, note, canvas.fit_names(names, columns=columns))
    inside = np.array([chosen is None or name in chosen for name in names], bool)
    for rows, colour, word in zip(
        (inside, ~inside), (colours.KEPT, colours.DROPPED), words, strict=True
    ):
        if rows.any():
            label = None if chosen is None else word
            axes.barh(np.flatnonzero(rows), scores[rows], 0.72, color=colour, label=label)
    return figure, axes


def _part(shown: int, total: int, noun: str) -> str:
    return f"The top {shown:,} of {counted(total, noun)}" if shown < total else f"The {noun}s"


def _has(value: object, *columns: str) -> bool:
    return isinstance(value, pl.DataFrame) and set(columns) <= set(value.columns)


def _methods(artifacts: given.Artifacts | pl.DataFrame) -> dict[str, Places]:
    if isinstance(artifacts, pl.DataFrame) and _has(artifacts, "method", "features"):
        rows = artifacts.select("method", "features").drop_nulls().iter_rows()
        return {method: dict.fromkeys(features) for method, features in rows}
    if not isinstance(artifacts, Mapping):
        return {}
    methods: dict[str, Places] = {}
    ranked = rankings_in(artifacts)
    for name, value in artifacts.items():
        if isinstance(value, Selection):
            methods[name] = dict.fromkeys(value._list_used() if ranked else value.features)
        elif name in ranked:
            methods[name] = dict(value.drop_nulls("score").select("feature", "rank").iter_rows())
        elif _has(value, "feature", "kept"):
            methods[name] = dict.fromkeys(result_frames.survivors(value))
    return methods


def _merit(places: Places, names: list[str]) -> np.ndarray:
    """From 1 for the first rank, or for being kept, down to 0 for the last, or for being out."""
    ranks = np.array([places.get(name, np.inf) or 1 for name in names], float)
    return np.maximum(1 - np.log(ranks) / np.log(np.clip(len(places), 1, 100) + 1), 0)


def _cell(places: Places, name: str) -> str:
    if name not in places:
        return ""
    return "●" if places[name] is None else f"{places[name]:,}"
