"""The plots that a run's artifacts allow, as SVG for a page."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from featsift.evaluation import Evaluation
from featsift.report import journey, plot
from featsift.report.plot import canvas
from featsift.report.plot.rankings import rankings_in
from featsift.selection import Selection
from featsift.settings.registry import DEFAULT_VOTERS, SECOND_OPINIONS

MOST_ROWS = 15
MOST_CORRELATED = 12  # rows of the heat map
NOTABLE_CORRELATION = 0.3
_OWN_PLOTS = {"discoveries": plot.discoveries, "stability_scores": plot.stability}
_TAG = re.compile(r"<[^>]+>")  # matplotlib escapes the brackets in text
_REFERENCE = re.compile(r'( id="|href="#|url\(#)')


class Picture(NamedTuple):
    title: str
    note: str
    svg: str


def pictures(artifacts: Mapping[str, Any], evaluation: Evaluation | None) -> list[Picture]:
    """The plots that have something to show, drawn narrow enough to be legible on a phone."""
    with canvas.narrow():
        drawn = [cast(canvas.Plot, figure) for figure in _draw_all(artifacts, evaluation)]
    return [
        Picture(figure.title, figure.note, _inline(figure, f"plot{number}-"))
        for number, figure in enumerate(drawn)
        if figure.axes[0].has_data()
    ]


def _draw_all(artifacts: Mapping[str, Any], evaluation: Evaluation | None) -> Iterator[Figure]:
    if evaluation is not None:
        yield plot.held_out(evaluation, caption=False)
    yield from _draw_selection(artifacts)
    yield from _draw_redundancy(artifacts)
    yield from _draw_other_methods(artifacts)
    if "drift" in artifacts and _has_marks(artifacts["drift"]):
        yield plot.drift(artifacts, top=MOST_ROWS, caption=False)


def _has_marks(drift: pl.DataFrame) -> bool:
    """Dates have no distance, so they show only if they drifted."""
    return drift["drifted"].any() or drift["distance"].count() > 0


def _draw_selection(artifacts: Mapping[str, Any]) -> Iterator[Figure]:
    """How the selection was made."""
    selection, rankings = artifacts["selection"], rankings_in(artifacts)
    if selection._frontier is not None:
        yield plot.frontier(selection, caption=False)
    if len({(step.raw, step.computed) for step in journey.steps(selection)}) > 1:
        yield plot.stage_counts(selection, caption=False)
    deciding = (selection._settings.get("method"), "importance_ranking", *rankings)
    own = (name for name in deciding if name in rankings and _was_used(name, selection))
    if leading := next(own, None):
        if leading in _OWN_PLOTS:
            yield _OWN_PLOTS[leading](artifacts, top=MOST_ROWS, caption=False)
        elif rankings[leading]["score"].count() > 1:
            found = {leading: rankings[leading], "selection": selection}
            yield plot.importance(found, top=MOST_ROWS, caption=False)
    if any(feature.kind == "component" for feature in selection._chosen):
        found = {name: artifacts[name] for name in ("checked_data", "selection")}
        yield plot.loadings(found, top=MOST_ROWS, caption=False)


def _draw_redundancy(artifacts: Mapping[str, Any]) -> Iterator[Figure]:
    """Only if some features do repeat each other."""
    figure = plot.correlations(artifacts, top=MOST_CORRELATED, caption=False)
    matrices = (np.asarray(image.get_array()) for image in figure.axes[0].images)
    if any((np.abs(np.triu(matrix, 1)) >= NOTABLE_CORRELATION).any() for matrix in matrices):
        yield figure
    if (
        "cluster_representatives" in artifacts
        and not artifacts["cluster_representatives"]["kept"].all()
    ):
        yield plot.dendrogram(artifacts, caption=False)


def _draw_other_methods(artifacts: Mapping[str, Any]) -> Iterator[Figure]:
    """What methods other than the selection's make of the same table."""
    selection, rankings = artifacts["selection"], rankings_in(artifacts)
    if "discoveries" in artifacts and not _was_used("discoveries", selection):
        figure = plot.discoveries(artifacts, top=MOST_ROWS, caption=False)
        yield _as_second_opinion(
            figure,
            "A separate test of the raw columns, which did not make this selection.",
            "A kept column can help to predict without being a discovery.",
        )
    if "stability_scores" in artifacts and not _was_used("stability_scores", selection):
        figure = plot.stability(artifacts, top=MOST_ROWS, caption=False)
        ranker = selection._settings.get("stability_method") or "the lasso on the raw columns"
        yield _as_second_opinion(
            figure,
            f"From {ranker}, which did not make this selection.",
            "A long bar supports a kept column. A short one does not rule it out, since a "
            "half usually picks only a few.",
        )
    rankings.pop("discoveries", None)  # its order among equal q-values means nothing
    if len(rankings) > 1 and artifacts["checked_data"].width > 1:
        figure = plot.agreement({"selection": selection, **rankings}, top=MOST_ROWS, caption=False)
        others = [name.replace("_", " ") for name in rankings if not _was_used(name, selection)]
        if others:
            note = " These are second opinions, which did not make the selection: "
            cast(canvas.Plot, figure).note += f"{note}{', '.join(others)}."
        yield figure


def _was_used(ranking: str, selection: Selection) -> bool:
    """Whether the selection came from this ranking, or the report only added it."""
    settings = selection._settings
    used = {settings.get("method")}
    if settings.get("preset") == "staged":
        used.add("univariate_scores")
    if "consensus_ranking" in used:
        used.update(settings.get("consensus_methods") or DEFAULT_VOTERS)
    return ranking in used or ranking not in (*SECOND_OPINIONS, "discoveries")


def _as_second_opinion(figure: Figure, source: str, reading: str) -> Figure:
    drawn = cast(canvas.Plot, figure)
    drawn.title = f"Second opinion: {drawn.title.lower()}"
    drawn.note = f"{source} {drawn.note} {reading}"
    return drawn


def _inline(figure: canvas.Plot, prefix: str) -> str:
    """The SVG with ids of its own, since a page's pictures share one namespace."""

    def mended(tag: re.Match[str]) -> str:
        return _REFERENCE.sub(rf"\g<1>{prefix}", re.sub(r' xmlns(:\w+)?="[^"]*"', "", tag[0]))

    figure.freeze_layout()
    return _TAG.sub(mended, figure._repr_svg_())
