import json
import os
import subprocess
import sys

import polars as pl
import pytest
from tables import planted

import featsift
from featsift.cli import main

QUICK = ["--target", "y", "--cv", "2", "--n-jobs", "1"]


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = planted(120, 3).with_columns(y=pl.when(pl.int_range(120) != 5).then("y"))
    table.with_row_index("id").write_csv("table.csv", separator=";")
    return "table.csv"


def test_run_writes_its_outputs_and_touches_nothing_else(file, tmp_path, capsys):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/notes.txt").write_text("mine")
    assert (
        main(["run", file, *QUICK, "--out", "out", "--passthrough", "id", "--outer-cv", "2"]) == 0
    )
    out, err = capsys.readouterr()
    assert sorted(os.listdir("out")) == [
        "features.parquet",
        "notes.txt",
        "report.html",
        "selection.json",
    ]
    rows = pl.read_parquet("out/features.parquet")
    assert rows.columns == [*featsift.load("out/selection.json").features, "y", "id"]
    assert rows["id"].to_list() == list(range(120))
    assert "Read 120 rows, of which 119 are used" in out
    assert "held-out RMSE" in out
    assert err.count("1 of 120 rows has no value") == 1


@pytest.mark.slow
def test_json_is_all_that_goes_to_standard_output(file, capsys):
    assert main(["run", file, *QUICK, "--json", "--no-evaluate", "--max-features", "1"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (len(result["features"]), result["task"], result["evaluation"]) == (
        1,
        "regression",
        None,
    )


def test_get_prints_only_what_is_asked_for(file, tmp_path, capsys):
    assert main(["get", file, *QUICK, "importance_ranking", "base_features", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert list(result) == ["importance_ranking", "base_features"]
    assert result["importance_ranking"][0]["feature"] == "x0"
    assert os.listdir(tmp_path) == [file]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "tabel.csv", "--target", "y"], "Did you mean 'table.csv'"),
        (["run", "table.csv", "--target", "yy"], "Did you mean 'y'"),
        (["run", "table.csv", *QUICK, "--max-feature", "2"], "Did you mean '--max-features'"),
        (["run", "table.csv", *QUICK, "--max-features", "0"], "max_features cannot be '0'"),
        (["run", "table.csv", *QUICK, "--out", "table.csv"], "is a file, not a folder"),
        (["run", "table.csv"], "--target"),
        (["get", "table.csv", *QUICK, "base_feature"], "Did you mean 'base_features'"),
        (["rnu"], "Did you mean 'run'"),
    ],
)
def test_a_mistake_exits_2_with_one_line_and_no_output(file, tmp_path, capsys, arguments, words):
    assert main(arguments) == 2
    out, err = capsys.readouterr()
    assert (out, os.listdir(tmp_path)) == ("", [file])
    assert err.splitlines()[-1].startswith("error: ")
    assert words in err


@pytest.mark.slow
def test_a_failed_write_leaves_the_earlier_outputs_whole(file, tmp_path, monkeypatch):
    arguments = ["run", file, *QUICK, "--no-evaluate", "--out", "out"]
    main(arguments)
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    def full_disk(*args, **kwargs):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pl.LazyFrame, "sink_parquet", full_disk)
    assert main([*arguments, "--max-features", "1"]) == 2
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from featsift.cli import parser; parser().format_help(); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"hamilton", "polars", "sklearn", "numpy"} & set(loaded.stdout.split())


@pytest.mark.slow
def test_the_lineage_is_drawn_without_the_libraries_that_compute(tmp_path):
    code = (
        "import sys; from featsift.cli import main; "
        "assert not main(sys.argv[1:]); print(*sys.modules)"
    )
    command = [sys.executable, "-c", code, "lineage", "--out", tmp_path / "lineage.dot"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "scipy.stats", "numba", "lightgbm", "xgboost"} & set(loaded)


@pytest.mark.slow
def test_the_demo_runs_where_the_terminal_knows_only_ascii(tmp_path):
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "featsift", "demo", "--outer-cv", "2", "--operators", ""]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "churned" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target", "expected"),
    [
        ("Concrete_Data.xls", "Concrete compressive strength(MPa, megapascals)", "Age (day)"),
        ("ENB2012_data.xlsx", "Y1", "'Y2' may leak"),
        ("winequality-white.csv", "quality", "alcohol"),
        ("housing.csv", "median_house_value", "median_income"),
        ("auto_imports.csv", "column_26", "Read 201 rows"),
    ],
)
def test_published_files_run_as_they_are(shared, tmp_path, capsys, name, target, expected):
    arguments = ["run", str(shared / "files" / name), "--target", target, "--no-evaluate"]
    arguments += ["--no-header"] * target.startswith("column_")
    assert main([*arguments, "--out", str(tmp_path)]) == 0
    assert expected in "".join(capsys.readouterr())
