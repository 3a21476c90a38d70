"""The lineage of the features: raw columns, what was computed from them, and where each ended."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import graphviz

from featsift.messages.text import counted, stage_name, width
from featsift.report import colours, journey
from featsift.report.drawing import ACROSS, Graph, digraph, label
from featsift.report.labels import shortened_apart
from featsift.selection import Selection

MOST_KEPT = 24  # kept features, and again their inputs, that have a box to themselves
MOST_LISTED = 4  # names in a shared box
NAME_WIDTH = 54
_USED = "(used)"  # in place of a stage, for a column that is no feature but feeds a kept one
_INPUT_ARROWS = "Orange arrows lead from inputs to kept features, and pale ones to dropped ones."
_OUTCOME_ARROWS = "Each box has an arrow to its outcome, which is blue if it was kept."


class _Box(NamedTuple):
    computed: bool
    end: str | None  # the stage that dropped its features; None if they were kept
    name: str | None  # of its one feature; None if it holds all the others that ended alike


def feature_graph(selection: Selection, everything: bool) -> Graph:
    inputs = {feature.name: feature.inputs for feature in selection._candidates}
    alone = _worth_a_box(selection)
    outcomes = dict.fromkeys(selection._list_used(), _USED) | dict.fromkeys(selection.features)
    box_of = {
        name: _Box(
            name in inputs, outcomes.get(name, stage), name if everything or name in alone else None
        )
        for name, stage, _ in journey.list_endings(selection)
    }
    members: dict[_Box, list[str]] = {}
    for name, box in box_of.items():
        members.setdefault(box, []).append(name)
    ids = {box: f"box{number}" for number, box in enumerate(members)}
    short = _short_names(selection, [name for names in members.values() for name in _listed(names)])
    graph = digraph(ranksep="0.9", nodesep="0.1")
    for computed in (False, True):
        with graph.subgraph(graph_attr={"rank": "same"}) as layer:
            texts = {
                box: _lines(box, members[box], short) for box in members if box.computed == computed
            }
            # Graphviz has no fonts here, and takes Japanese for narrower than it is.
            letters = max((width(line) for lines in texts.values() for line in lines), default=0)
            for box, lines in texts.items():
                look = _look(box) | {"width": f"{0.3 + letters / 12:.2f}"}
                layer.node(ids[box], label(*lines), **look)
    totals = Counter(box.end for box in box_of.values())
    ends = [end for end in (None, _USED, *journey.stages(selection)) if totals[end]]
    with graph.subgraph(graph_attr={"rank": "same"}) as layer:
        for number, end in enumerate(ends):
            layer.node(f"end{number}", **_ending(end, totals[end]))
    links = dict.fromkeys(
        (box_of[source], box_of[name])
        for name in inputs
        for source in inputs[name]
        if source in box_of
    )
    for source, box in links:
        graph.edge(
            ids[source], ids[box], color=colours.RULE if box.end else colours.COMPUTED, **ACROSS
        )
    for box in members:
        colour = colours.DROPPED if box.end else colours.KEPT
        graph.edge(ids[box], f"end{ends.index(box.end)}", color=colour, **ACROSS)
    _add_legend(graph, members)
    return Graph(graph.source)


def _add_legend(graph: graphviz.Digraph, boxes: Collection[_Box]) -> None:
    """A sample of each kind of box that the drawing has, and what its arrows mean."""
    samples = {_describe(box): _look(box) for box in boxes}
    with graph.subgraph(name="cluster_legend") as legend:
        legend.attr(label="Legend", labeljust="l", style="rounded", color=colours.RULE)
        for number, (text, look) in enumerate(sorted(samples.items())):
            legend.node(f"sample{number}", text, width="2.5", height="0.22", fontsize="10", **look)
    lines = [_INPUT_ARROWS] * any(box.computed for box in boxes) + [_OUTCOME_ARROWS]
    graph.attr(label="".join(f"{line}\\l" for line in lines), labeljust="l")


def _describe(box: _Box) -> str:
    if box.end == _USED:
        return "input of a kept feature"
    if box.end:
        return "dropped"
    return "kept computed feature" if box.computed else "kept column"


def _worth_a_box(selection: Selection) -> set[str]:
    leading = selection._chosen[:MOST_KEPT]
    simple = (each for each in leading if each.kind != "column" and len(each.inputs) <= MOST_LISTED)
    needed = dict.fromkeys(name for each in simple for name in each.inputs)
    return {*(feature.name for feature in leading), *list(needed)[:MOST_KEPT]}


def _listed(names: list[str]) -> list[str]:
    return names if len(names) <= MOST_LISTED else names[: MOST_LISTED - 1]


def _short_names(selection: Selection, names: list[str]) -> dict[str, str]:
    return dict(zip(names, shortened_apart(names, NAME_WIDTH, selection._columns), strict=True))


def _lines(box: _Box, names: list[str], short: dict[str, str]) -> list[str]:
    lines = [short[name] for name in _listed(names)]
    if rest := len(names) - len(lines):
        lines.append(f"and {counted(rest, 'more candidate' if box.computed else 'more column')}")
    return lines


def _look(box: _Box) -> dict[str, str]:
    if box.end == _USED:
        return {"color": colours.KEPT}
    if box.end:
        return {"fontcolor": colours.MUTED}
    if box.computed:
        return {"color": colours.COMPUTED, "fillcolor": colours.COMPUTED_PALE}
    return {"color": colours.KEPT, "fillcolor": colours.KEPT_PALE}


def _ending(stage: str | None, count: int) -> dict[str, str]:
    if stage is None:
        look = {"color": colours.KEPT, "fillcolor": colours.KEPT, "fontcolor": "white"}
        return look | {"label": f"{count:,} kept", "height": "0.5", "width": "1.2"}
    if stage == _USED:
        look = {"color": colours.KEPT_PALE, "fillcolor": colours.KEPT_PALE}
        return look | {"label": label(f"{count:,} used only in", "kept features")}
    text = label(f"{count:,} dropped at", stage_name(stage))
    return {"label": text, "color": colours.PALE, "fillcolor": colours.PALE}
