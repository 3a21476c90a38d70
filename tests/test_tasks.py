import json
import runpy
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import featsift
from featsift import FeatsiftError, handover, tasks
from featsift.selectors.auto import ranking

QUICK = {"cv": 2, "n_jobs": 1}


@pytest.fixture(scope="module")
def table():
    a, b, c = np.random.default_rng(0).uniform(1, 3, (3, 150))
    return pl.DataFrame({"a": a, "価格": b, "c": c, "y": a / b})


@pytest.fixture(scope="module")
def ranked(table, tmp_path_factory):
    out = tmp_path_factory.mktemp("run") / "[1]"
    return tasks.compute(["importance_ranking", "base_features"], table, "y", out=out, **QUICK)


@pytest.fixture(scope="module")
def selected(table, ranked, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return tasks.compute("selection", table, "y", out=out, given=[ranked], **QUICK)


def test_tasks_in_turn_give_what_one_call_gives(table, selected):
    assert json.loads(json.dumps(selected)).keys() == {
        "importance_ranking",
        "base_features",
        "selection",
    }
    assert featsift.load(selected["selection"]) == featsift.select(table, "y", **QUICK)


def test_a_given_artifact_is_not_computed_again(table, ranked, tmp_path, monkeypatch):
    monkeypatch.delattr(ranking, "trace")
    given = ranked["importance_ranking"]
    paths = tasks.compute("base_features", table, "y", out=tmp_path, given=given, **QUICK)
    assert Path(paths["base_features"]).read_text() == Path(ranked["base_features"]).read_text()


def test_a_frame_of_no_columns_can_be_passed_on(table, ranked, tmp_path):
    settings = {"out": tmp_path, "operators": "", **QUICK}
    first = tasks.compute(["ratio_features", "pair_features"], table, "y", given=ranked, **settings)
    paths = tasks.compute("selection", table, "y", given=first, **settings)
    assert {"a", "価格"} <= set(featsift.load(paths["selection"]).features)


def test_a_retry_changes_nothing_and_a_failure_leaves_the_files_whole(table, tmp_path, monkeypatch):
    def run(**settings):
        names = ["importance_ranking", "base_features"]
        tasks.compute(names, table, "y", out=tmp_path, **QUICK, **settings)

    def files():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def full_disk(*args):
        raise OSError("No space left on device")

    run()
    first = files()
    run()
    assert files() == first
    monkeypatch.setattr(Path, "write_text", full_disk)
    with pytest.raises(FeatsiftError, match="No space left"):
        run(seed=1)
    assert files() == first


@pytest.mark.parametrize("name", ["importance_ranking", "base_features", "selection"])
def test_an_artifact_of_other_data_or_settings_is_refused(table, selected, tmp_path, name):
    options = {"out": tmp_path, "given": selected[name], **QUICK}
    for data, target in ((table.reverse(), "y"), (table, "c")):
        with pytest.raises(FeatsiftError, match="other data, or for another target"):
            tasks.compute("selection", data, target, **options)
    with pytest.raises(FeatsiftError, match="made with seed=0, and this task has seed=1"):
        tasks.compute("selection", table, "y", seed=1, **options)


def test_other_splits_of_the_same_number_are_refused(table, tmp_path):
    early, late = np.split(np.arange(150), 2)
    paths = tasks.compute("importance_ranking", table, "y", out=tmp_path, cv=[(early, late)])
    with pytest.raises(FeatsiftError, match="made with cv digest"):
        tasks.compute("selection", table, "y", out=tmp_path, given=paths, cv=[(late, early)])


def test_a_setting_that_the_artifact_never_read_may_differ(table, ranked, tmp_path):
    settings = {"cv": 2, "n_jobs": 2, "max_features": 1}
    paths = tasks.compute("selection", table, "y", out=tmp_path, given=ranked, **settings)
    assert len(featsift.load(paths["selection"]).features) == 1


def test_the_evaluation_uses_nothing_that_saw_the_held_out_rows(table, selected, tmp_path):
    paths = tasks.compute(
        "evaluation", table, "y", out=tmp_path, given=selected, outer_cv=2, **QUICK
    )
    saved = json.loads(Path(paths["evaluation"]).read_text())["value"]
    assert saved["scores"] == featsift.evaluate(table, "y", outer_cv=2, **QUICK).scores.to_dicts()


def test_apply_writes_the_features_and_the_copied_columns(table, selected, tmp_path):
    table.with_row_index("id").write_parquet(new := tmp_path / "new.parquet")
    path = tasks.apply(selected["selection"], new, out=tmp_path / "f.parquet", passthrough="id")
    written = pl.read_parquet(path)
    assert path == str(tmp_path / "f.parquet")
    assert written["id"].to_list() == list(range(150))
    assert written.drop("id").equals(featsift.load(selected["selection"]).transform(table))


@pytest.mark.parametrize("name", ["importance_ranking", "base_features", "selection"])
def test_a_truncated_file_is_refused(table, selected, tmp_path, name):
    whole = Path(selected[name])
    (cut := tmp_path / whole.name).write_bytes(whole.read_bytes()[:-30])
    with pytest.raises(FeatsiftError, match="damaged"):
        tasks.compute("selection", table, "y", out=tmp_path, given=cut, **QUICK)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"artifacts": "selecton"}, "Did you mean 'selection'"),
        ({"artifacts": []}, "no artifact was asked for"),
        ({"artifacts": "tuned_model"}, "no Parquet or JSON form"),
        ({"given": "absent.json"}, "same folder"),
        ({"given": [None]}, "given takes paths"),
        ({"out": "nosuch://bucket/run"}, "no driver for nosuch://"),
    ],
)
def test_a_mistake_is_named(table, tmp_path, arguments, message):
    usual = {"artifacts": "selection", "data": table, "target": "y", "out": tmp_path}
    with pytest.raises(FeatsiftError, match=message):
        tasks.compute(**usual | arguments)


def test_what_a_template_gives_as_text_is_read_as_a_truth_value_or_a_number(table, tmp_path):
    settings = {"method": "mrmr_ranking", "max_features": 1, "cv": 2, "n_jobs": 1, "outer_cv": 2}
    settings |= {"cross_fit": False}
    made = [
        tasks.compute(["selection", "evaluation"], table, "y", out=tmp_path / name, **given)
        for name, given in {"a": settings, "b": {k: str(v) for k, v in settings.items()}}.items()
    ]
    saved = made[0]["selection"]
    assert featsift.load(saved) == featsift.load(made[1]["selection"])
    folds = [json.loads(Path(each["evaluation"]).read_text())["value"]["scores"] for each in made]
    assert folds[0] == folds[1]

    featsift.read_table(table).select(pl.all() * 100).write_csv(new := tmp_path / "new.csv")
    arguments = {"out": tmp_path / "d.json", "header": "True", "quotes": "false", "header_row": "1"}
    with pytest.warns(UserWarning, match="Drift"):
        tasks.drift(saved, new, fail="False", **arguments)
        with pytest.raises(FeatsiftError, match="drifted"):
            tasks.drift(saved, new, fail="True", **arguments)
    with pytest.raises(FeatsiftError, match="fail must be True or False, not 'maybe'"):
        tasks.drift(saved, new, fail="maybe", **arguments)


def test_without_airflow_the_example_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "airflow.sdk", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[airflow\]"'):
        runpy.run_path(Path(__file__).parents[1] / "examples" / "airflow_dag.py")


def test_an_artifact_that_was_cut_short_is_flagged_by_its_task_and_by_all_made_from_it(
    table, tmp_path
):
    options = {"out": tmp_path, "operators": "", **QUICK}
    words = "importance_ranking was cut short at time_budget=1e-06 seconds"
    with pytest.warns(UserWarning, match=words):
        ranked = tasks.compute("importance_ranking", table, "y", time_budget=1e-6, **options)
    with pytest.warns(UserWarning, match=words):
        base = tasks.compute("base_features", table, "y", given=ranked, **options)
    with pytest.warns(UserWarning, match=words):
        paths = tasks.compute("selection", table, "y", given=base["base_features"], **options)
    assert sum(words in each for each in featsift.load(paths["selection"]).warnings) == 1


def test_an_artifact_that_was_cut_short_flags_no_selection_that_did_not_use_it(table, tmp_path):
    options = {"out": tmp_path, "operators": "", **QUICK}
    with pytest.warns(UserWarning, match="mrmr_ranking was cut short"):
        ranked = tasks.compute("mrmr_ranking", table, "y", time_budget=1e-6, **options)
    paths = tasks.compute("selection", table, "y", given=ranked, time_budget=1000, **options)
    assert not any("time_budget" in each for each in featsift.load(paths["selection"]).warnings)


def test_an_evaluation_warns_of_its_folds_and_of_its_time_limit(table, tmp_path):
    options = {"out": tmp_path, "outer_cv": 2, "time_budget": 1e-6, **QUICK}
    with pytest.warns(UserWarning, match="time_budget") as caught:
        tasks.compute("evaluation", table, "y", **options)
    said = " ".join(str(each.message) for each in caught)
    assert "The search stopped early" in said
    assert "To keep to time_budget" in said


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ({}, {}),
        ({"cut_short": True}, {"selection": 9}),
        ({"warnings": ["The search stopped early, at time_budget=9 seconds."]}, {"selection": 9}),
    ],
    ids=["in time", "by its key", "of an earlier release"],
)
def test_a_saved_selection_says_whether_it_was_cut_short(changed, expected, tmp_path):
    saved = json.loads((Path(__file__).parent / "fixtures" / "selection-v3.json").read_text())
    saved["settings"]["time_budget"] = 9
    (path := tmp_path / "selection.json").write_text(json.dumps(saved | changed))
    featsift.load(path).save(path)
    assert handover.read(path)[2].cut_short == expected
