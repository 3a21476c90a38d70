"""The page as a file, and then as Chromium shows it."""

import re
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import runs
from playwright.sync_api import expect, sync_playwright
from tables import noise, planted

import featsift
from featsift import FeatsiftError, write_report
from featsift.cli import main
from featsift.report import gallery
from featsift.report.page import page

EVERY_PLOT = [
    *("Held-out score", "Score by number of features", "Features through the stages"),
    *("Importance ranking", "Correlations", "Clusters", "Second opinion: stability selection"),
    "Agreement between methods",
]
LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 700}


def titles(html):
    return re.findall("<figcaption><h3>(.*?)</h3>", html)


def test_the_page_has_every_plot_after_the_answer_and_refers_only_to_itself():
    selection = runs.diabetes()["selection"]
    html = page(runs.diabetes(), runs.evaluation())
    assert titles(html) == EVERY_PLOT
    answer = html[html.index("<body>") : html.index('<section id="plots">')]
    assert "is −2.000 (95% interval −3.000 to −1.000)." in " ".join(answer.split())
    assert "The verdict in words." not in answer  # the heading and the figures say it
    assert all(f">{name}</code>" in answer for name in selection.features)
    assert "1 of 2 folds" in answer
    ids = re.findall(r' id="([^"]*)"', html)
    assert len(ids) == len(set(ids))
    links = re.findall(r'(?:href="|src="|url\()([^")]*)', html)
    assert {link for link in links if not link.startswith("data:")} <= {f"#{each}" for each in ids}


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(gallery, "pictures", lambda *_: [])


@pytest.mark.parametrize(
    ("evaluation", "heading"),
    [
        (runs.evaluation("helped"), "Better than using all columns"),
        (runs.evaluation("hurt"), "Worse than using all columns"),
        (runs.evaluation("no measurable difference"), "No measurable difference"),
        (runs.evaluation("helped", beats_constant=False), "Not shown to beat a constant"),
        (None, "Not evaluated"),
    ],
)
def test_the_first_heading_is_the_held_out_effect(no_plots, evaluation, heading):
    first = re.search(r"<h2>\s*(.*)", page(runs.diabetes(), evaluation))
    assert first[1].startswith(heading)


def test_alarms_come_before_the_score_and_each_warning_is_shown_once(no_plots):
    artifacts = runs.artifacts_of(planted(20, 2), method="mrmr_ranking")
    own = artifacts["selection"].warnings
    warnings = [f"In 1 of 2 folds: {own[0]}", "Only the folds had this."]
    html = page(artifacts, replace(runs.evaluation(), alarms=("It leaks.",), warnings=warnings))
    assert html.index("It leaks.") < html.index('<div class="verdict')
    assert f"<h2>{len(own) + 1} warnings</h2>" in html
    assert "Only the folds had this." in html
    assert "In 1 of 2 folds" not in html


def test_hostile_names_add_no_markup():
    html = page(runs.hostile(), None)
    assert (html.count("<script"), html.count("</title>")) == (2, html.count("<title>"))
    assert not any(mark in html for mark in ("<img", "<!--", "<b>y"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "Importance ranking"),
        ({"preset": "staged"}, "Univariate scores"),
        ({"method": "lasso_coefficients"}, "Lasso coefficients"),
    ],
    ids=str,
)
def test_each_kind_of_run_gets_a_report_with_its_own_ranking(tmp_path, settings, expected):
    path = tmp_path / "report.html"
    selection = write_report(
        planted(80, 3), "y", path, evaluation=False, cv=2, n_jobs=1, **settings
    )
    assert "x0" in selection.inputs
    assert expected in titles(path.read_text(encoding="utf-8"))


def test_an_empty_selection_gets_a_report_that_says_so():
    table = pl.DataFrame({"a": [0, 1] * 40, "y": [0.0, 0.0, 1.0, 1.0] * 20})
    html = page(runs.artifacts_of(table, task="regression"), None)
    assert "<h1>No features selected" in html
    assert 'id="warnings"' in html
    assert "Features through the stages" in titles(html)


def test_a_path_that_cannot_be_written_fails_before_the_table_is_read(tmp_path):
    with pytest.raises(FeatsiftError, match="it is a folder"):
        write_report("absent.csv", "y", tmp_path)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "chromium is not on the PATH. On Debian, run .ci/browser."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page offline. The test fails if it asks for anything, or has a script error."""
    path, events = tmp_path / "shown.html", []

    def opened(html, **options):
        path.write_text(html, encoding="utf-8")
        tab = browser.new_page(offline=True, **{"viewport": LAPTOP} | options)
        tab.on("request", lambda request: events.append(request.url))
        tab.on("pageerror", lambda error: events.append(error))
        tab.on("console", lambda message: events.append(message.text))
        tab.goto(path.as_uri())
        return tab

    yield opened
    for context in browser.contexts:
        context.close()
    assert set(events) == {path.as_uri()}


def listed(tab):
    return tab.locator("#rows .name").all_text_contents()


@pytest.mark.slow
def test_the_demos_report_has_the_answer_on_its_first_screen(show, tmp_path):
    assert main(["demo", "--out", str(tmp_path), "--outer-cv", "2", "--n-jobs", "1"]) == 0
    selection = featsift.load(tmp_path / "selection.json")
    tab = show((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert tab.locator(".features .feature").all_text_contents() == selection.features
    for part in ("h1", ".scores", "#kept li"):
        expect(tab.locator(part).first).to_be_in_viewport()
    assert tab.locator("#sql").text_content() == selection.to_sql("your_table")


@pytest.mark.slow
def test_search_and_filters_find_the_decisions(show):
    decisions = runs.diabetes()["selection"].decisions
    tab = show(page(runs.diabetes(), None))
    assert listed(tab) == decisions["feature"].to_list()
    tab.fill("#search", " S6 ")
    mentions = pl.concat_str("feature", "reason").str.contains("s6")
    assert listed(tab)[0] == "s6"
    assert set(listed(tab)) == set(decisions.filter(mentions)["feature"])
    tab.fill("#search", "")
    tab.select_option("#outcome", "dropped")
    tab.select_option("#stage", "input check")
    assert listed(tab) == ["same"]
    assert "that match “dropped”, “input check”, of" in tab.inner_text("#count")
    tab.fill("#search", "(.*")
    assert (listed(tab), tab.inner_text("#count")) == ([], "No decision matches.")


@pytest.mark.slow
def test_any_of_five_thousand_decisions_is_found_and_more_come_on_scrolling(show):
    tab = show(page(runs.artifacts_of(noise(30, 5000), method="univariate_scores"), None))
    assert tab.inner_text("#count") == "Showing 50 of 5,000."
    tab.locator("#rows tr").last.scroll_into_view_if_needed()
    expect(tab.locator("#rows tr").nth(99)).to_be_attached()
    tab.fill("#search", "x4999")
    assert listed(tab) == ["x4999"]


@pytest.mark.slow
def test_a_new_search_shows_its_best_match_first_and_in_view(show):
    names = [f"area_of_the_worst_{n}" for n in range(60)] + ["worst_area_error", "worst_area"]
    table = noise(30, len(names)).rename({f"x{at}": name for at, name in enumerate(names)})
    tab = show(page(runs.artifacts_of(table, method="univariate_scores"), None))
    tab.locator("#rows tr").last.scroll_into_view_if_needed()
    tab.fill("#search", "worst area")
    assert listed(tab)[:2] == ["worst_area", "worst_area_error"]
    assert len(listed(tab)) > 40
    assert tab.evaluate("document.getElementById('results').scrollTop") == 0


@pytest.mark.slow
@pytest.mark.parametrize("scripts", [True, False])
def test_hostile_names_are_shown_as_they_are_and_nothing_runs(show, scripts):
    selection = runs.hostile()["selection"]
    tab = show(page(runs.hostile(), runs.evaluation()), java_script_enabled=scripts)
    assert tab.inner_text("h1 .target") == runs.TARGET
    assert listed(tab) == selection.decisions["feature"].to_list()
    reasons = tab.locator("#rows .reason").evaluate_all(
        "all => all.map(e => [...e.childNodes].map("
        "at => at.nodeName == 'CODE' ? '`' + at.textContent + '`' : at.textContent).join(''))"
    )
    assert reasons == list(selection.decisions["reason"])
    assert set(tab.locator("#rows .reason code").all_text_contents()) <= set(listed(tab))
    assert set(runs.HOSTILE) <= set(tab.locator("svg text").all_text_contents())
    assert tab.locator("#sql").text_content() == selection.to_sql("your_table")
    assert tab.evaluate("window.hit") is None
    assert tab.locator("#search").is_visible() == scripts


@pytest.mark.slow
def test_nothing_sticks_out_on_a_laptop_or_a_phone(show):
    names = ["unbroken" * 15, "管理費および修繕積立金の月額合計" * 3, "several words " * 9 + "end"]
    table = planted(80, 3).rename(dict(zip(["x0", "x1", "x2"], names, strict=True)))
    artifacts = runs.artifacts_of(table, preset="classic", base_count=3, cluster_distance=0.1)
    tab = show(page(artifacts, runs.evaluation()))
    for size, abreast in ((LAPTOP, 2), (PHONE, 1)):
        tab.set_viewport_size(size)
        edges = tab.locator("h1, td, pre, input, select, svg text").evaluate_all(
            "all => all.map(e => e.getBoundingClientRect()).map(box => [box.left, box.right])"
        )
        assert 0 <= np.min(edges) <= np.max(edges) <= size["width"]
        assert tab.evaluate("document.documentElement.scrollWidth") <= size["width"]
        boxes = [figure.bounding_box() for figure in tab.locator("figure").all()]
        assert len({box["x"] for box in boxes}) == abreast
        assert min(box["width"] for box in boxes) > 320
        pixels = tab.locator("figure text").evaluate_all(
            "all => all.map(e => parseFloat(getComputedStyle(e).fontSize)"
            " * Math.hypot(e.getScreenCTM().a, e.getScreenCTM().b))"
        )
        assert min(pixels) > 10.5
