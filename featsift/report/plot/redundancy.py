"""Which features repeat one another: their correlations, and their clusters."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample
from featsift.features.feature import Feature, from_frame
from featsift.messages.text import counted, width
from featsift.report import colours
from featsift.report.plot import canvas, given, scales
from featsift.report.plot.heat_map import draw_heat_map
from featsift.report.plot.rankings import leading_ranking
from featsift.schemas import Clusters, Definitions, Verdicts
from featsift.selectors import clusters
from featsift.stats.correlation import correlation_matrix

MOST_ROWS = 20_000
_LONGEST_UPRIGHT = 12  # letters of a name that is written below its column too
_NUMBER_WIDTH = 0.24  # inches


def correlations(
    artifacts: given.Artifacts | CheckedData, *, top: int = 24, caption: bool = True
) -> Figure:
    """A heat map of Pearson correlations, with features that are alike side by side.

    Parameters
    ----------
    artifacts : dict or CheckedData
        `checked_data`, or the result of `driver.execute` that holds it. A `selection`, a Ranking,
        or `correlation_pruned_set` with `feature_definitions` there says which features lead.
    top : int, default 24
        How many features to show.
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
    >>> artifacts = featsift.build_driver().execute(["checked_data"], inputs=inputs)
    >>> featsift.plot.correlations(artifacts, top=4).axes[0].images[0].get_array().shape
    (4, 4)
    """
    found, title = given.having(artifacts, "checked_data"), "Correlations"
    data = given.instance(found["checked_data"], CheckedData, "checked_data")
    known = _features(found)
    text = {name for name, kind in data.types.items() if kind == "text"}
    names, kept = _foremost(found)
    names = [name for name in names if name in known and name not in text]
    shown = names[: given.at_least_one(top)]
    if len(shown) < 2:
        return canvas.nothing(title, "There are fewer than two features of numbers.")
    matrix = correlation_matrix(_values(data, [known[name] for name in shown]))
    distances = squareform(1 - np.abs(matrix), checks=False)
    order = hierarchy.leaves_list(hierarchy.average(distances))
    shown = [shown[position] for position in order]
    which = f"the leading {len(shown):,} of " * (len(shown) < len(names))
    note = f"Pearson correlation between {which}{counted(len(names), 'feature')}."
    note += " Those named in bold blue were kept." * (not kept.isdisjoint(shown))
    labels = canvas.fit_names(shown, columns=given.list_columns(found))
    figure, axes = canvas.start_rows(title, note, labels)
    room = _name_columns(figure, axes, labels)
    draw_heat_map(figure, axes, matrix[np.ix_(order, order)], room)
    _embolden(axes, [name in kept for name in shown])
    return figure.finish(caption)


def dendrogram(artifacts: given.Artifacts, *, top: int = 30, caption: bool = True) -> Figure:
    """The tree behind `feature_clusters`, with its cut and each cluster's representative.

    Parameters
    ----------
    artifacts : dict
        The result of `driver.execute` with `feature_clusters`, `cluster_representatives`,
        `feature_definitions` and `checked_data`.
    top : int, default 30
        The most leaves to draw. Past that, the closest features share one.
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
    >>> driver = featsift.build_driver(preset="classic", operators="")
    >>> needed = ["feature_clusters", "cluster_representatives", "feature_definitions"]
    >>> base = {"base_features": ["bmi", "s1", "s2"]}
    >>> artifacts = driver.execute([*needed, "checked_data"], inputs=inputs, overrides=base)
    >>> featsift.plot.dendrogram(artifacts).axes[0].get_xlabel()
    'Ward distance'
    """
    needed = ("feature_clusters", "cluster_representatives", "feature_definitions", "checked_data")
    found, title = given.having(artifacts, *needed), "Clusters"
    frame = given.frame(found, "feature_clusters", Clusters)
    if frame.height < 2:
        return canvas.nothing(title, "Fewer than two features reached clustering.")
    names, labels = frame["feature"].to_list(), frame["cluster"].to_numpy()
    cut = float(frame["cut"][0] or 0) if "cut" in frame.columns else 0.0
    leaders = set(result_frames.survivors(given.frame(found, "cluster_representatives", Verdicts)))
    tree = found["feature_tree"] if "feature_tree" in found else _tree(found, names, labels, cut)
    leaves, links = _outline(tree, max(2, given.at_least_one(top)))
    faces = [
        next((names[m] for m in each if names[m] in leaders), names[each[0]]) for each in leaves
    ]
    more = [f" (+{len(each) - 1:,})" * (len(each) > 1) for each in leaves]
    if cut:
        note = f"{len(names):,} features in {counted(len(set(labels)), 'cluster')}. "
        note += "Each cluster's representative is named in bold blue."
    else:
        note = f"The tree was not cut, so all {len(names):,} features went on."
    note += " (+n) counts the others folded into a leaf." * (len(leaves) < len(names))
    rows = canvas.fit_names(faces, more, given.list_columns(found))
    figure, axes = canvas.start_rows(title, note, rows)
    _embolden(axes, [bool(cut) and face in leaders for face in faces])
    inside = [labels[each[0]] if len(set(labels[each])) == 1 else None for each, _ in links]
    families = [label for label in dict.fromkeys(inside) if label is not None]
    hues = {
        label: colours.CLUSTERS[at % len(colours.CLUSTERS)] for at, label in enumerate(families)
    }
    shades = [hues.get(label, colours.MUTED) for label in inside]
    axes.add_collection(LineCollection([line for _, line in links], colors=shades, linewidths=1.2))
    if cut:
        axes.axvline(cut, color=colours.CUT, linestyle="--", label=f"cut at {cut:g}")
    axes.set(xlim=(0, 1.05 * max(tree[-1, 2], cut, 0.01)), xlabel="Ward distance")
    scales.plain_numbers(axes.xaxis)
    canvas.legend(figure)
    return figure.finish(caption)


def _name_columns(figure: canvas.Plot, axes: Axes, labels: list[str]) -> float:
    """Columns are numbered to match the rows if names are long. Returns the plot's width."""
    room = canvas.measure_room(figure, labels)
    if (longest := max(map(width, labels))) <= _LONGEST_UPRIGHT:
        canvas.name_ticks(figure, axes.xaxis, labels, rotation=90)
        figure.set_figheight(figure.get_figheight() + canvas.LETTER * longest)
        return room
    room -= _NUMBER_WIDTH
    numbers = range(1, len(labels) + 1)
    stride = math.ceil(_NUMBER_WIDTH * len(labels) / room)
    axes.set_xticks(range(0, len(labels), stride), list(map(str, numbers[::stride])))
    canvas.number_rows(axes, numbers)
    return room


def _features(found: given.Artifacts) -> dict[str, Feature]:
    defined = list(found["selection"]._candidates) if "selection" in found else []
    if "feature_definitions" in found:
        defined = from_frame(given.frame(found, "feature_definitions", Definitions))
    raw = [Feature.raw(name) for name in found["checked_data"].names]
    return {feature.name: feature for feature in (*raw, *defined)}


def _foremost(found: given.Artifacts) -> tuple[list[str], set[str]]:
    """The features from most to least worth showing, and those that were kept."""
    kept, names = [], []
    if "correlation_pruned_set" in found:
        pruned = given.frame(found, "correlation_pruned_set", Verdicts)
        kept = result_frames.survivors(pruned)
        pairs = pruned.filter(code="correlated").select("related", "feature").iter_rows()
        names = [*(name for pair in pairs for name in pair), *kept]
    if "selection" in found:
        kept = found["selection"].features
        names = [*kept, *names]
    if leading := leading_ranking(found):
        names += list(found[leading]["feature"])
    return list(dict.fromkeys([*names, *found["checked_data"].names])), set(kept)


def _values(data: CheckedData, features: list[Feature]) -> CheckedData:
    inputs = data.only(name for feature in features for name in feature.inputs)
    return subsample(inputs, MOST_ROWS).as_features(features)


def _tree(found: given.Artifacts, names: list[str], labels: np.ndarray, cut: float) -> np.ndarray:
    """The tree made again. Presets have two distances; the clusters tell which was used."""
    known = _features(found)
    found["checked_data"].usable(name for name in names if name not in known)  # refuses strangers
    values = _values(found["checked_data"], [known[name] for name in names])
    trees = [clusters.tree(values, by_profile=choice) for choice in (False, True)]

    def mismatch(tree: np.ndarray) -> int:
        again = hierarchy.fcluster(tree, cut, criterion="distance")
        return 2 * len(set(zip(again, labels, strict=True))) - len(set(again)) - len(set(labels))

    return min(trees, key=mismatch) if cut else trees[0]


def _outline(
    tree: np.ndarray, most: int
) -> tuple[list[list[int]], list[tuple[list[int], list[tuple[float, float]]]]]:
    """The top of the tree: the members of each leaf, and the members and line of each link."""
    leaves, links = [], []
    first_open = 2 * len(tree) + 2 - most  # nodes are numbered in the order that they merged

    def visit(node: hierarchy.ClusterNode) -> tuple[float, float]:
        if node.is_leaf() or node.id < first_open:
            leaves.append(sorted(node.pre_order()))
            return 0.0, len(leaves) - 1.0
        left, right = visit(node.left), visit(node.right)
        links.append((node.pre_order(), [left, (node.dist, left[1]), (node.dist, right[1]), right]))
        return node.dist, (left[1] + right[1]) / 2

    visit(hierarchy.to_tree(tree))
    return leaves, links


def _embolden(axes: Axes, marked: list[bool]) -> None:
    for text, bold in zip(axes.get_yticklabels(), marked, strict=True):
        if bold:
            text.set(weight="bold", color=colours.KEPT)
