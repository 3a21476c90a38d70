"""The page for someone who reads only its first screen, on a phone, or on paper."""

# ruff: noqa: F811

import datetime as dt
import functools
import html
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import records
import runs
from hypothesis import given
from hypothesis import strategies as st
from tables import noise, planted, several
from test_report import LAPTOP, PHONE, browser, no_plots, show  # noqa: F401

import featsift
from featsift import plot
from featsift.report import answer, prose
from featsift.report.contents import check_drift
from featsift.report.page import page

PAPER = {"width": 700, "height": 1000}  # A4 within its margins
SPACED, TICKED, TARGET = "two  spaces", "a `tick` and one`", "my  `y`"
# The words of a table's cells that the browser broke although they are short.
BROKEN_WORDS = """cells => cells.flatMap(cell => {
  const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), broken = [];
  for (let text; (text = texts.nextNode()); )
    for (const word of text.data.matchAll(/(?<!\\S)[\\w.]{2,10}(?!\\S)/g)) {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word[0]);
    }
  return broken;
})"""


def read(text, id):
    """The words of an element that holds none of its own kind."""
    inside = re.search(rf'<(\w+) id="{id}".*?>(.*?)</\1>', text, re.S)[2]
    return " ".join(html.unescape(re.sub("<.*?>", "", inside)).split())


@functools.cache
def awkward():
    """A run with new rows, in which one needed column has other units."""
    names = {"x0": SPACED, "x1": TICKED, "x2": "two spaces", "y": TARGET}
    table = planted(200, 3).rename(names)
    artifacts = runs.artifacts_of(table, TARGET)
    return artifacts | check_drift(artifacts["selection"], table.with_columns(pl.col(SPACED) * 30))


@functools.cache
def customers():
    rows, tables = records.make_customers()
    settings = {"time": "day", "related": records.relate(tables), "max_features": 3}
    artifacts = runs.artifacts_of(rows, operators="", **settings)
    return artifacts | check_drift(artifacts["selection"], rows)


def make_loans():
    rng = np.random.default_rng(0)
    debt, day = rng.uniform(0, 1, 600), rng.integers(0, 900, 600)
    region = rng.choice(["north  coast", "south"], 600)
    log_odds = day / 200 - 2 + 10 * (debt - 0.5) * np.where(region == "south", 1, -1)
    opened = np.datetime64("2021-01-01") + day
    bad = log_odds > rng.logistic(size=600)
    return pl.DataFrame({"debt": debt, "region": region, "opened": opened, "y": bad})


@functools.cache
def scored():
    scale = {"base_points": 700, "base_odds": 50, "points_to_double": 40}
    return runs.artifacts_of(make_loans(), model="linear", time_budget=1000, **scale)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, "error is 50% lower than with all columns."),
        ({"difference": -0.2, "outcome": "hurt"}, "error is 5.0% higher than with all columns."),
        (
            {"outcome": "no measurable difference"},
            "lower than with all columns, which may be chance.",
        ),
        ({"difference": 1e-9}, "error is about the same as with all columns."),
        ({"metric": "r2"}, "score is 2.000 higher than with all columns."),
    ],
)
def test_the_gain_is_a_share_of_an_error_or_a_difference_of_scores(changes, words):
    assert answer.summarize_scores(replace(runs.evaluation(), **changes))["gain"].endswith(words)


def test_a_warning_that_advises_on_an_alarm_takes_its_place():
    leak = replace(runs.evaluation(), alarms=("It leaks.",), warnings=["It leaks. Exclude it."])
    alarms, warnings = answer.list_cautions(runs.diabetes()["selection"], leak)
    assert alarms == ["It leaks. Exclude it."]
    assert alarms[0] not in warnings


@given(st.lists(st.text("a `'", min_size=1, max_size=5), min_size=1, max_size=3))
def test_a_name_is_read_whole_whatever_backticks_it_has(names):
    marked = {quoted for name in names if "`" in name for quoted in (f"`{name}`", repr(name))}
    sentence = "".join(f"Of `{name}`; " for name in names)
    assert prose.split_names(sentence, marked)[1::2] == names


def test_the_backticks_of_a_name_in_quotes_mark_nothing():
    assert prose.split_names("'a `b`' leaks `y`", {"'a `b`'"}) == ["'a `b`' leaks ", "y", ""]


@pytest.mark.slow
@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_the_first_screen_says_what_was_kept_what_it_gains_and_what_drifted(show, no_plots, size):
    tab = show(page(awkward(), runs.evaluation()), viewport=size)
    assert tab.locator("#kept li > code").all_inner_texts() == awkward()["selection"].features
    assert tab.locator("#flags a").first.inner_text() == "1 column drifted"
    for part in ["#flags", "#gain", ".scores", "#kept li", *["#new-rows"] * (size == LAPTOP)]:
        box = tab.locator(part).first.bounding_box()
        assert box["y"] + box["height"] <= size["height"], part
    said = tab.inner_text("#new-rows")
    assert f"{SPACED}: likely changed units: the values look multiplied by about 30." in said
    assert "Not needed, so not checked: two spaces." in said


@pytest.mark.slow
def test_features_from_other_rows_are_named_as_unchecked_and_drawn_as_used():
    selection, text = customers()["selection"], page(customers(), None)
    assert "not checked for drift" in read(text, "flags")
    assert f"Needed, but not checked: {selection.features[0]}" in read(text, "new-rows")
    assert "0 of 0" not in text
    assert "Second opinion" not in text
    ranked = {name: customers()[name] for name in ("importance_ranking", "selection")}
    bars = plot.importance(ranked, top=1).axes[0]
    assert bars.get_legend_handles_labels()[1] == ["used by the selection"]


@pytest.mark.slow
@pytest.mark.parametrize("rows", [pl.DataFrame({"z": [1]}), "none"], ids=["unreadable", "empty"])
def test_new_rows_that_cannot_be_compared_do_not_pass_for_unchanged(no_plots, rows):
    table = planted(80, 3)
    artifacts = runs.artifacts_of(table, operators="")
    rows = table.clear() if isinstance(rows, str) else rows
    said = read(page(artifacts | check_drift(artifacts["selection"], rows), None), "new-rows")
    assert said.startswith("Nothing in the new rows was checked Needed, but not checked: x")


@pytest.mark.slow
@pytest.mark.parametrize("scripts", [True, False])
def test_spaces_and_backticks_show_as_typed_everywhere(show, scripts):
    warned = replace(runs.evaluation(), warnings=[f"{SPACED!r} and {TICKED!r} leak {TARGET!r}."])
    tab = show(page(awkward(), warned), java_script_enabled=scripts)
    assert tab.inner_text("h1 .target") == TARGET
    assert tab.locator("#warnings li").last.inner_text() == warned.warnings[0]
    assert {SPACED, TICKED} <= set(tab.locator("#features p code").all_inner_texts())
    named = set(tab.locator("#rows .reason code").all_inner_texts())
    assert {SPACED, TICKED} <= named <= set(awkward()["selection"].decisions["feature"])
    ranking = tab.locator("figure", has_text="Importance ranking").locator("text")
    widths = dict(ranking.evaluate_all("all => all.map(e => [e.textContent, e.getBBox().width])"))
    assert widths["two\N{NO-BREAK SPACE} spaces"] > widths["two spaces"] + 1


@pytest.mark.slow
def test_the_printed_points_add_up_to_the_models_total(show, no_plots):
    selection, loans = scored()["selection"], make_loans().head(50)
    tab = show(page(scored(), None))
    assert "700 means odds of 50 to 1 against that, and every 40 points" in tab.inner_text(
        "#scorecard"
    )
    assert "740\t100 to 1\t0.99%" in tab.inner_text("#odds")

    def parse(text):
        if re.fullmatch(r"\d+ \w{3} \d{4}", text):
            return (dt.datetime.strptime(text, "%d %b %Y") - dt.datetime(1970, 1, 1)).days
        return float(text.replace("−", "-"))

    totals = np.full(loans.height, parse(tab.inner_text("#start")))
    for part in tab.locator("#scorecard .part").all():
        head, *rows = (row.split("\t") for row in part.locator("tr").all_inner_texts())
        inputs = part.locator("p code, th code").all_inner_texts()
        for at, loan in enumerate(loans.with_columns(pl.col("opened").cast(int)).to_dicts()):
            column = head.index(loan[inputs[1]]) if len(inputs) > 1 else 1
            points = {row[0]: parse(row[column]) for row in rows}
            if isinstance(value := loan[inputs[0]], str):
                totals[at] += points[value]
            else:
                del points["(missing)"]
                totals[at] += np.interp(value, list(map(parse, points)), list(points.values()))
    assert {"table(debt, region)", "shape(opened)"} <= set(selection.features)
    base = scored()["scorecard"].filter(feature="(base)")["points"].item()
    exact = base - 40 / np.log(2) * selection.transform(loans).sum_horizontal().to_numpy()
    assert totals == pytest.approx(exact, abs=1)


@pytest.mark.slow
def test_a_scorecard_hides_the_levels_and_the_classes_that_may_be_people(no_plots):
    owner = pl.when(pl.col("opened").dt.year() > 2021).then(pl.lit("zq1")).otherwise(pl.lit("zq2"))
    y = pl.when("y").then(pl.lit("zq@example.com")).otherwise(pl.lit("ann@example.com"))
    artifacts = runs.artifacts_of(make_loans().select(owner=owner, y=y), model="linear")
    assert "Its values are hidden" in read(text := page(artifacts, None), "scorecard")
    assert "zq" not in text
    shown = read(page(artifacts, None, show_levels=True), "scorecard")
    assert all(word in shown for word in ("zq1", "zq2", "is zq@example.com"))


@pytest.mark.slow
@pytest.mark.parametrize("run", ["scorecard", "targets", "drift", "other rows", "discoveries"])
def test_no_table_breaks_a_short_word_on_a_phone_or_on_paper(show, no_plots, run):
    evaluation, long = None, "the share of the income that goes to rent, " * 2 + "in 2020"
    if run == "targets":
        table = several(120, 4)
        table = table.rename({table.columns[-1]: long})
        targets, quick = table.columns[4:], {"operators": "", "cv": 2, "n_jobs": 1}
        artifacts = runs.artifacts_of(table, targets, **quick)
        evaluation = featsift.evaluate(table, targets, outer_cv=2, **quick)
    elif run == "discoveries":
        artifacts = runs.artifacts_of(planted(200, 4).rename({"x0": long}), method="discoveries")
    else:
        artifacts = {"scorecard": scored, "drift": awkward, "other rows": customers}[run]()
    tab = show(page(artifacts, evaluation))
    for media, size in (("screen", PHONE), ("print", PAPER)):
        tab.emulate_media(media=media)
        tab.set_viewport_size(size)
        assert tab.locator("td:visible, th:visible").evaluate_all(BROKEN_WORDS) == []
        assert tab.evaluate("document.documentElement.scrollWidth") <= size["width"]


@pytest.mark.slow
def test_a_wide_tables_printout_is_short_and_says_what_it_leaves_out(show):
    table = noise(30, 3000)
    artifacts = runs.artifacts_of(table, method="univariate_scores", keep=table.columns[:300])
    selection = artifacts["selection"]
    moved = table.with_columns(pl.col(selection.inputs[:100]) + 50)
    tab = show(page(artifacts | check_drift(selection, moved), runs.evaluation()))
    assert not tab.locator("#left-out").is_visible()
    assert f"And {len(selection.features) - 12} more. The most" in tab.inner_text("#kept")
    assert len(re.findall(rb"/Type /Page\b", tab.pdf(format="A4"))) <= 10
    tab.emulate_media(media="print")
    assert tab.locator(".features .feature:visible").all_inner_texts() == selection.features[:12]
    assert tab.inner_text("#inputs").endswith(f" and {len(selection.inputs) - 40} more")
    assert "And 60 more that drifted." in tab.inner_text("#drift")
    assert not any(tab.locator(part).is_visible() for part in ("#decisions", "#apply"))
    assert "was kept or dropped, 3,000 in all" in tab.inner_text("#left-out")
