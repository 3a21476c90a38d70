import json
import os

import pytest
from tables import planted

import featsift
from featsift.cli import main

RUN = ["run", "table.csv", "--target", "y", "--cv", "2", "--n-jobs", "1", "--no-evaluate"]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted(120, 3).write_csv("table.csv")


@pytest.mark.slow
def test_tune_writes_and_prints_the_best_parameters(tmp_path, capsys):
    assert main([*RUN, "--out", "out", "--tune", "--tune-trials", "2"]) == 0
    out, err = capsys.readouterr()
    tuning = json.loads((tmp_path / "out/tuning.json").read_text())
    assert tuning["features"] == featsift.load("out/selection.json").features
    assert tuning["trials"] == 2
    assert f"num_leaves={tuning['parameters'][0]['num_leaves']}" in out
    assert "tuning.json" in out.splitlines()[-1]
    assert "tuning LightGBM" in err


@pytest.mark.slow
def test_a_limit_on_tuning_asks_for_it_and_json_holds_the_result(tmp_path, capsys):
    assert main([*RUN, "--out", "out", "--tune-trials", "1", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["tuning"] == json.loads((tmp_path / "out/tuning.json").read_text())
    assert result["tuning"]["trials"] == 1


def test_tuning_shares_the_time_budget_and_says_that_it_ran_out(capsys):
    assert main([*RUN, "--tune", "--time-budget", "1e-9", "--keep", "x0", "--json"]) == 0
    out, err = capsys.readouterr()
    tuning = json.loads(out)["tuning"]
    assert tuning["trials"] <= 1
    assert tuning["warnings"]
    assert all(err.count(warning) == 1 for warning in tuning["warnings"])


def test_a_folder_in_the_way_of_the_tuning_file_is_reported_before_the_work(tmp_path, capsys):
    (tmp_path / "out/tuning.json").mkdir(parents=True)
    assert main([*RUN, "--out", "out", "--tune"]) == 2
    assert capsys.readouterr().err.startswith("error: cannot write")
    assert os.listdir("out") == ["tuning.json"]
