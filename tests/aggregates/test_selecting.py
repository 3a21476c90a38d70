"""Features from other rows compete in the one search, and work wherever a selection goes."""

import datetime as dt
import json
import pickle
import warnings

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from records import DAY, QUICK, SHOPS, make_customers, make_shops, relate
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline

import featsift
from featsift import FeatsiftError, tasks
from featsift.cli import main
from featsift.data.splits import holdout, make_folds
from featsift.settings.auto import AutoConfig

SALES = make_shops()
ROWS, TABLES = make_customers()
CUSTOMERS = {"time": "day", "related": relate(TABLES), **QUICK}
SPEND = "sum(orders.amount, last 30d)"


def get(table, target, *names, overrides=None, **settings):
    driver = featsift.build_driver(**settings)
    made = driver.execute(list(names), overrides, inputs={"data": table, "target": target})
    return list(made.values())


@pytest.fixture(scope="module")
def forecast():
    return featsift.select(SALES, "sales", **SHOPS, **QUICK)


@pytest.fixture(scope="module")
def spend():
    return featsift.select(ROWS, "y", **CUSTOMERS)


def test_a_planted_lag_is_found_with_its_reason_and_no_alarm(forecast):
    assert forecast.features[0] == "last(sales)"
    assert {"shop", "day"} <= set(forecast.inputs) and "sales" not in forecast.inputs
    assert "`sales` in the earlier rows with the same `shop`" in forecast.explain("last(sales)")
    assert forecast.warnings == []
    wanted = SALES.select(pl.col("sales").shift().over("shop"))["sales"]
    assert forecast.transform(SALES, history=SALES)["last(sales)"].equals(wanted)


def test_a_planted_window_and_a_lookup_are_found(spend):
    assert set(spend.features[:2]) == {SPEND, "people.age"}
    assert "To transform, pass related 'orders', 'people'." in str(spend).replace(
        "'people', 'orders'", "'orders', 'people'"
    )


def test_a_linear_model_shapes_them_and_its_sql_agrees():
    selection = featsift.select(ROWS, "y", model="linear", **CUSTOMERS)
    features = selection.transform(ROWS, related=TABLES)
    assert np.corrcoef(features.sum_horizontal(), ROWS["y"])[0, 1] > 0.98
    database = duckdb.connect()
    for name, table in {"rows": ROWS.with_row_index(), **TABLES}.items():
        database.register(name, table)
    found = database.sql(selection.to_sql("rows", passthrough="index")).pl().sort("index")
    assert_frame_equal(found.drop("index"), features)


def test_a_history_of_noise_gives_nothing():
    noise = SALES.with_columns(sales=np.random.default_rng(1).normal(size=SALES.height))
    assert featsift.select(noise, "sales", **SHOPS, **QUICK).features == []


def test_a_saved_selection_gives_the_same_features_at_every_size(forecast, spend, tmp_path):
    for selection, rows, others in [
        (forecast, SALES, {"history": SALES}),
        (spend, ROWS, {"related": TABLES}),
    ]:
        selection.save(path := tmp_path / "selection.json")
        loaded = featsift.load(path)
        assert loaded == selection == pickle.loads(pickle.dumps(selection))
        for size in (1, 3):
            wanted = selection.at(size).transform(rows, **others)
            assert loaded.at(size).transform(rows.lazy(), **others).collect().equals(wanted)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda saved: saved["data"].pop("other_rows"), "other_rows is missing"),
        (lambda saved: saved["data"]["other_rows"].update(horizon="soon"), "not a duration"),
        (lambda saved: saved["data"]["other_rows"].update(horizon=None), "only with a horizon"),
        (
            lambda saved: saved["data"]["other_rows"]["tables"][""].update(types={}),
            "cannot be made",
        ),
        (lambda saved: saved["candidates"][0]["parameters"].update(last=0), "last must be"),
    ],
)
def test_a_damaged_definition_is_refused(forecast, tmp_path, edit, words):
    forecast.save(path := tmp_path / "selection.json")
    edit(saved := json.loads(path.read_text()))
    path.write_text(json.dumps(saved))
    with pytest.raises(FeatsiftError, match=words):
        featsift.load(path)


def test_a_selection_refuses_to_go_without_its_tables(forecast, spend):
    with pytest.raises(FeatsiftError, match="Pass them with their targets as history"):
        forecast.transform(SALES)
    with pytest.raises(FeatsiftError, match="in history, the table lacks 'sales'"):
        forecast.transform(SALES, history=SALES.drop("sales"))
    with pytest.raises(FeatsiftError, match="need the related table 'people'"):
        spend.transform(ROWS, related={"orders": TABLES["orders"]})
    with pytest.raises(FeatsiftError, match="Use transform or to_sql"):
        forecast.expressions()


def test_history_that_ends_too_early_is_told_of(forecast):
    last = SALES.filter(pl.col("day") == pl.max("day"))
    with warnings.catch_warnings(action="error"):
        forecast.transform(last, history=SALES.filter(pl.col("day") < pl.max("day")))
    for history in (SALES.head(60), SALES.with_columns(sales=None)):
        with pytest.warns(UserWarning, match="history ends long before"):
            forecast.transform(last, history=history)


@pytest.mark.parametrize("cv", [3, TimeSeriesSplit(3)])
def test_folds_train_only_on_targets_that_are_known_when_their_test_begins(cv):
    [data] = get(SALES, "sales", "checked_data", **SHOPS | {"horizon": "1w"})
    days = SALES["day"]
    for train, test in [*make_folds(data, cv), holdout(data, 0.3, np.random.default_rng(0))]:
        assert days[test].min() - days[train].max() == 7 * DAY


def test_what_is_proposed_for_training_rows_depends_on_no_later_row():
    cut = dt.date(2024, 5, 1)
    orders = TABLES["orders"]
    later = orders.filter(pl.col("at") >= cut).with_columns(channel=pl.lit("app"))
    crowded = pl.concat(
        [orders, *(later.with_columns(pl.col("at") + n * DAY / 24) for n in range(9))]
    )
    proposed = []
    for table in (orders, crowded):
        settings = CUSTOMERS | {"horizon": "1d", "related": relate({"orders": table})}
        [data] = get(ROWS, "y", "checked_data", **settings)
        train = {"checked_data": data.take(np.flatnonzero(ROWS["day"] <= cut))}
        proposed += get(ROWS, "y", "related_definitions", overrides=train, **settings)
    assert proposed[0].equals(proposed[1])


@pytest.mark.parametrize("source", ["frame", "parquet"])
def test_a_sample_gets_its_features_from_the_whole_history(source, tmp_path):
    SALES.write_parquet(path := tmp_path / "sales.parquet")
    table = SALES if source == "frame" else path
    data, sample = get(table, "sales", "extended_data", "history_features", max_rows=100, **SHOPS)
    [whole] = get(SALES, "sales", "history_features", **SHOPS)
    assert data.height == 100 and sample.equals(whole[data.rows])


def test_too_many_cells_are_computed_for_a_sample():
    config = {"auto_config": AutoConfig(max_rows=150, max_aggregate_cells=1)}
    names = ("selection", "extended_data", "training_features")
    selection, data, features = get(SALES, "sales", *names, overrides=config, **SHOPS, **QUICK)
    assert data.height == 150 and features.equals(selection.transform(SALES, history=SALES))


def test_your_own_definitions_take_the_place_of_the_proposed_ones():
    def define(**parameters):
        row = {"feature": "week", "kind": "aggregate", "inputs": ["shop", "day"]}
        mean = {"how": "mean", "column": "sales", "keys": ["shop"], "span": "7d"}
        return {
            "history_definitions": pl.DataFrame(
                [row | {"parameters": json.dumps(mean | parameters)}]
            )
        }

    [selection] = get(SALES, "sales", "selection", overrides=define(), **SHOPS, **QUICK)
    assert selection.features[0] == "week"
    with pytest.raises(
        FeatsiftError, match="'week' cannot be made: its table has no usable column"
    ):
        get(SALES, "sales", "selection", overrides=define(column="nothing"), **SHOPS)


def test_generate_and_exclude_leave_candidates_out():
    settings = CUSTOMERS | {
        "horizon": "1d",
        "generate": "related",
        "exclude": ["orders.amount", "people"],
    }
    own, related = get(ROWS, "y", "history_definitions", "related_definitions", **settings)
    assert own.is_empty() and "count(orders)" in related["feature"]
    assert not related["feature"].str.contains("amount|people").any()


def test_a_column_of_a_related_table_is_paid_for_once():
    costs = {"orders.amount": 50, "customer": 0, "day": 0}
    cheap = featsift.select(ROWS, "y", costs=costs, max_cost=10, **CUSTOMERS)
    assert "people.age" in cheap.features and not any("amount" in name for name in cheap.features)
    frontier = featsift.select(ROWS, "y", costs=costs, **CUSTOMERS).frontier
    assert 50 <= frontier["cost"].max() < 100


def test_previous_features_stay_when_a_longer_table_suggests_other_windows(spend):
    sparse = TABLES | {"orders": TABLES["orders"].gather_every(40)}
    settings = CUSTOMERS | {"related": relate(sparse)}
    assert SPEND not in get(ROWS, "y", "related_definitions", **settings)[0]["feature"]
    assert SPEND in get(ROWS, "y", "related_definitions", previous=spend, **settings)[0]["feature"]
    assert (
        featsift.select(ROWS, "y", previous=spend, **CUSTOMERS).features[:2] == spend.features[:2]
    )


def test_no_contrast_undoes_a_direction():
    [defined] = get(
        SALES, "sales", "history_definitions", model="linear", monotone={"price": -1}, **SHOPS
    )
    assert not defined["inputs"].list.contains("price").any()


def test_drift_tells_of_a_related_table_that_changed_its_units_or_went_empty(spend):
    def find(orders):
        drift = spend.drift(ROWS.tail(240), related=TABLES | {"orders": orders})
        return drift.filter(column=SPEND)["code"].item()

    assert find(TABLES["orders"]) == "none"
    assert find(TABLES["orders"].with_columns(pl.col("amount") * 100)) == "units"
    assert find(TABLES["orders"].filter(pl.col("customer") < 20)) == "missing"
    with pytest.warns(UserWarning, match="other rows were not checked"):
        assert SPEND not in spend.drift(ROWS)["column"]


def test_a_running_total_that_only_grew_has_not_changed_its_units():
    rng = np.random.default_rng(0)
    buyers = rng.choice(300, 12_000, p=rng.dirichlet(np.full(300, 2)))
    orders = pl.DataFrame(
        {"customer": buyers, "at": rng.integers(0, 300, 12_000), "amount": rng.random(12_000)}
    )
    rows = orders.filter(pl.col("at") < 100).group_by("customer").agg(y=pl.col("amount").sum())
    rows = rows.sort("customer").with_columns(at=100 + pl.col("customer") % 5)
    related = {"orders": featsift.Related(orders, key="customer", time="at")}
    selection = featsift.select(rows, "y", time="at", related=related, **QUICK, max_features=1)
    assert selection.features == ["sum(orders.amount)"]

    def find(orders):
        later = rows.with_columns(at=300)
        return selection.drift(later, related={"orders": orders})["code"].item()

    assert find(orders) == "none"
    assert find(orders.with_columns(pl.col("amount") * 100)) == "units"


def test_the_sifter_remembers_the_rows_that_it_needs():
    X, y = SALES.drop("sales"), SALES["sales"]
    sifter = featsift.FeatureSifter(**SHOPS, **QUICK, max_features=1)
    model = make_pipeline(sifter, HistGradientBoostingRegressor(max_iter=20)).fit(X[:-12], y[:-12])
    assert sifter.transform(X[-12:-6]).ravel().tolist() == y[-18:-12].to_list()
    assert sifter.transform(X[-6:], history=SALES).ravel().tolist() == y[-12:-6].to_list()
    assert pickle.loads(pickle.dumps(model)).score(X[:-12], y[:-12]) > 0.6


def test_the_cache_notices_a_changed_related_file(tmp_path):
    settings = {"time": "day", "cache_dir": tmp_path / "cache"}
    settings["related"] = relate({"orders": (path := tmp_path / "orders.parquet")})
    sums = []
    for factor in (1, 2):
        TABLES["orders"].with_columns(pl.col("amount") * factor).write_parquet(path)
        sums.append(get(ROWS, "y", "related_features", **settings)[0][SPEND].sum())
    assert sums[1] == pytest.approx(2 * sums[0])
    assert len(list(settings["cache_dir"].glob("related_features-*"))) == 2


@pytest.mark.slow
def test_an_evaluation_sets_them_against_the_raw_columns():
    result = featsift.evaluate(SALES, "sales", outer_cv=3, **SHOPS, **QUICK)
    assert result.beats_constant and result.skill > 0.5 > result.all_columns_skill
    assert result.frequencies["feature"][0] == "last(sales)" and not result.alarms
    last = featsift.evaluate(SALES[:-90], "sales", test=SALES[-90:], **SHOPS, **QUICK)
    assert last.skill > 0.5 > last.all_columns_skill
    compared = featsift.compare(ROWS, "y", ["auto", "mrmr_ranking"], outer_cv=2, **CUSTOMERS)
    assert compared["score"][0] > compared["score"][1]
    assert "makes no use of related" in " ".join(compared["warnings"][1])


@pytest.mark.slow
def test_a_lookup_that_gives_the_target_away_is_named_with_the_score_without_it():
    table = pl.DataFrame({"id": range(300), "x": np.random.default_rng(0).normal(size=300)})
    table = table.with_columns(y=pl.col("x") + np.random.default_rng(1).normal(size=300))
    later = table.select("id", copy="y", bill=pl.col("y").round(1))
    related = {"later": featsift.Related(later, key="id")}
    result = featsift.evaluate(table, "y", outer_cv=3, related=related, **QUICK)
    assert result.verdict.startswith("'later.bill' may leak")
    assert result.scenarios["columns"].to_list() == [["later.bill"]]
    decisions = featsift.select(table, "y", related=related, **QUICK).decisions
    assert decisions.filter(feature="later.copy")["code"].item() == "target_copy"


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["stability_scores", "consensus_ranking", "substitutes", "tuned_model"]
)
def test_the_other_artifacts_work_beside_them(name):
    voters = {"consensus_methods": ["importance_ranking", "mrmr_ranking"], "tune_trials": 1}
    [made] = get(
        SALES, "sales", name, stability_method="importance_ranking", **voters, **SHOPS, **QUICK
    )
    assert len(made.predict(SALES, history=SALES) if name == "tuned_model" else made)


@pytest.mark.slow
def test_the_command_line_and_tasks_give_the_features_of_the_library(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, table in {"rows": ROWS, **TABLES}.items():
        table.write_csv(f"{name}.csv", datetime_format="%d.%m.%Y %H:%M", separator=";")
    words = "run rows.csv --target y --time day --entity customer --horizon 30d --cv 2 --outer-cv 2"
    words += " --related orders=orders.csv key=customer time=at --out . --new-rows rows.csv"
    words += " --related people=people.csv key=customer"
    assert main([*words.split(), "--operators", ""]) == 0
    assert (
        "The related table 'orders' has events for 100.0% of the rows." in capsys.readouterr().out
    )
    wanted = featsift.load("selection.json").transform(ROWS, history=ROWS, related=TABLES)
    assert SPEND in wanted.columns
    assert_frame_equal(pl.read_parquet("features.parquet").drop("y"), wanted)
    page = (tmp_path / "report.html").read_text()
    assert "the sum of <code>amount</code> over the earlier rows of <code>orders</code>" in page

    others = "--history rows.csv --related orders=orders.csv people=people.csv"
    assert main(f"apply selection.json rows.csv --out new.parquet {others}".split()) == 0
    assert_frame_equal(pl.read_parquet("new.parquet"), wanted)
    assert main(f"drift selection.json rows.csv --fail {others}".split()) == 0
    assert main(f"apply selection.json rows.csv --out orders.csv {others}".split()) == 2

    related = {
        "orders": {"data": "orders.csv", "key": "customer", "time": "at"},
        "people": {"data": "people.csv", "key": "customer"},
    }
    settings = CUSTOMERS | {"entity": "customer", "horizon": "30d", "related": related, "out": "t"}
    ranked = tasks.compute(["related_features", "importance_ranking"], "rows.csv", "y", **settings)
    paths = tasks.compute("selection", "rows.csv", "y", given=ranked, **settings)
    out = tasks.apply(
        paths["selection"], "rows.csv", out="t.parquet", history="rows.csv", related=related
    )
    assert_frame_equal(pl.read_parquet(out), wanted)
    TABLES["orders"].head(500).write_csv("orders.csv")
    with pytest.raises(FeatsiftError, match="made from other data"):
        tasks.compute("selection", "rows.csv", "y", given=ranked, **settings)
