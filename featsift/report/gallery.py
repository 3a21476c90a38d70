"""The plots that a run's artifacts allow, as SVG for a page."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, cast

from matplotlib.figure import Figure

from featsift.evaluation import Evaluation
from featsift.report import plot
from featsift.report.plot.canvas import Plot
from featsift.report.plot.rankings import rankings_in

_TAG = re.compile(r"<[^>]+>")  # matplotlib escapes the brackets in text
_REFERENCE = re.compile(r'( id="|href="#|url\(#)')


class Picture(NamedTuple):
    title: str
    note: str
    svg: str


def pictures(artifacts: Mapping[str, Any], evaluation: Evaluation | None) -> list[Picture]:
    drawn = (cast(Plot, figure) for figure in _figures(artifacts, evaluation))
    return [
        Picture(figure.title, figure.note, _inline(figure, f"plot{number}-"))
        for number, figure in enumerate(drawn)
        if figure.axes[0].has_data()
    ]


def _figures(artifacts: Mapping[str, Any], evaluation: Evaluation | None) -> Iterator[Figure]:
    selection, rankings = artifacts["selection"], rankings_in(artifacts)
    if evaluation is not None:
        yield plot.held_out(evaluation)
    yield plot.stage_counts(artifacts)
    if "forward_curve" in artifacts:
        yield plot.forward_curve(artifacts)
    if "rfecv_curve" in artifacts:
        yield plot.rfecv_curve(artifacts)
    deciding = ("importance_ranking", selection._settings.get("method"), *rankings)
    leading = next((name for name in deciding if name in rankings), "stability_scores")
    if leading == "discoveries":
        yield plot.discoveries(artifacts)
    elif leading != "stability_scores":
        others = {name: value for name, value in artifacts.items() if name not in rankings}
        yield plot.importance({leading: rankings[leading], **others})
    if "stability_scores" in artifacts:
        yield plot.stability(artifacts)
    yield plot.correlations(artifacts)
    if "cluster_representatives" in artifacts:
        yield plot.dendrogram(artifacts)
    if len(rankings) > 1:
        yield plot.agreement({"selection": selection, **rankings})


def _inline(figure: Plot, prefix: str) -> str:
    """The SVG with ids of its own, since a page's pictures share one namespace."""

    def mended(tag: re.Match[str]) -> str:
        return _REFERENCE.sub(rf"\g<1>{prefix}", re.sub(r' xmlns(:\w+)?="[^"]*"', "", tag[0]))

    return _TAG.sub(mended, figure.without_heading()._repr_svg_())
