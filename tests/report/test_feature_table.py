"""The table of features as Chromium shows it: on a laptop, on a phone and on paper."""

import datetime as dt
import functools
import re

import numpy as np
import polars as pl
import pytest
import records
import runs
from test_report import LAPTOP, PHONE, browser, show  # noqa: F401

from featsift.report import gallery
from featsift.report.page import page

pytestmark = pytest.mark.slow

PAPER = {"width": 703, "height": 1030}  # A4, less its margins
PLANS = ["basic", "<b>plus</b>", "family  plan with a very long name indeed", "pro"]
BOXES = (
    "all => all.map(e => e.getBoundingClientRect()).map(b => [b.left, b.top, b.right, b.bottom])"
)


@functools.cache
def run(case):
    if case == "other rows":
        table, related = records.make_customers(60)
        settings = {"time": "day", "entity": "customer", "horizon": "30d", "max_features": 8}
        return runs.artifacts_of(table, related=records.relate(related), **settings)
    rng, count, column = np.random.default_rng(0), 1500, pl.col
    if case == "wide grid":
        down, across = rng.integers(0, 6, (2, 2 * count))
        y = rng.normal(rng.normal(size=(6, 6))[down, across], 0.3) * 1e5 + 1e6
        table = pl.DataFrame({"unit": down, "sector": across, "y": y}).with_columns(
            pl.format("Telecommunications_{}", name).alias(name) for name in ("unit", "sector")
        )
        return runs.artifacts_of(table, model="linear", max_features=1, time_budget=1000)
    table = pl.DataFrame(
        {
            "day": [dt.date(2022, 1, 1) + day * records.DAY for day in range(count)],
            "plan": rng.choice(PLANS, count),
            "town": rng.choice([f"town {at}" for at in range(9)], count),
            "age": rng.uniform(18, 80, count),
            "y": rng.normal(size=count),
        }
    )
    y = column("y") + 3 * (column("day").dt.weekday() > 5) + pl.int_range(count) / 400
    y += (column("plan") == "pro") * (column("age") - 50) / 6 + column("town").rank("dense") / 3
    return runs.artifacts_of(table.with_columns(y=y * 1000), model=case, time_budget=1000)


@pytest.fixture(params=["laptop", "phone", "paper"])
def view(request, show, monkeypatch):  # noqa: F811
    monkeypatch.setattr(gallery, "pictures", lambda *_: [])

    def opened(case):
        size = {"laptop": LAPTOP, "phone": PHONE, "paper": PAPER}[request.param]
        tab = show(page(run(case), runs.evaluation()), viewport=size)
        tab.emulate_media(media="print" if size is PAPER else "screen")
        return tab

    return opened


def find_row(tab, name):
    return tab.locator(".features tr", has=tab.locator(".feature", has_text=re.compile(name)))


def measure(locator):
    return np.array(locator.evaluate_all(BOXES)).reshape(-1, 4)


def test_a_two_way_table_is_a_grid_of_its_two_columns(view):
    grid = find_row(view("linear"), r"^table\((age, plan|plan, age)\)").locator(".cross").first
    assert grid.locator(".heading").all_text_contents() == sorted(PLANS)
    assert grid.locator(".level").first.inner_text().startswith("up to 2")
    cells = measure(grid.locator("[role=cell]")).reshape(6, 4, 4)
    assert np.ptp(cells[:, :, 0], axis=0).max() == np.ptp(cells[:, :, 1], axis=1).max() == 0
    colours = grid.locator("[role=cell]").evaluate_all(
        "all => all.map(e => getComputedStyle(e).backgroundColor)"
    )
    reds = [float(re.search(r"[\d.]+", each)[0]) for each in colours]
    assert (np.argmax(reds), np.argmin(reds)) == (3, 23)  # `pro`, at the least and the greatest age


def test_a_wide_grid_counts_in_thousands_and_breaks_no_name_or_number(view):
    panel = view("wide grid").locator(".panel").first
    assert panel.locator(".title").first.inner_text().endswith("in thousands")
    boxes = measure(panel.locator(".level, [role=cell]"))
    assert len(boxes) == 6 * 6
    assert (boxes[:, 3] - boxes[:, 1]).max() < 20


def test_dates_weekdays_and_levels_are_named_without_hovering(view):
    tab = view("trees")
    weekdays = find_row(tab, r"^week(day|end)\(day\)$").first
    assert re.search(
        "Mon.*Fri.*Sat.*Sun", "".join(weekdays.locator("text, .level").all_text_contents())
    )
    assert "where it is Saturday or Sunday" in weekdays.locator(".direction").inner_text()
    dates = find_row(tab, "^day$").locator("text").all_text_contents()
    assert len(dates) > 1
    assert all(re.fullmatch(r"\d+ \w{3} 202\d", each) for each in dates)
    towns = find_row(tab, "^town$")
    assert towns.locator(".level").all_inner_texts()[::8] == ["town 8", "town 0"]
    names, dots = (
        measure(towns.locator(each))[:, 1::2].mean(axis=1) for each in (".level", "circle")
    )
    assert names == pytest.approx(dots, abs=1)
    assert sorted(find_row(tab, "^plan$").locator(".level").all_inner_texts()) == sorted(PLANS)


def test_a_feature_from_other_rows_has_a_timeline_that_names_nobody(view):
    tab = view("other rows")
    row = find_row(tab, r"^sum\(orders.amount, last 30d\)$")
    assert row.locator(".timeline text").all_text_contents() == [
        "last 30 days",
        "horizon",
        "cutoff",
    ]
    (window,), (horizon,) = (measure(row.locator(f"rect.{each}")) for each in ("window", "horizon"))
    filled = measure(row.locator(".counted"))
    assert window[0] < filled[:, 0].min() < filled[:, 2].max() < window[2] <= horizon[0] + 0.1
    assert "the target is known 30 days later" in row.inner_text()
    assert "The rows are made up" in tab.inner_text("#timelines")


@pytest.mark.parametrize("case", ["trees", "linear", "wide grid", "other rows"])
def test_nothing_is_cut_off_squeezed_or_overprinted(view, case):
    tab = view(case)
    assert tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]
    cells = measure(tab.locator(".features td:not(.place)"))
    assert (cells[:, 2] - cells[:, 0]).min() > 280
    for picture in tab.locator(".panel, .timeline").all():
        (box,), texts = measure(picture), measure(picture.locator("text, span:not(.track)"))
        assert box[0] - 1 <= texts[:, 0].min() < texts[:, 2].max() <= box[2] + 1
        starts, ends = texts[:, None, :2], texts[None, :, 2:]
        reaches = (starts < ends - 0.5).all(axis=2)
        assert (reaches & reaches.T).sum() <= len(texts)  # each overlaps only itself
    for plot in tab.locator(".spark").all():
        (frame,), (bars,) = measure(plot.locator(".scale")), measure(plot.locator(".reach"))
        assert frame[1] + 2 < bars[1] <= bars[3] < frame[3] - 2
