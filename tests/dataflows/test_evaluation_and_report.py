"""`evaluation` and `report` as artifacts."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import polars as pl
import pytest
from hamilton.ad_hoc_utils import create_temporary_module
from tables import QUICK, planted

import featsift
from featsift import CheckedData, FeatsiftError, tasks
from featsift.cli import main

TABLE = planted(90, 3)
INPUTS = {"data": TABLE, "target": "y", "outer_cv": 2}
SETTINGS = QUICK | {"method": "mrmr_ranking", "max_features": 1}
# A budget leaves out the report's second opinions, which are most of its time.
BRIEF = SETTINGS | {"time_budget": 1e5}


def ranking_of(*names):
    return pl.DataFrame({"feature": names, "score": 1.0, "rank": range(1, len(names) + 1)})


def build(*nodes, **settings):
    return featsift.build_driver(create_temporary_module(*nodes), **SETTINGS | settings)


@pytest.mark.parametrize("held_out", [{"outer_cv": 2}, {"test": planted(40, 3, seed=1)}], ids=list)
def test_the_artifact_is_what_evaluate_gives(held_out, tmp_path):
    expected = featsift.evaluate(TABLE, "y", **SETTINGS | held_out)
    driver = featsift.build_driver(**SETTINGS, cache_dir=tmp_path)
    for _ in range(2):
        made = driver.execute(["evaluation"], inputs={"data": TABLE, "target": "y"} | held_out)
        assert made["evaluation"].scores.equals(expected.scores)
        assert made["evaluation"].verdict == expected.verdict


def test_the_artifact_is_what_write_report_writes(tmp_path):
    featsift.write_report(TABLE, "y", tmp_path / "r.html", evaluation=False, **BRIEF)
    made = featsift.build_driver(**BRIEF).execute(["report"], {"evaluation": None}, inputs=INPUTS)
    assert made["report"] == (tmp_path / "r.html").read_text("utf-8")


def test_each_fold_runs_the_users_node_on_its_own_rows_and_nothing_runs_twice():
    heights = []

    def mine(checked_data: CheckedData) -> pl.DataFrame:
        heights.append(checked_data.height)
        return ranking_of("x2")

    driver = build(mine, method="mine", time_budget=1e5)
    made = driver.execute(["selection", "evaluation", "report"], inputs=INPUTS)
    assert made["evaluation"].frequencies.rows() == [("x2", 1.0)]
    assert heights == [90, 45, 45]
    assert made["report"].startswith("<!")


@pytest.mark.parametrize("wanted", [["evaluation"], ["selection", "evaluation"], ["report"]])
def test_an_override_that_may_have_seen_the_held_out_rows_is_refused(wanted):
    with pytest.raises(FeatsiftError, match=r"the override mrmr_ranking.*function of that name"):
        build().execute(wanted, {"mrmr_ranking": ranking_of("x0")}, inputs=INPUTS)


def test_a_node_that_reads_all_the_rows_is_refused():
    def mrmr_ranking(data: Any) -> pl.DataFrame:
        return ranking_of("x0")

    with pytest.raises(FeatsiftError, match="take checked_data instead"):
        build(mrmr_ranking).execute(["evaluation"], inputs=INPUTS)


def test_a_selection_that_depends_on_its_own_evaluation_is_refused():
    def mrmr_ranking(evaluation: Any) -> pl.DataFrame:
        return evaluation.frequencies

    with pytest.raises(FeatsiftError, match="selection depends on evaluation"):
        build(mrmr_ranking).execute(["selection"], inputs=INPUTS)


def test_a_node_of_the_users_may_be_named_evaluation():
    def evaluation(selection: featsift.Selection) -> dict:
        return {"size": len(selection.features)}

    assert build(evaluation).execute(["evaluation"], inputs=INPUTS) == {"evaluation": {"size": 1}}


def test_a_choice_that_is_the_same_in_every_fold_is_named():
    def mrmr_ranking() -> pl.DataFrame:
        return ranking_of("x0")

    made = build(mrmr_ranking).execute(["evaluation"], inputs=INPUTS)
    assert "Every fold used the same 'mrmr_ranking'" in made["evaluation"].verdict


def test_the_lineage_leads_from_the_selection_to_the_report():
    source = featsift.lineage("report").source
    assert "selection -> evaluation" in source.replace(":e", "").replace(":w", "")
    assert "evaluation -> report" in source.replace(":e", "").replace(":w", "")


def test_a_task_reports_a_given_evaluation_and_hands_the_report_on(tmp_path):
    options = {"out": tmp_path, "outer_cv": 2, **BRIEF}
    ranked = tasks.compute("mrmr_ranking", TABLE, "y", **options)
    fresh = tasks.compute(["evaluation", "report"], TABLE, "y", given=ranked, **options)
    text = Path(fresh["report"]).read_text("utf-8")
    again = tasks.compute("report", TABLE, "y", given=fresh, **options | {"outer_cv": 3})
    assert Path(again["report"]).read_text("utf-8") == text


def test_get_prints_the_evaluation_as_json(tmp_path, capsys):
    TABLE.write_parquet(file := tmp_path / "t.parquet")
    flags = "--target y --method mrmr_ranking --max-features 1 --cv 2 --outer-cv 2 --json"
    assert main(["get", str(file), "evaluation", *flags.split()]) == 0
    assert len(json.loads(capsys.readouterr().out)["evaluation"]["scores"]) == 6


def test_a_driver_loads_no_library_of_the_report():
    code = "import sys, featsift; featsift.build_driver(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"matplotlib", "jinja2"} & set(loaded.stdout.split())
