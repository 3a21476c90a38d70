import io
from itertools import permutations

import matplotlib
import numpy as np
import polars as pl
import pytest
import runs
from matplotlib.backends.backend_pdf import PdfPages
from scipy.cluster import hierarchy
from selections import selection_of
from sklearn.decomposition import PCA
from tables import kept, noise, planted, select

import featsift
from featsift import FeatsiftError, plot
from featsift.report.plot import fonts

LONG = "the customer's lifetime {} measured over the trailing twelve months"
PATH = pl.DataFrame(
    [
        ("a", 1.0, 0.0, 0.0),
        ("_$b$", 1.0, -1.0, 0.5),
        ("a", 0.1, 2.0, 0.5),
        ("_$b$", 0.1, -3.0, 1.0),
    ],
    ["feature", "alpha", "coefficient", "frequency"],
    orient="row",
)
COMPARED = pl.DataFrame(
    [
        ("bad", 1.0, -5.0, -6.0, -4.0, "hurt"),
        ("good", 2.5, 2.0, 1.0, 3.0, "helped"),
        ("unsure", 3.0, 0.0, -np.inf, np.inf, "no measurable difference"),
    ],
    ["method", "size", "difference", "low", "high", "outcome"],
    orient="row",
).with_columns(metric=pl.lit("neg_mean_absolute_error"))
DRIFT = pl.DataFrame(
    [
        ("a", False, "none", 0.05, 0.0),
        ("day", False, "none", None, 0.0),
        ("b", True, "units", 0.9, 0.0),
        ("c", True, "missing", 0.01, 0.5),
    ],
    ["column", "drifted", "code", "distance", "missing"],
    orient="row",
).with_columns(missing_fitted=0.0)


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


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def components_of(table):
    driver = featsift.build_driver(component_count=2)
    return driver.execute(["checked_data", "pca_components"], inputs={"data": table, "target": "y"})


def discover():
    inputs = {"data": planted(80, 4), "target": "y"}
    return featsift.build_driver().execute(["discoveries"], inputs=inputs)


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
        np.testing.assert_allclose(figure.axes[0].lines[0].get_xydata(), np.abs(points))
        assert dashed(figure) == cut


def test_each_curve_names_the_metric_of_its_own_stage(run):
    assert plot.forward_curve(run).axes[0].get_ylabel() == "adjusted R² (higher is better)"
    assert plot.rfecv_curve(run).axes[0].get_ylabel() == "MAE (lower is better)"
    unnamed = plot.rfecv_curve(run["rfecv_curve"].drop("metric"))
    assert unnamed.axes[0].get_ylabel() == "score (higher is better)"
    assert "an error is negated" in unnamed.note


def test_the_frontier_has_every_size_its_entering_feature_and_a_positive_error(run):
    selection = run["selection"]
    frame, axes = selection.frontier, (figure := plot.frontier(selection)).axes[0]
    assert axes.get_xlabel() == "RMSE (lower is better)"
    np.testing.assert_allclose(axes.lines[0].get_xdata(), -frame["score"])
    assert [int(text.get_text()) for text in axes.get_yticklabels(minor=True)] == [*frame["size"]]
    for size, features in frame["size", "features"].iter_rows():
        assert set(rows(figure)[:size]) == set(features)
    assert axes.lines[-1].get_ydata()[0] + 1 == len(selection.features)
    assert dashed(plot.frontier(run, max_names=0)) == len(selection.features)


def test_a_frontier_that_is_not_nested_counts_what_else_enters():
    frame = pl.DataFrame({"size": [1, 2, 3], "features": [["a"], ["b", "c"], ["b", "c", "a"]]})
    frame = frame.with_columns(
        score=pl.col("size") / 4, spread=None, cost=1, measured=pl.col("size") != 2
    )
    figure = plot.frontier(frame.with_columns(metric=pl.lit("r2")))
    assert rows(figure) == ["a", "b (+1)", "a"]
    assert legend(figure) == ["interpolated"]
    assert not plot.frontier(runs.evaluation()).axes[0].has_data()


def test_a_lasso_path_names_the_first_columns_to_enter_and_marks_the_fit():
    chosen = ranking(["a"]).with_columns(alpha=0.3)
    figure = plot.lasso_path({"lasso_path": PATH, "lasso_coefficients": chosen}, top=1)
    assert legend(figure) == ["_$b$", "1 other", "chosen α = 0.3"]
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[0.1, -3], [1, -1]]
    assert "_$b$" in runs.svg_texts(figure._repr_svg_())


def test_a_lasso_path_of_many_classes_follows_each_columns_largest_class():
    weak = PATH.with_columns(pl.col("coefficient") / 2, pl.lit("x").alias("class"))
    path = pl.concat([weak, PATH.with_columns(pl.lit("y").alias("class"))])
    assert legend(plot.lasso_path(path)) == ["_$b$ (class y)", "a (class y)"]


def test_a_stability_path_says_which_columns_are_stable():
    scores = ranking(["_$b$", "a"]).with_columns(kept=pl.col("rank") == 1)
    figure = plot.stability_path({"stability_path": PATH, "stability_scores": scores})
    assert legend(figure) == ["_$b$ (stable)", "a"]
    assert figure.axes[0].lines[1].get_xydata().tolist() == [[0.1, 0.5], [1, 0]]


def test_loadings_are_scikit_learns_eigenvectors_times_the_roots_of_their_eigenvalues():
    table = noise(60, 4).with_columns(x1=pl.col("x1") * 50 + pl.col("x0") * 40)
    figure = plot.loadings(components_of(table))
    X = table[rows(figure)].to_numpy()
    pca = PCA(2).fit((X - X.mean(axis=0)) / X.std(axis=0, ddof=1))
    expected = pca.components_.T * np.sqrt(pca.explained_variance_)
    np.testing.assert_allclose(figure.axes[0].images[0].get_array(), expected, atol=1e-5)


def test_a_comparison_has_each_interval_with_an_errors_natural_sign():
    figure = plot.comparison(COMPARED)
    assert rows(figure) == ["good (2.5)", "unsure (3)", "bad (1)"]
    drawn = [line.tolist() for each in figure.axes[0].collections for line in each.get_segments()]
    assert [[-1, 0], [-3, 0]] in drawn
    assert [[6, 2], [4, 2]] in drawn
    assert figure.axes[0].get_xlabel() == "difference in MAE (lower is better)"


def test_drift_puts_the_columns_that_drifted_first_and_says_what_changed():
    figure = plot.drift(DRIFT)
    assert bars(figure) == {
        "drifted": {"b (units)": 0.9, "c (more missing)": 0.01},
        "no drift found": {"a": 0.05, "day": 0},
    }
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[0.5, 1]]


@pytest.mark.slow
@pytest.mark.parametrize("name", plot.__all__)
def test_every_plot_has_a_form_without_its_caption(run, name):
    given = {
        "comparison": lambda: COMPARED,
        "discoveries": discover,
        "drift": lambda: DRIFT,
        "held_out": runs.evaluation,
        "lasso_path": lambda: PATH,
        "loadings": lambda: components_of(noise(30, 3)),
        "stability_path": lambda: PATH,
    }.get(name, lambda: run)()
    whole, bare = getattr(plot, name)(given), getattr(plot, name)(given, caption=False)
    assert whole.title in runs.svg_texts(whole._repr_svg_())
    assert bare.axes[0].has_data()
    assert not bare.texts
    assert bare.get_figheight() < whole.get_figheight()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "truetype", "type_3"),
    [
        ("pdf", b"/FontFile2", b"/Type3"),
        ("eps", b"/FontType 42", b"/FontType 3 "),
    ],
)
def test_a_file_for_print_embeds_truetype_whatever_the_callers_settings(
    tmp_path, ending, truetype, type_3
):
    callers = {"pdf.fonttype": 3, "ps.fonttype": 3, "pdf.use14corefonts": True}
    with matplotlib.rc_context(callers):
        plot.lasso_path(PATH).savefig(path := tmp_path / f"plot.{ending}")
        assert {name: matplotlib.rcParams[name] for name in callers} == callers
    assert truetype in path.read_bytes()
    assert type_3 not in path.read_bytes()


@pytest.mark.slow
def test_a_page_of_pdfpages_is_encoded_for_the_fonts_that_the_file_will_get():
    with matplotlib.rc_context({"pdf.compression": 0}), PdfPages(file := io.BytesIO()) as pages:
        pages.savefig(plot.importance(ranking(["abc"])))
    assert b"/Type3" in file.getvalue()
    assert b"(\0a" not in file.getvalue().partition(b"endstream")[0]  # as TrueType would have it


def test_the_concrete_sets_formulas_can_be_told_apart():
    parts = ["Cement (component 1)", "Water  (component 4)", "Blast Furnace Slag (component 2)"]
    columns = [f"{part}(kg in a m^3 mixture)" for part in parts]
    labels = rows(plot.importance(ranking([f"{a}/{b}" for a, b in permutations(columns, 2)])))
    for label, pair in zip(labels, permutations(parts, 2), strict=True):
        assert [line.strip("/").split()[0] for line in label.split("\n")] == [
            part.split()[0] for part in pair
        ]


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
    }  # elimination dropped nothing


def test_a_candidate_that_lost_to_its_inputs_goes_at_feature_generation():
    table = planted(150, 3).with_columns(y=pl.col("x0") / pl.col("x1"))
    names = rows(plot.stage_counts(select(table)))
    assert names[names.index("feature generation") - 1].startswith("+")
    assert "correlation pruning" not in names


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
def test_a_font_installed_after_matplotlib_made_its_list_is_found(monkeypatch):
    saved = fonts.font_manager.fontManager
    monkeypatch.setattr(saved, "ttflist", [f for f in saved.ttflist if f.name == fonts.OWN])
    family = fonts._family_with.__wrapped__("価")
    assert family in {font.name for font in saved.ttflist} - {fonts.OWN}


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
        (lambda: plot.frontier([]), "Pass a selection"),
        (lambda: plot.frontier({}), r"driver.execute\(\['selection'"),
        (lambda: plot.frontier(runs.evaluation(), max_names=-1), "max_names cannot be -1"),
        (lambda: plot.comparison(DRIFT), "Pass the result of compare"),
        (lambda: plot.drift(COMPARED), "Pass the result of Selection.drift"),
        (lambda: plot.lasso_path(ranking(["a"])), "lasso_path"),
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
