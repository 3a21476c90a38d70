"""Planted signals that only a generated feature shows, and tables in which none should be made."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from tables import get, noise, select, verdict

import featsift

y, when = pl.col("y"), pl.col("when")


def with_times(rows=500, seed=0):
    rng = np.random.default_rng(seed + 100)
    minutes = np.sort(rng.choice(365 * 24 * 60, rows, replace=False)).tolist()
    times = [datetime(2023, 1, 1) + timedelta(minutes=each) for each in minutes]
    return noise(rows, 2, seed).with_columns(when=pl.Series(times))


def codes(rows, levels, seed):
    return np.random.default_rng(seed).integers(0, levels, rows)


def as_text(numbers):
    return pl.Series(numbers).cast(pl.String)


BY_HOUR = y / 3 + 2 * when.dt.hour().is_in([7, 8, 17, 18])


def test_a_target_that_follows_the_hour_gets_the_hour():
    selection = select(with_times().with_columns(y=BY_HOUR))
    assert selection.features[0] == "hour(when)"
    assert selection.inputs == ["when"]
    assert not any("constant" in warning for warning in selection.warnings)


def test_the_hour_is_that_of_the_columns_own_zone():
    zoned = when.dt.replace_time_zone("UTC").dt.convert_time_zone("America/New_York")
    selection = select(with_times().with_columns(zoned).with_columns(y=BY_HOUR))
    noon = pl.DataFrame({"when": [datetime(2024, month, 1, 12, tzinfo=UTC) for month in (1, 7)]})
    assert selection.transform(noon)["hour(when)"].to_list() == [7, 8]


def test_one_timestamp_may_give_more_features_than_the_table_has_columns():
    table = with_times(800).with_columns(y=BY_HOUR + 2 * (when.dt.weekday() == 3))
    assert {"hour(when)", "weekday(when)"} <= set(select(table.select("when", "y")).features)


def test_the_time_between_two_timestamps_runs_forwards():
    hours = pl.Series(codes(500, 200, 1))
    table = with_times().select(
        y=y / 3 + hours / 50, shipped=when + pl.duration(hours=hours), ordered=when
    )
    selection = select(table)
    assert selection.features[0] == "days(ordered to shipped)"
    np.testing.assert_allclose(selection.transform(table)[:, 0], hours / 24)


def test_calendar_parts_of_the_time_column_are_candidates_unless_turned_off():
    table = with_times().with_columns(y=BY_HOUR + pl.col("x0"))
    assert "hour(when)" in select(table, time="when").features
    assert "when" not in select(table, time="when", time_features=False).inputs


@pytest.mark.parametrize("settings", [{"preset": "paper"}, {"method": "mrmr_ranking"}])
def test_a_flow_without_calendar_parts_leaves_the_time_column_out_unless_asked(settings):
    assert "when" not in get(with_times(), "checked_data", time="when", **settings).names
    asked = get(with_times(), "checked_data", time="when", time_features=True, **settings)
    assert "when" in asked.names


def test_a_time_in_text_is_no_category_since_every_later_level_is_unseen():
    table = with_times().with_columns(pl.col("when").dt.strftime("%G-W%V"))
    assert "when" not in get(table, "checked_data", time="when").names
    assert "when" in get(table, "checked_data", time="when", keep=["when"]).names


def test_a_time_column_that_would_not_help_is_no_input():
    assert "when" not in select(with_times().with_columns(y + pl.col("x0")), time="when").inputs


def test_a_calendar_part_that_only_marks_the_past_does_not_win_on_later_rows():
    by_month = pl.Series(np.random.default_rng(0).normal(size=13)).gather
    table = with_times(800)
    table = table.with_columns(y / 3 + 2 * pl.col("x0") + by_month(table["when"].dt.month()))
    features = select(table, time="when", cv=3).features
    assert "x0" in features
    assert not any("month(" in name or "day_of_year(" in name for name in features)


def test_a_column_of_many_recurring_levels_gives_its_count():
    sizes = np.random.default_rng(0).choice([1, 1, 1, 2, 4], 900)
    users = np.repeat(np.arange(900), sizes)
    table = noise(len(users), 2).with_columns(y / 3 + np.log(sizes[users]), user=as_text(users))
    selection = select(table)
    assert selection.features[0] == "count(user)"
    assert not any("identifier" in warning for warning in selection.warnings)


def test_a_number_is_set_against_its_categorys_mean():
    zone = codes(1500, 40, 1)
    usual = np.random.default_rng(2).lognormal(0, 1, 40)[zone]
    table = noise(1500, 2).select(
        y / 10 + pl.col("x0"),
        "x1",
        price=(4 + pl.col("x0")).abs() * pl.Series(usual),
        zone=as_text(zone),
    )
    assert select(table).features[0] in ("price/mean(price by zone)", "rank(price by zone)")


@pytest.mark.slow
def test_two_categories_are_crossed():
    a, b = codes(4000, 6, 1), codes(4000, 6, 2)
    table = noise(4000, 1).with_columns(y / 2 + (a + b) % 6 + a / 2, a=as_text(a), b=as_text(b))
    assert select(table, max_features=1).features == ["mean(y by a, b)"]


def test_categorical_makes_categories_of_codes_in_new_rows_too():
    shop = codes(600, 12, 1) * 7
    table = noise(600, 2).with_columns(y / 3 + shop % 5, shop=shop)
    selection = select(table, categorical=["shop"], operators="")
    assert selection.transform(pl.DataFrame({"shop": [7.0, None]}))["shop"].to_list() == ["7", None]


@pytest.mark.parametrize("seed", range(3))
def test_times_and_codes_that_say_nothing_give_no_feature(seed):
    table = with_times(seed=seed).with_columns(
        a=as_text(codes(500, 150, seed)), b=as_text(codes(500, 5, seed + 9))
    )
    assert select(table, cross_fit=seed == 0).features == []
    assert select(table.with_columns(y + pl.col("x0"))).features == ["x0"]


def test_generate_chooses_the_generators_and_empty_operators_mean_none():
    table = with_times().with_columns(y=BY_HOUR + pl.col("x0") * pl.col("x1") + pl.col("x0"))

    def kinds(**settings):
        return set(get(table, "feature_definitions", **settings)["kind"])

    assert kinds(generate=["calendar"]) == kinds(generate="calendar", operators="") == {"calendar"}
    assert "calendar" not in kinds(generate=["pairs"])
    assert kinds(operators="") == kinds(generate=[]) == set()


def test_a_misspelled_generator_is_refused_with_the_nearest():
    with pytest.raises(featsift.FeatsiftError, match="Did you mean 'calendar'"):
        featsift.Settings(generate=["calender"])


def test_a_flow_without_generators_says_that_it_ignores_them():
    selection = select(with_times(100), method="univariate_scores", generate=["calendar"])
    assert any("makes no use of generate" in warning for warning in selection.warnings)


def test_every_candidate_is_defined_decided_and_drawn():
    definitions, selection = get(
        with_times().with_columns(y=BY_HOUR), "feature_definitions", "selection"
    )
    assert {"hour(when)", "month(when)"} <= set(definitions["feature"])
    assert set(definitions["feature"]) <= set(selection.decisions["feature"])
    assert verdict(selection.decisions, "month(when)")["related"] == "when"
    assert "hour(when)" in featsift.lineage(selection).source
