"""Each warning about the table comes when it is true, and only then."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from tables import get, planted, select

from featsift.data.structure import find_unnamed_structure
from featsift.data.subjects import find_subjects
from featsift.features.feature import Feature

ROWS = 400
DAYS = [dt.date(2024, 1, 1) + dt.timedelta(days) for days in range(ROWS)]


def mentions(warnings, words):
    return any(words in warning for warning in warnings)


def test_job_titles_of_which_half_recur_are_no_identifier():
    titles = [f"common {row % 10}" if row % 2 else f"rare {row}" for row in range(ROWS)]
    table = planted(ROWS, 2).with_columns(title=pl.Series(titles))
    data, warnings = get(table, "checked_data", "data_warnings")
    assert "title" in data.names
    assert warnings == []
    assert not list(find_unnamed_structure(data, [Feature.raw("title")]))


def test_the_time_column_is_no_identifier_when_it_is_an_input():
    table = planted().with_row_index("step")
    assert mentions(get(table, "data_warnings"), "'step' looks like an identifier")
    assert get(table, "data_warnings", time="step") == []


@pytest.mark.parametrize("settings", [{}, {"preset": "paper"}, {"method": "mrmr_ranking"}])
def test_a_kept_timestamp_gets_a_warning_that_names_time(settings):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"day": DAYS, "x": rng.random(ROWS), "y": rng.normal(size=ROWS).cumsum()})
    selection = select(table, operators="", **settings)
    assert "day" in selection.features
    assert mentions(selection.warnings, "set time='day'")
    timed = select(table, operators="", time="day", time_features=True, keep=["day"], **settings)
    assert not mentions(timed.warnings, "set time=")


def make_visits(subjects=40, seed=0):
    """`code` and `name` each name a subject. `age` is a measure, and `region` a category."""
    rng = np.random.default_rng(seed)
    code = rng.integers(subjects, size=ROWS)
    age = rng.integers(20, 70, ROWS)
    y = rng.normal(size=subjects)[code] + np.sin(age / 6) + rng.normal(0, 0.5, ROWS)
    columns = {"code": code, "name": [f"p{each}" for each in code], "age": age}
    return pl.DataFrame({**columns, "region": [f"r{each % 8}" for each in code], "y": y})


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_a_repeated_id_is_told_from_a_measure_and_a_category(seed, classes):
    table = make_visits(seed=seed).with_columns(userId=pl.col("age") + 1, paid=pl.col("age") + 2)
    data = get(table.with_columns(pl.col("y") > 0) if classes else table, "checked_data")
    flagged = [n for n in data.names if find_subjects(data.only([n]), [n])]
    assert flagged == ["code", "name", "userId"]


def test_a_kept_id_gets_a_warning_that_names_groups():
    table = make_visits().drop("code", "region")
    assert mentions(select(table).warnings, "set groups='name'")
    assert not mentions(select(table, groups="name").warnings, "set groups=")
