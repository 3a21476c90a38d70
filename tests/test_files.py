"""Outputs: they keep their permissions, spare the inputs, and are refused before the work."""

import os
import stat
from pathlib import Path

import polars as pl
import pytest
from selections import selection_of
from tables import planted

import featsift
from featsift import FeatsiftError, tasks
from featsift.cli import parser
from featsift.files import check_outputs, locate, replacing

TABLE = planted(60, 3)
SELECTION = selection_of(TABLE, ("x0", "/", "x1"))
QUICK = {"cv": 2, "n_jobs": 1, "method": "mrmr_ranking", "max_features": 1}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_parquet("t.parquet")
    SELECTION.save("s.json")
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def command(line):
    arguments = parser().parse_args(line.split())
    arguments.handle(arguments)


@pytest.mark.parametrize("before", [0o600, 0o640, 0o664, 0o400], ids=oct)
def test_a_replaced_file_keeps_its_mode_and_is_private_until_then(before):
    Path("f").touch()
    os.chmod("f", before)
    with replacing("f") as outer:
        with replacing(outer) as inner:
            inner.write_text("new")
            assert mode(inner) == 0o600
        assert mode(outer) == 0o600
    assert (mode("f"), Path("f").read_text()) == (before, "new")


def test_a_new_file_gets_the_usual_mode():
    with replacing("f") as outer, replacing(outer) as inner:
        inner.write_text("new")
    assert mode("f") == 0o644


@pytest.mark.parametrize("name", ["f.parquet", "f.csv", "f.arrow"])
def test_streamed_features_are_private_while_they_are_written(name, monkeypatch):
    Path(name).touch(0o600)
    modes = []
    monkeypatch.setattr(
        "featsift.selection.monitoring.check_gross_drift",
        lambda *_: modes.extend(mode(each) for each in Path().glob(".*")) or [],
    )
    tasks.apply("s.json", "t.parquet", out=name)
    assert (modes, mode(name)) == ([0o600], 0o600)


def test_a_tasks_artifacts_keep_their_modes():
    names = ["selection", "mrmr_ranking"]
    paths = tasks.compute(names, TABLE, "y", out="run", **QUICK).values()
    for path in paths:
        os.chmod(path, 0o640)
    tasks.compute(names, TABLE, "y", out="run", **QUICK)
    assert [mode(path) for path in paths] == [0o640, 0o640]


RUN = "--target y --no-evaluate --out out"
# The input, the output that is made a link to it, and the call.
OVERWRITES = {
    "report": ("t.parquet", "r.html", lambda: featsift.write_report("t.parquet", "y", "r.html")),
    "report new_rows": (
        "t.parquet",
        "r.html",
        lambda: featsift.write_report(TABLE, "y", "r.html", new_rows="t.parquet"),
    ),
    "report previous": (
        "s.json",
        "r.html",
        lambda: featsift.write_report(TABLE, "y", "r.html", previous="s.json"),
    ),
    "compute": (
        "t.parquet",
        "out/training_features.parquet",
        lambda: tasks.compute("training_features", "t.parquet", "y", out="out"),
    ),
    "compute previous": (
        "s.json",
        "out/selection.json",
        lambda: tasks.compute("selection", TABLE, "y", out="out", previous="s.json"),
    ),
    "apply": ("s.json", "f.csv", lambda: tasks.apply("s.json", TABLE, out="f.csv")),
    "apply lazily": (
        "t.parquet",
        "f.parquet",
        lambda: tasks.apply("s.json", pl.scan_parquet("t.parquet"), out="f.parquet"),
    ),
    "drift": (
        "t.parquet",
        "d.parquet",
        lambda: tasks.drift("s.json", "t.parquet", out="d.parquet"),
    ),
    "run": ("t.parquet", "out/features.parquet", lambda: command(f"run t.parquet {RUN}")),
    "run --new-rows": (
        "t.parquet",
        "out/features.parquet",
        lambda: command(f"run other.csv {RUN} --new-rows t.parquet"),
    ),
    "run --tune": ("t.parquet", "out/tuning.json", lambda: command(f"run t.parquet {RUN} --tune")),
    "demo --previous": (
        "s.json",
        "out/selection.json",
        lambda: command("demo --out out --previous s.json"),
    ),
    "lineage": ("s.json", "g.dot", lambda: command("lineage s.json --out g.dot")),
}


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("case", OVERWRITES)
def test_no_entry_point_writes_over_an_input(case, link):
    source, output, call = OVERWRITES[case]
    Path("out").mkdir()
    link(Path(source).absolute(), output)
    before = snapshot()
    with pytest.raises(FeatsiftError, match="is an input"):
        call()
    assert snapshot() == before


def test_a_given_artifact_is_neither_written_again_nor_replaced_by_another():
    paths = tasks.compute("mrmr_ranking", TABLE, "y", out="run", **QUICK)
    file = os.stat(paths["mrmr_ranking"]).st_ino
    assert tasks.compute("mrmr_ranking", TABLE, "y", out="run", given=paths, **QUICK) == paths
    assert os.stat(paths["mrmr_ranking"]).st_ino == file
    moved = Path(paths["mrmr_ranking"]).rename("run/univariate_scores.parquet")
    with pytest.raises(FeatsiftError, match="is an input"):
        tasks.compute("univariate_scores", TABLE, "y", out="run", given=moved, **QUICK)


@pytest.mark.parametrize(
    ("source", "inside", "outside"),
    [
        ("parts", "parts/new/f.parquet", "parts2/f.parquet"),
        ("parts", "t.parquet", "u.parquet"),
        ("parts/*.parquet", "parts/f.parquet", "parts/new/f.parquet"),
        ("parts/**/*.parquet", "parts/a/b/f.parquet", "parts/f.csv"),
    ],
)
def test_an_output_does_not_join_a_table_of_many_files(source, inside, outside):
    Path("parts").mkdir()
    Path("parts/one.parquet").symlink_to("../t.parquet")
    check_outputs([outside], [source])
    with pytest.raises(FeatsiftError, match="would be part of one"):
        check_outputs([inside], [source])


@pytest.mark.parametrize(
    "address",
    ["nosuch://bucket/x", Path("nosuch://bucket/x"), Path("nosuch://bucket/x").absolute()],
    ids=["text", "collapsed", "absolute"],
)
@pytest.mark.parametrize(
    "call",
    [
        lambda place: SELECTION.save(f"{place}.json"),
        lambda place: featsift.lineage(SELECTION).save(f"{place}.dot"),
        lambda place: featsift.select("absent.csv", "y", cache_dir=place),
        lambda place: featsift.write_report("absent.csv", "y", place),
        lambda place: tasks.compute("selection", "absent.csv", "y", out=place),
        lambda place: tasks.apply("s.json", "absent.csv", out=f"{place}.csv"),
        lambda place: tasks.drift("s.json", "absent.csv", out=f"{place}.json"),
        lambda place: command(f"run absent.csv --target y --out {place}"),
        lambda place: command(f"run absent.csv --target y --cache-dir {place}"),
        lambda place: command(f"get absent.csv selection --target y --cache-dir {place}"),
        lambda place: command(f"apply s.json absent.csv --out {place}.csv"),
    ],
)
def test_an_unusable_address_is_refused_before_the_table_is_read(call, address):
    before = snapshot()
    with pytest.raises(
        FeatsiftError, match=r"no driver for nosuch|lost a slash|cannot be the address"
    ):
        call(address)
    assert snapshot() == before


@pytest.mark.parametrize(
    "path", ["C:/runs/f", "run/2024-01-31T10:00:00/f", "a:b/f", "run/notes:/f"]
)
def test_a_colon_alone_makes_no_address(path):
    Path("run/notes:").mkdir(parents=True)
    check_outputs([path], [])
    assert locate(path) == Path(path)
