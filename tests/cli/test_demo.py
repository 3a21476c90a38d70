import html
import json
import os
import re
import shlex
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import featsift
from featsift.cli import main
from featsift.cli.simulation import simulate_shop

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_the_reports_code(folder):
    """Each way to apply the selection must give the run's own features."""
    text = Path(folder, "report.html").read_text("utf-8")
    code = {k: html.unescape(v) for k, v in re.findall(r'<pre id="(\w+)">(.*?)</pre>', text, re.S)}
    names = featsift.load(f"{folder}/selection.json").features
    expected = pl.read_parquet(f"{folder}/features.parquet", columns=names)
    assert [main(shlex.split(line)[1:]) for line in code["shell"].splitlines()] == [0, 0]
    assert_frame_equal(pl.read_parquet("new_features.parquet"), expected)
    exec(code["python"], made := {})
    assert_frame_equal(made["features"].cast({pl.Categorical: pl.String}), expected)
    exec(code["duckdb"], made := {})
    assert_frame_equal(made["features"], expected, check_dtypes=False, check_row_order=False)


def test_the_simulation_is_seeded_and_churn_is_what_follows_the_cutoff():
    customers, orders = simulate_shop()
    assert all(map(pl.DataFrame.equals, simulate_shop(), (customers, orders)))
    days = dict(orders.group_by("customer").agg("ordered").iter_rows())
    for customer, cutoff, churned in customers["customer", "cutoff", "churned"].iter_rows():
        assert any(cutoff - timedelta(90) <= day < cutoff for day in days[customer])
        assert churned != any(cutoff <= day < cutoff + timedelta(60) for day in days[customer])


def test_a_slip_in_a_flag_writes_nothing(capsys):
    assert main(["demo", "--max-features", "0"]) == 2
    assert (capsys.readouterr().out, os.listdir()) == ("", [])


@pytest.mark.slow
def test_the_demo_finds_features_that_help_and_can_be_repeated(capsys):
    assert main(["demo", "--n-jobs", "1"]) == 0
    out, err = capsys.readouterr()
    assert "warning" not in err
    assert out.startswith("The data is simulated")
    assert "The data is simulated" in Path("featsift-demo/report.html").read_text("utf-8")
    assert "Left out: customer (identifier)." in out
    assert "Kept 4 features, from 3 columns and the table 'orders'." in out
    assert re.search(r"^  days_since_last\(orders\): .*since the latest row", out, re.M)
    assert "The selection helped" in out

    [command] = re.findall(r"^  featsift (run .*)", out, re.M)
    assert main([*shlex.split(command), "--no-evaluate", "--out", "again"]) == 0
    features = pl.read_parquet("featsift-demo/features.parquet")
    assert_frame_equal(pl.read_parquet("again/features.parquet"), features)
    run_the_reports_code("featsift-demo")


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_other_draws_of_the_shop_give_the_same_answer(seed):
    customers, orders = simulate_shop(seed)
    related = {"orders": featsift.Related(orders, key="customer", time="ordered")}
    settings = {"time": "cutoff", "horizon": "60d", "related": related, "max_features": 4}
    evaluation = featsift.evaluate(customers, "churned", n_jobs=1, **settings)
    assert evaluation.outcome == "helped"
    assert evaluation.skill > 2 * evaluation.all_columns_skill > 0


@pytest.mark.slow
def test_the_users_flags_prevail_and_json_stands_alone(capsys):
    flags = ["--json", "--no-evaluate", "--max-features", "2", "--out", "my demo", "--n-jobs", "1"]
    assert main(["demo", *flags]) == 0
    out, err = capsys.readouterr()
    assert len(json.loads(out)["features"]) == 2
    assert "The data is simulated" in err
    assert os.listdir() == ["my demo"]


@pytest.mark.slow
def test_the_reports_code_reads_a_related_table_as_the_run_did():
    customers, orders = simulate_shop()
    customers = customers.gather_every(8)
    customers.write_csv("rows.csv")
    orders = orders.join(customers, on="customer", how="semi")
    Path("the log.csv").write_text("a;b;c;d\n" + orders.write_csv(separator=";"))
    related = ["orders=the log.csv", "key=customer", "time=ordered", "header_row=2"]
    flags = shlex.split("--target churned --time cutoff --max-features 2 --no-evaluate --n-jobs 1")
    assert main(["run", "rows.csv", *flags, "--related", *related]) == 0
    run_the_reports_code("featsift-out")
