"""What the report says of each feature, against planted effects; and its code, run as copied."""

import datetime as dt
import html
import re
import shlex
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import runs
from scipy import stats
from tables import get, linear, noise, planted

import featsift
from featsift.cli import main
from featsift.features.feature import Feature
from featsift.models.encoders.target_mean import TargetMean
from featsift.report import gallery, sentences
from featsift.report.certainty import describe_certainty
from featsift.report.features import explain_features, list_sizes
from featsift.report.page import page
from featsift.report.redaction import Redaction
from featsift.report.relations import relate
from featsift.stats import binned_means, trends

X, NOISE, ROW = pl.col("x0"), pl.col("y") / 3, pl.int_range(pl.len())
RAW, NOTHING_HIDDEN = Feature.raw("x0"), Redaction()


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr(gallery, "pictures", lambda *_: [])


def relation(table, feature=RAW, redaction=NOTHING_HIDDEN, **settings):
    (found,) = relate(get(table, "checked_data", **settings), [feature], redaction)
    return found


def describe(table, feature=RAW, **settings):
    return sentences.describe(relation(table, feature, **settings))


def calendar(part):
    return Feature(f"{part}(x0)", "calendar", ("x0",), {"part": part, "zone": None})


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (X + NOISE, "The mean of `y` rises as `x0` rises, from −"),
        ((X > 1) * -2 + NOISE, "The mean of `y` falls as `x0` rises"),
        (X**2 + NOISE, "The mean of `y` falls and then rises as `x0` rises"),
        (-(X**2) + NOISE, "The mean of `y` rises and then falls as `x0` rises"),
        ((4 * X).sin() + NOISE, "The mean of `y` goes both up and down with `x0`"),
        ((X - 0.5) ** 2 + 6 * NOISE, "The mean of `y` falls and then rises"),
        (1000 + X / 100, "The mean of `y` rises as `x0` rises, from 999.98"),
        (X * pl.col("x1"), "Taken alone, `x0` makes no clear difference"),
        (
            pl.when(X + 3 * NOISE > 1.5).then(pl.lit("ill")).otherwise(pl.lit("well")),
            "The share of `y` = `ill` rises as `x0` rises, from ",
        ),
        (
            pl.when(X + pl.col("x1") < -1).then(pl.lit("c")).otherwise((NOISE > 0).cast(pl.String)),
            "The share of `y` = `c` falls",
        ),
    ],
)
def test_the_direction_is_the_planted_one(target, words):
    assert describe(noise(1000, 2).with_columns(y=target)).startswith(words)


def test_a_category_is_told_by_its_extreme_levels_and_a_rare_one_is_not_named():
    level = pl.when(ROW < 2).then(pl.lit("secret")).otherwise(pl.format("L{}", ROW % 3))
    table = noise(300, 2).with_columns(x0=level, y=(ROW + 1) % 3 + 0.5 + NOISE / 1000)
    assert describe(table).endswith(
        "3 commonest levels it is lowest (0.5) for `L2`, and highest (2.5) for `L1`."
    )
    assert relation(table).axis.labels == ["L0", "L1", "L2"]


@pytest.mark.parametrize(
    ("feature", "is_high", "words"),
    [
        (
            calendar("weekday"),
            X.dt.weekday() > 5,
            "is 1 where the weekday of `x0` is Monday to Friday, and 4 "
            "where it is Saturday or Sunday",
        ),
        (
            calendar("weekend"),
            X.dt.weekday() > 5,
            "is 1 where the weekday of `x0` is Monday to Friday, and 4 "
            "where it is Saturday or Sunday",
        ),
        (
            calendar("month"),
            X.dt.month().is_in([12, 1, 2]),
            "is 1 where the month of `x0` is March to November, and 4 "
            "where it is December to February",
        ),
        (
            calendar("time_of_day"),
            X.dt.hour().is_between(9, 16),
            "is 4 where the time of day of `x0` is 09:00 to 16:59, and 1 "
            "where it is 17:00 to 08:59",
        ),
        (
            RAW,
            dt.datetime(2023, 7, 2, 12) <= X,
            "is 1 where `x0` is up to 2 Jul 2023, and 4 where it is 2 Jul 2023 or later",
        ),
    ],
)
def test_a_step_is_told_as_a_step(feature, is_high, words):
    assert describe(hourly(1 + 3 * is_high), feature) == f"The mean of `y` {words}."


def hourly(target):
    hours = pl.datetime_range(dt.date(2023, 1, 1), dt.datetime(2023, 12, 31, 23), "1h", eager=True)
    return noise(len(hours), 2).with_columns(x0=hours).with_columns(y=target + NOISE / 1000)


def test_a_cycle_is_told_by_its_peaks_and_never_rises():
    rush = sum((-(((X.dt.hour() - hour) / 2) ** 2)).exp() * hour for hour in (8, 17))
    assert "It peaks at 08:00 (8) and at 17:00 (17), and" in describe(
        hourly(rush), calendar("hour")
    )
    assert describe(hourly(X.dt.weekday()), calendar("weekday")).endswith(
        "varies with the weekday of `x0`. It is lowest (1) on Monday, and highest (7) on Sunday."
    )


def test_a_step_within_a_bin_lies_between_the_two_runs():
    words = describe(noise(2000, 2).with_columns(y=3 * (X > 0.1) + NOISE))
    low, end, high, start = map(float, re.findall(r"(?<= )-?[\d.]*\d", words.replace("−", "-")))
    assert (low, high) == pytest.approx((0, 3), abs=0.05)
    assert -0.1 < end <= 0.1 <= start < 0.35


def test_a_noisy_line_is_not_taken_for_a_step():
    def is_step(seed):
        rng, ones = np.random.default_rng(seed), np.ones(300)
        bins = binned_means.cut(x := rng.normal(size=300), False)
        rows = binned_means.Rows(ones, np.arange(300))
        means = binned_means.average(bins.codes, rng.normal(x, 2), ones, rows)
        return trends.find_plateau(means, bins.lows == bins.highs, False) is not None

    assert sum(map(is_step, range(100))) <= 2


def test_a_bin_within_one_period_of_time_still_has_an_interval():
    found = relation(noise(1000, 2).with_columns(x0=ROW, t=ROW), time="t")
    assert found.means.standard_errors == pytest.approx([0.1] * 10, rel=0.3)


def crossed():
    level = pl.when(ROW < 3).then(pl.lit("secret")).otherwise(pl.format("L{}", ROW % 3))
    table = noise(900, 2).with_columns(x0=ROW % 7, x1=level)
    axes = [
        {"name": "x0", "inputs": [0], "kind": "column", "parameters": {}, "knots": [0, 6]},
        {"name": "x1", "inputs": [1], "levels": ["L1"]},
    ]
    values = [[0, 0], [12, 0], [0, 0]]
    feature = Feature("table", "table", ("x0", "x1"), {"axes": axes, "values": values})
    return table.with_columns(y=X * (pl.col("x1") == "L1") + NOISE), feature


def test_a_tables_grid_has_the_mean_of_each_combination_of_its_two_columns():
    table, feature = crossed()
    found = relation(table, feature)
    means = {(x, level): y for x, level, y in table.group_by("x0", "x1").mean().rows()}
    cells = [(int(found.down.labels[a]), found.across.labels[b]) for a, b in found.cells]
    assert cells == [(x, f"L{level}") for x in range(7) for level in range(3)]
    assert found.means.values == pytest.approx([means[cell] for cell in cells])
    assert found.shape.values == pytest.approx([2 * x * (level == "L1") for x, level in cells])
    assert sentences.describe(found).endswith("where `x0` is 6 and `x1` is `L1`.")


def test_a_grid_only_numbers_the_levels_of_a_hidden_column():
    found = relation(*crossed(), Redaction({"x1": 4}))
    assert found.across.labels == ["#1", "#2", "#3"]
    assert "L1" not in sentences.describe(found)


def test_a_mean_by_level_is_shown_by_those_levels_unless_they_are_hidden():
    table, _ = crossed()
    data = get(table, "checked_data")
    mean = TargetMean("mean", ("x1",), None, False, 0, 0).fit(data)
    assert relation(table, mean).axis.labels == ["L0", "L1", "L2"]
    assert relation(table, mean, Redaction({"x1": 4})).axis.subject == f"`{mean.name}`"


def test_missing_values_get_a_mean_of_their_own():
    table = noise(300, 2).with_columns(
        x0=pl.when(ROW >= 30).then(X), y=pl.when(ROW >= 30).then(X).otherwise(7)
    )
    assert "It is 7 where `x0` is missing, and" in describe(table)
    flag = describe(table.with_columns(x0=X * 0 + 1))
    assert flag.startswith("The mean of `y` is 7 where `x0` is missing")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_feature_that_is_nearly_always_zero_has_a_direction(sign):
    table = noise(3000, 2).with_columns(x0=sign * (X - 1.8).clip(0))
    assert "rises as `x0` rises" in describe(table.with_columns(y=5 * X + NOISE))


def test_chance_differences_between_groups_are_no_pattern():
    def finds_pattern(seed):
        table = noise(30, 2, seed).with_row_index("g")[np.arange(300) % 30]
        return "no clear difference" not in describe(table, groups="g")

    assert sum(map(finds_pattern, range(8))) <= 1


def test_a_linear_models_plot_and_shape_are_of_the_same_class():
    table = noise(300, 2).with_columns(y=X + 3 * NOISE > -0.8)
    (row, *_) = explain_features(
        runs.artifacts_of(table, model="linear", operators=""), None, Redaction()
    )
    assert row.direction.startswith("The share of `y` = `True` rises")
    assert row.plots[1].title == "what it adds to the log-odds of `True`"
    assert row.plots[1].points[-1].place > row.plots[1].points[0].place


def test_survival_is_shown_as_a_rate_of_events_whatever_the_censoring():
    rng = np.random.default_rng(0)
    flag = np.arange(6000) % 2
    life, end = rng.exponential(1 / (1 + flag)), rng.exponential(1 + 5 * flag)
    table = pl.DataFrame({"x0": flag, "y": np.minimum(life, end), "died": life < end})
    found = relation(table, task="survival", event="died")
    assert found.means.values == pytest.approx([1, 2], rel=0.07)


def test_the_bins_means_are_weighted_and_their_errors_and_test_are_scipys():
    rng = np.random.default_rng(0)
    x, y, ones = rng.normal(size=2000), rng.normal(size=2000), np.ones(2000)
    codes, units = binned_means.cut(x, False).codes, np.arange(2000)
    parts = [y[codes == code] for code in range(10)]
    assert [len(part) for part in parts] == [200] * 10
    means = binned_means.average(codes, y, ones, binned_means.Rows(ones, units))
    assert means.standard_errors == pytest.approx([stats.sem(part, ddof=0) for part in parts])
    assert means.chi_squared / 9 == pytest.approx(stats.f_oneway(*parts).statistic, rel=0.01)
    weights = np.exp(y)
    expected = np.average(parts[3], weights=weights[codes == 3])
    rows = binned_means.Rows(weights, units)
    assert binned_means.average(codes, y, ones, rows).values[3] == pytest.approx(expected)


@pytest.mark.parametrize("model", ["trees", "linear"])
def test_each_feature_has_the_cost_of_its_loss_and_its_substitutes(model):
    table = linear(columns=4).with_columns(twin=X + 0.3 * pl.col("x3")).drop("x3")
    artifacts = runs.artifacts_of(table, operators="", max_features=2, model=model)
    first, second = explain_features(artifacts, None, Redaction())
    assert "rises as `x0` rises" in first.direction
    assert len(first.plots) == (2 if model == "linear" else 1)
    # The RMSE is about 0.3 with both, and √(2² + 0.3²) without x0.
    assert 1.4 < float(re.fullmatch(r"Without it: RMSE up by (.*)\.", first.worth[0])[1]) < 1.9
    assert first.worth[1].startswith("Substitutes: `twin`")
    assert second.worth[1] == "Substitutes: none."


def test_the_sizes_are_the_frontiers_with_the_error_as_a_positive_number():
    selection = runs.diabetes()["selection"]
    sizes = list(list_sizes(selection))
    assert [float(each.score) for each in sizes] == pytest.approx(
        (-selection.frontier["score"]).to_list(), abs=0.005
    )
    assert {name for each in sizes[:2] for name in each.added} == set(selection.at(2).features)


def test_a_size_that_was_not_scored_says_that_its_score_is_an_estimate():
    selection = runs.artifacts_of(noise(60, 20), method="univariate_scores", max_features=20)[
        "selection"
    ]
    estimated = ["(estimated from" in each.score for each in list_sizes(selection)]
    assert any(estimated)
    assert estimated == (~selection.frontier["measured"]).to_list()


@pytest.mark.parametrize(
    ("own", "family", "words"),
    [
        ([1.0, 1.0], [1.0, 1.0], ["is stable: each feature"]),
        ([1.0, 0.0], [1.0, 1.0], ["partly stable: 1 of the 2 features was", "For `b`, a similar"]),
        ([0.5, 0.0], [0.5, 0.0], ["not stable: none of the 2", "did without `a` and `b`"]),
    ],
)
def test_an_unstable_selection_says_so_and_what_to_do(own, family, words):
    families = pl.DataFrame({"feature": ["a", "b"], "frequency": own, "family_frequency": family})
    evaluation = replace(runs.evaluation(), frequencies=families[:, :2], families=families)
    sentences = describe_certainty(["a", "b"], evaluation, ["a", "b"])
    assert all(part in sentence for part, sentence in zip(words, sentences, strict=True))


@pytest.mark.parametrize("name", ["age", "count(orders)"])
def test_keep_is_advised_only_for_what_it_can_name(name):
    families = pl.DataFrame({"feature": [name], "frequency": 0.0, "family_frequency": 1.0})
    evaluation = replace(runs.evaluation(), frequencies=families[:, :2], families=families)
    _, replaced = describe_certainty([name], evaluation, ["age"])
    assert ("in keep" in replaced) == (name == "age")


def test_a_generated_feature_is_put_in_words_and_its_inputs_are_used_not_dropped():
    table = planted(150, 3).with_columns(y=X / pl.col("x1"))
    text = page(runs.artifacts_of(table, max_features=1), None)
    assert re.search(r"new</span> <code>x[01]</code> divided by <code>x[01]</code>", text)
    for name in ("x0", "x1"):
        assert f'<code>{name}</code></td><td><span class="tag used">' in text
    assert re.search(r"Columns needed:</b> <code>x[01]</code>, <code>x[01]</code></p>", text)


def test_discoveries_are_listed_with_their_q_values():
    text = page(runs.artifacts_of(linear(rows=200, columns=4), method="discoveries"), None)
    section = re.search(r'<section id="discoveries">.*?</section>', text, re.S)[0]
    assert sorted(re.findall("<code>(.*?)</code>", section)) == ["x0", "x1"]


@pytest.mark.parametrize(
    ("new_rows", "words"),
    [
        (planted(200, 3, seed=1).with_columns(X + 5), "1 of 2 input columns drifted"),
        (planted(200, 3).drop("x0"), "The new rows could not be checked"),
    ],
)
def test_new_rows_are_checked_for_drift_and_cannot_lose_the_report(tmp_path, new_rows, words):
    path, quick = tmp_path / "report.html", {"cv": 2, "operators": "", "evaluation": False}
    featsift.write_report(planted(200, 3), "y", path, new_rows=new_rows, **quick)
    assert words in path.read_text("utf-8")


def test_a_missing_file_of_new_rows_is_refused_before_the_run(tmp_path):
    with pytest.raises(featsift.FeatsiftError, match=r"later\.csv"):
        featsift.write_report("absent.csv", "y", tmp_path / "r.html", new_rows="later.csv")


def test_the_code_runs_as_copied_on_a_file_with_spaces_around_its_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = planted(80, 3).write_csv(include_header=False, separator="|")
    (tmp_path / "it's mine.csv").write_text(f' x0 |"x1 "|x2| y\n{rows}')
    flags = ["--target", "y", "--no-evaluate", "--cv", "2", "--separator", "|", "--out", "my run"]
    assert main(["run", "it's mine.csv", *flags, "--new-rows", "it's mine.csv"]) == 0
    text = (tmp_path / "my run/report.html").read_text("utf-8")
    assert "0 of 2 input columns drifted" in text
    code = {k: html.unescape(v) for k, v in re.findall(r'<pre id="(\w+)">(.*?)</pre>', text, re.S)}
    expected = pl.read_parquet("my run/features.parquet").drop("y")
    for language in ("python", "duckdb"):
        exec(code[language], names := {})
        assert names["features"].to_numpy() == pytest.approx(expected.to_numpy())
    assert [main(shlex.split(line)[1:]) for line in code["shell"].splitlines()] == [0, 0]
    assert pl.read_parquet("new_features.parquet").equals(expected)


def test_the_code_copies_the_columns_that_the_run_passed_through(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted(80, 3).with_row_index("row id").write_csv("t.csv")
    flags = ["--target", "y", "--no-evaluate", "--cv", "2", "--passthrough", "row id"]
    assert main(["run", "t.csv", *flags, "--operators", ""]) == 0
    text = (tmp_path / "featsift-out/report.html").read_text("utf-8")
    code = {k: html.unescape(v) for k, v in re.findall(r'<pre id="(\w+)">(.*?)</pre>', text, re.S)}
    exec(code["duckdb"], names := {})
    assert main(shlex.split(code["shell"].splitlines()[0])[1:]) == 0
    assert names["features"].columns == pl.read_parquet("new_features.parquet").columns
    assert names["features"].columns[-1] == "row id"
    assert '"row id"' in code["sql"]
