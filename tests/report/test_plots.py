import io

import numpy as np
import polars as pl
import pytest
import runs
from scipy.cluster import hierarchy
from selections import selection_of
from tables import kept, noise, planted, select

import featsift
from featsift import FeatsiftError, plot
from featsift.report.plot import fonts

LONG = "the customer's lifetime {} measured over the trailing twelve months"


@pytest.fixture(scope="module")
def run():
    return runs.diabetes()


def rows(figure):
    return [label.get_text() for label in figure.axes[0].get_yticklabels()]


def bold(figure):
    return {t.get_text() for t in figure.axes[0].get_yticklabels() if t.get_weight() == "bold"}


def bars(figure):
    """For each label of the legend, the length of each row's bar."""
    return {
        group.get_label(): {rows(figure)[round(b.get_center()[1])]: b.get_width() for b in group}
        for group in figure.axes[0].containers
    }


def dashed(figure):
    (line,) = (line for line in figure.axes[0].lines if line.get_linestyle() == "--")
    return line.get_xdata()[0]


def ranking(names):
    count = len(names)
    return pl.DataFrame(
        {"feature": names, "score": np.linspace(1, 0, count), "rank": range(1, count + 1)}
    )


def test_importance_draws_each_score_and_sets_the_base_features_apart(run):
    drawn = bars(plot.importance(run))
    assert set(drawn["base features"]) == set(run["base_features"])
    scores = dict(run["importance_ranking"]["feature", "score"].drop_nulls().iter_rows())
    assert drawn["base features"] | drawn["below the cut"] == pytest.approx(scores)


def test_stability_draws_the_frequencies_and_their_threshold(run):
    scores, figure = run["stability_scores"], plot.stability(run)
    assert bars(figure)["stable"] == dict(scores.filter("kept")["feature", "score"].iter_rows())
    assert dashed(figure) == scores["threshold"][0]


def test_each_curve_has_its_scores_and_its_cut(run):
    for name, cut in (("forward_curve", 6), ("rfecv_curve", len(kept(run["rfecv_support"])))):
        figure = getattr(plot, name)(run)
        points = run[name].filter(pl.col("size") > 0).sort("size")["size", "score"].to_numpy()
        np.testing.assert_allclose(figure.axes[0].lines[0].get_xydata(), points)
        assert dashed(figure) == cut


def test_the_heat_map_is_numpys_pearson_in_the_order_of_its_labels():
    table = noise(40, 5)
    driver = featsift.build_driver()
    figure = plot.correlations(
        driver.execute(["checked_data"], inputs={"data": table, "target": "y"})
    )
    expected = np.corrcoef(table[rows(figure)].to_numpy().T)
    np.testing.assert_allclose(figure.axes[0].images[0].get_array(), expected, atol=1e-6)


@pytest.mark.parametrize("tree", ["given", "made again"])
def test_the_dendrogram_has_the_runs_tree_cut_and_representatives(run, tree):
    figure = plot.dendrogram({k: run[k] for k in run if tree == "given" or k != "feature_tree"})
    clusters = dict(run["feature_clusters"]["feature", "cluster"].iter_rows())
    heights = [line[1, 0] for line in figure.axes[0].collections[0].get_segments()]
    assert sorted(heights) == pytest.approx(run["feature_tree"][:, 2])
    assert rows(figure) == [list(clusters)[n] for n in hierarchy.leaves_list(run["feature_tree"])]
    assert dashed(figure) == 0.4
    assert bold(figure) == set(kept(run["cluster_representatives"]))


def test_a_dendrogram_folds_its_closest_leaves_and_counts_them(run):
    leaves = rows(plot.dendrogram(run, top=4))
    folded = sum(int(leaf.partition("(+")[2].rstrip(")") or 0) for leaf in leaves)
    assert (len(leaves), 4 + folded) == (4, run["feature_clusters"].height)


def test_stage_counts_follow_the_artifacts(run):
    figure = plot.stage_counts(run["selection"])
    assert dict(
        zip(rows(figure), (int(t.get_text()) for t in figure.axes[0].texts), strict=True)
    ) == {
        "columns": 11,
        "input check": 10,
        "base ranking": 6,
        "+ pair features": 36,
        "correlation pruning": len(kept(run["correlation_pruned_set"])),
        "clustering": len(kept(run["cluster_representatives"])),
        "elimination": len(run["selection"].features),
    }


def test_held_out_errors_are_positive_and_say_which_way_is_better():
    axes = plot.held_out(runs.evaluation()).axes[0]
    assert [text.xy for text in axes.texts] == [(2, 0), (4, 1), (9, 2)]
    assert "lower is better" in axes.get_xlabel()


def test_agreement_has_each_methods_rank_and_the_columns_that_a_selection_uses():
    frame = pl.DataFrame({"a": [1.0], "b": [1.0], "c": [1.0]})
    methods = {"one": ranking(["b", "a", "c"]), "two": ranking(["b", "c", "a"])}
    figure = plot.agreement(methods | {"selection": selection_of(frame, ("a", "/", "b"))})
    cells = [text.get_text() for text in figure.axes[0].texts]
    assert (rows(figure), cells) == (["b", "a", "c"], [*"11●", *"23●", *"32", ""])


def test_agreement_takes_the_result_of_compare():
    figure = plot.agreement(pl.DataFrame({"method": ["m", "n"], "features": [["a", "b"], ["b"]]}))
    assert [text.get_text() for text in figure.axes[0].texts] == ["●", "●", "●", ""]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["importance", "stability", "correlations", "agreement"])
def test_five_thousand_long_names_stay_apart_and_inside_the_figure(name):
    names = [LONG.format(f"no. {n}") for n in range(5000)]
    if name == "correlations":
        table = noise(12, 5000).rename({f"x{n}": long for n, long in enumerate(names)})
        given = featsift.build_driver().execute(
            ["checked_data"], inputs={"data": table, "target": "y"}
        )
    else:
        given = {"stability_scores": ranking(names), "other": ranking(names[::-1])}
    figure = getattr(plot, name)(given)
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert len(set(rows(figure))) == len(boxes) >= 20
    assert all(box.x0 >= 0 and box.count_overlaps(boxes) == 1 for box in boxes)
    assert figure.axes[0].get_position().width > 0.4
    assert "of 5,000" in figure.note


@pytest.mark.filterwarnings(
    "error", "ignore::pyparsing.PyparsingDeprecationWarning"
)  # matplotlib's
def test_hostile_names_stay_text_in_svg():
    assert set(runs.HOSTILE) <= set(
        runs.svg_texts(plot.importance(ranking(runs.HOSTILE))._repr_svg_())
    )


def test_a_png_says_once_that_no_font_has_its_characters(monkeypatch):
    monkeypatch.setattr(fonts, "_family_with", lambda character: None)
    with pytest.warns(
        UserWarning, match="no installed font has '価格'. Save the plot as SVG"
    ) as said:
        plot.importance(ranking(["価格"])).savefig(io.BytesIO(), format="png")
    assert len(said) == 1


@pytest.mark.slow  # needs the font that .ci/browser installs
@pytest.mark.filterwarnings("error")
def test_japanese_names_are_drawn_in_a_png_and_not_as_boxes():
    pictures = [io.BytesIO(), io.BytesIO()]
    for name, picture in zip(["価格", "面積"], pictures, strict=True):
        plot.importance(ranking([name])).savefig(picture, format="png")
    assert pictures[0].getvalue() != pictures[1].getvalue()


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda: plot.dendrogram({}), r"driver.execute\(\['feature_clusters'"),
        (lambda: plot.held_out({}), "Pass the result of evaluate"),
        (lambda: plot.agreement({"one": ranking(["a"])}), "two or more methods"),
        (lambda: plot.importance(ranking(["a"]), top=0), "top cannot be 0"),
        (lambda: plot.forward_curve(ranking(["a"])), "forward_curve"),
        (lambda: plot.correlations(ranking(["a"])), "Pass checked_data"),
    ],
)
def test_a_plot_given_the_wrong_thing_says_what_to_pass(draw, words):
    with pytest.raises(FeatsiftError, match=words):
        draw()


def test_components_take_over_from_their_columns_with_no_empty_stage_between():
    settings = {"preset": "staged", "reduction": "pca", "reduce_above": 5, "component_count": 2}
    selection = select(planted(60, 8), **settings)
    figure = plot.stage_counts(selection)
    counts = dict(zip(rows(figure), (t.get_text() for t in figure.axes[0].texts), strict=True))
    assert (counts["+ new features"], counts["components"]) == ("10", "2")
    assert "and 5 more columns" in featsift.lineage(selection).source
