"""Every input and output may be an address: in memory, and in slow tests on an S3 server."""

import gzip
import io
import json
import logging
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import fsspec
import polars as pl
import pytest
from fsspec.implementations.memory import MemoryFile, MemoryFileSystem
from hamilton.ad_hoc_utils import create_temporary_module
from polars.testing import assert_frame_equal
from selections import selection_of
from sklearn import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from tables import planted

import featsift
from featsift import FeatsiftError, FeatureSifter, Related, plot, read_table, reading, tasks
from featsift.cli import main
from featsift.errors import hide_credentials
from featsift.files import check_outputs, locate, replacing, replacing_all

TABLE = planted(60, 3)
SELECTION = selection_of(TABLE, ("x0", "/", "x1"))
QUICK = {"cv": 2, "n_jobs": 1, "method": "mrmr_ranking", "max_features": 1}
FLAGS = "--target y --cv 2 --n-jobs 1 --method mrmr_ranking --max-features 1 --no-evaluate"
SECRET = "made/up+s3cr3t"


class Vault(MemoryFileSystem):
    """A store that takes its password from the address, as SFTP does, and echoes it in errors."""

    protocol = "vault"
    is_down = False

    def __init__(self, password=None):
        super().__init__()
        if password != SECRET or self.is_down:
            raise RuntimeError(f"no entry with {password}") from KeyError(password)

    @staticmethod
    def _get_kwargs_from_urls(url):
        return {"password": url.partition("ann:")[2].partition("@")[0]}

    @classmethod
    def _strip_protocol(cls, path):
        path = path.removeprefix("vault://").rpartition("@")[2].partition("?")[0]
        return super()._strip_protocol(path)


fsspec.register_implementation("vault", Vault, clobber=True)


@pytest.fixture(autouse=True)
def empty_folders(tmp_path, monkeypatch):
    """No test may leave anything in the working folder or in that for temporary files."""
    (folder := tmp_path / "empty").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(MemoryFileSystem, "store", {})
    monkeypatch.setattr(MemoryFileSystem, "pseudo_dirs", [""])
    yield
    assert os.listdir(folder) == []


@pytest.fixture(scope="module")
def s3_server():
    """moto on this machine. With these settings, no client looks for keys or hosts elsewhere."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "made-up",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        patch.setitem(fsspec.config.conf, "s3", {"endpoint_url": settings["AWS_ENDPOINT_URL"]})
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                while not is_listening(port):
                    assert server.poll() is None
                    time.sleep(0.1)
                yield fsspec.filesystem("s3")
            finally:
                server.terminate()


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def s3(s3_server):
    s3_server.mkdir("bucket")
    yield s3_server
    s3_server.invalidate_cache()
    s3_server.rm("bucket", recursive=True)


@pytest.fixture(params=["memory", pytest.param("s3", marks=pytest.mark.slow)])
def bucket(request):
    if request.param == "s3":
        request.getfixturevalue("s3")
    return fill(f"{request.param}://bucket")


def fill(bucket):
    put(f"{bucket}/t.parquet", as_bytes(TABLE))
    SELECTION.save(f"{bucket}/s.json")
    return bucket


def as_bytes(table, writer="write_parquet"):
    getattr(table, writer)(buffer := io.BytesIO())
    return buffer.getvalue()


def put(address, content):
    system, path = fsspec.url_to_fs(address)
    system.pipe_file(path, content)


def contents(folder):
    system, path = fsspec.url_to_fs(folder)
    system.invalidate_cache()
    return {name[len(path) + 1 :]: system.cat_file(name) for name in system.find(path)}


@pytest.mark.parametrize("suffix", ["parquet", "csv", "csv.gz", "arrow", "xlsx"])
def test_a_table_of_any_format_is_read(bucket, suffix):
    writers = {"parquet": "write_parquet", "arrow": "write_ipc", "xlsx": "write_excel"}
    content = as_bytes(TABLE, writers.get(suffix, "write_csv"))
    put(address := f"{bucket}/new.{suffix}", gzip.compress(content) if "gz" in suffix else content)
    assert_frame_equal(read_table(address), TABLE)
    assert_frame_equal(SELECTION.transform(address), SELECTION.transform(TABLE))


@pytest.mark.parametrize("name", ["t", "t/", "t/*/part-*.parquet", "t/**/*.parquet", "t/a=?/*"])
def test_a_folder_or_a_pattern_reads_as_on_a_disk(bucket, tmp_path, name):
    files = {"a=1/part-2.parquet": TABLE[:10], "a=1/part-10.parquet": TABLE[10:30]}
    files |= {"a=2/part-1.parquet": TABLE[30:], "_log/0.parquet": TABLE, "a=1/.1.parquet": TABLE}
    for below, part in files.items():
        put(f"{bucket}/t/{below}", as_bytes(part))
        part.write_parquet(tmp_path / "t" / below, mkdir=True)
    put(f"{bucket}/t/_SUCCESS", b"")
    assert_frame_equal(read_table(f"{bucket}/{name}"), read_table(tmp_path / name))


def test_rows_that_are_read_later_keep_their_copy_and_read_only_their_columns(bucket):
    rows = reading.scan(f"{bucket}/t.parquet").rows.select("x1")
    assert_frame_equal(rows.collect(), TABLE.select("x1"))
    assert "PROJECT 1/" in rows.explain()


def test_a_call_downloads_once_and_the_next_sees_a_change(monkeypatch):
    bucket, fetched, get_file = fill("memory://bucket"), [], MemoryFileSystem.get_file
    monkeypatch.setattr(
        MemoryFileSystem, "get_file", lambda *given: fetched.append(given) or get_file(*given)
    )
    for table in (TABLE, TABLE[:50]):
        put(f"{bucket}/t.parquet", as_bytes(table))
        paths = tasks.compute("training_features", f"{bucket}/t.parquet", "y", out=bucket, **QUICK)
        assert len(fetched) == 1
        assert read_table(paths["training_features"]).height == table.height
        fetched.clear()


def test_tasks_hand_their_files_over_through_a_bucket(bucket):
    data, out = f"{bucket}/t.parquet", f"{bucket}/run/"
    ranked = tasks.compute("mrmr_ranking", data, "y", out=out, **QUICK)
    paths = tasks.compute("selection", data, "y", out=out, given=ranked, **QUICK)
    assert paths == {
        "mrmr_ranking": f"{out}mrmr_ranking.parquet",
        "selection": f"{out}selection.json",
    }
    assert tasks.compute("selection", data, "y", out=out, given=paths, **QUICK) == paths
    selection = featsift.load(paths["selection"])
    assert selection == featsift.select(TABLE, "y", **QUICK)
    features = tasks.apply(paths["selection"], data, out=f"{out}f.csv")
    assert_frame_equal(read_table(features), selection.transform(TABLE))
    assert not read_table(tasks.drift(paths["selection"], data, out=f"{out}d.parquet")).is_empty()
    assert set(contents(out)) == {"mrmr_ranking.parquet", "selection.json", "f.csv", "d.parquet"}


@pytest.mark.slow
def test_the_commands_the_report_and_the_drawings_take_addresses(bucket):
    data, out = f"{bucket}/t.parquet", f"{bucket}/run"
    for line in (
        f"run {data} {FLAGS} --new-rows {data} --out {out}",
        f"apply {out}/selection.json {data} --out {out}/new.arrow",
        f"drift {out}/selection.json {data}",
        f"lineage {out}/selection.json --out {out}/graph.dot",
    ):
        assert main(line.split()) == 0
    put(f"{bucket}/more.csv", b"k,z\n0,1\n1,2\n")
    selection = featsift.write_report(
        TABLE.with_columns(k=pl.int_range(pl.len()) % 2),
        "y",
        f"{out}/refit.html",
        evaluation=False,
        previous=f"{out}/selection.json",
        related={"more": Related(f"{bucket}/more.csv", key="k")},
        cv=2,
        n_jobs=1,
    )
    assert selection._settings["previous"] == "selection.json"
    plot.frontier(selection).savefig(f"{out}/plot")
    files = contents(out)
    assert set(files) == {
        *("selection.json", "features.parquet", "report.html", "new.arrow", "graph.dot"),
        *("refit.html", "plot.png"),
    }
    assert files["plot.png"].startswith(b"\x89PNG")
    assert f"featsift apply {out}/selection.json {data}" in files["report.html"].decode()


def test_a_file_address_is_a_local_path_and_needs_no_fsspec(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    SELECTION.save(f"file://{tmp_path}/s.json")
    TABLE.write_csv(tmp_path / "t.csv")
    assert_frame_equal(read_table(f"file://{tmp_path}/t.csv"), TABLE)
    with pytest.raises(FeatsiftError, match="is an input"):
        tasks.apply(tmp_path / "s.json", tmp_path / "t.csv", out=f"file://{tmp_path}/t.csv")
    with pytest.raises(FeatsiftError, match=r'pip install "\.\[remote\]"'):
        read_table("memory://bucket/t.csv")


def test_a_driver_that_is_not_installed_is_named(monkeypatch):
    driver = {"class": "absentfs.FileSystem", "err": "Install absentfs to access it"}
    monkeypatch.setitem(sys.modules["fsspec.registry"].known_implementations, "absent", driver)
    with pytest.raises(FeatsiftError, match=r"absent:// needs a driver\. Install absentfs"):
        SELECTION.save("absent://bucket/s.json")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda at: read_table(f"{at}/absent.csv"), "no such file: .*bucket/absent.csv"),
        (lambda at: read_table(f"{at}/*.json"), "no Parquet files in .*bucket/"),
        (lambda at: read_table(f"zip://t.csv::{at}/t.zip"), "cannot be a chain"),
        (lambda at: read_table(Path(f"{at}/t.parquet")), "Pass it as text"),
        (lambda at: featsift.load(f"{at}/absent.json"), "absent.json: .* does not exist"),
        (lambda at: SELECTION.save(f"{at}/t.parquet"), "may be your data"),
        (lambda at: SELECTION.save(at), "it is a folder"),
        (lambda at: check_outputs([f"{at}/run[1]/s.json"], []), "name its folders without"),
        (lambda at: featsift.Settings(cache_dir=at), "it holds pickles"),
        (lambda at: tasks.apply(f"{at}/s.json", at, out=f"{at}/a/f.csv"), "part of one"),
        (lambda at: check_outputs([f"{at}/t.parquet"], [f"{at}//t.parquet"]), "is an input"),
        (lambda at: check_outputs([f"{at}/a/b.pq"], [f"{at}/**/*.pq"]), "is an input"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(bucket, call, message):
    before = contents(bucket)
    with pytest.raises(FeatsiftError, match=message):
        call(bucket)
    assert contents(bucket) == before


def test_an_output_may_lie_beside_an_input(bucket):
    before = contents(bucket)
    check_outputs([f"{bucket}/t2/f.pq", f"{bucket}/a/b/f.pq"], [f"{bucket}/t", f"{bucket}/a/*.pq"])
    assert contents(bucket) == before


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_if_one_upload_breaks_off_every_old_file_stays(monkeypatch, failure):
    def write(file, content):
        if content == b"second":
            io.BytesIO.write(file, content[:3])
            raise failure
        return io.BytesIO.write(file, content)

    before = contents(bucket := fill("memory://bucket"))
    monkeypatch.setattr(MemoryFile, "write", write)
    for words in ([b"first", b"second"], [b"second", b"first"]):
        with (
            pytest.raises((FeatsiftError, KeyboardInterrupt)),
            replacing_all([f"{bucket}/s.json", f"{bucket}/t.parquet"]) as files,
        ):
            list(map(Path.write_bytes, files, words))
        assert contents(bucket) == before


@pytest.mark.slow
@pytest.mark.parametrize("failure", [ConnectionError, KeyboardInterrupt])
def test_an_upload_in_parts_that_breaks_off_leaves_no_part(s3, monkeypatch, failure):
    from s3fs import S3File

    def call(file, method, *arguments, call=S3File._call_s3, **options):
        if method == "upload_part" and options["PartNumber"] > 1:
            raise failure(SECRET)
        return call(file, method, *arguments, **options)

    before = contents(bucket := fill("s3://bucket"))
    monkeypatch.setattr(S3File, "_call_s3", call)
    with pytest.raises((FeatsiftError, KeyboardInterrupt)), replacing(f"{bucket}/s.json") as file:
        file.write_bytes(bytes(s3.default_block_size + 10_000_000))
    assert contents(bucket) == before
    assert s3.list_multipart_uploads("bucket") == []


@pytest.mark.slow
def test_a_bucket_that_is_absent_is_refused_before_the_work_and_not_made(s3):
    with pytest.raises(FeatsiftError, match="its bucket does not exist"):
        tasks.compute("selection", "absent.csv", "y", out="s3://buckit/run")
    assert s3.ls("", refresh=True) == ["bucket"]


@pytest.mark.slow
def test_what_another_worker_wrote_is_seen_and_guarded_under_any_scheme(s3):
    put("s3://bucket/t/1.parquet", as_bytes(TABLE))
    assert read_table("s3://bucket/t").height == 60
    other = fsspec.filesystem("s3", skip_instance_cache=True)
    other.pipe_file("bucket/t/2.parquet", as_bytes(TABLE))
    assert read_table("s3://bucket/t").height == 120
    with pytest.raises(FeatsiftError, match="is an input"):
        check_outputs(["s3a://bucket/t/1.parquet"], ["s3://bucket/t"])


@pytest.mark.slow
def test_a_signed_link_is_read_and_its_signature_stays_out_of_errors(s3):
    fill("s3://bucket")
    assert_frame_equal(read_table(s3.sign("bucket/t.parquet")), TABLE)
    assert featsift.load(s3.sign("bucket/s.json")) == SELECTION
    for call in (read_table, featsift.load):
        with pytest.raises(FeatsiftError, match="absent") as caught:
            call(s3.sign("bucket/absent.json"))
        assert "made-up" not in tell_all(caught.value)


def tell_all(error):
    """The traceback with every exception that can be reached from it, even a suppressed one."""
    links = (error.__cause__, error.__context__)
    return "".join([*traceback.format_exception(error), *map(tell_all, filter(None, links))])


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("sftp://ann:pw@host:22/a@b.csv", "sftp://***@b.csv"),
        ("sftp://ann:pw@host:22/t.csv?by=a@b&sig=1", "sftp://host:22/t.csv"),
        ("s3://KEY:se/cr+et@bucket/t.csv", "s3://bucket/t.csv"),
        ("ftp://ann@example.com:p@ss@host/t.csv", "ftp://host/t.csv"),
        ("https://token@host/t.csv?X-Amz-Signature=a/b&c=d", "https://host/t.csv"),
        ("http://host:8080/a@b.csv", "http://***@b.csv"),
        ("http://host:8080/t.csv", "http://host:8080/t.csv"),
        ("s3://bucket/t?token", "s3://bucket/t"),
        ("s3://bucket/a@b/t.csv", "s3://bucket/a@b/t.csv"),
        ("s3://token@bucket/t.csv?token", "s3://bucket/t.csv"),
        ("s3://bucket/part-?a.parquet", "s3://bucket/part-?a.parquet"),
        ("s3://bucket/?=1/day=2/a.parquet", "s3://bucket/?=1/day=2/a.parquet"),
        ("abfs://container@account/t.csv?sig=1", "abfs://container@account/t.csv"),
        ("s3://bucket/year=202?/month=1/*.parquet", "s3://bucket/year=202?/month=1/*.parquet"),
    ],
)
def test_an_address_is_shown_without_its_credentials(given, shown):
    assert str(locate(given)) == shown
    assert hide_credentials(f"at {given!r}, and {given}") == f"at {shown!r}, and {shown}"


@pytest.mark.parametrize("call", [read_table, featsift.load])
@pytest.mark.parametrize(
    "address",
    [
        "memory://u:12/s3cr3t@b/x",
        "memory://s3cr3t@b/x",
        "memory://u:p@s3cr3t/s3cr3t@b/x",
        "memory://b/x.parquet?s3cr3t",
        "memory://b/x?s3cr3t/s3cr3t.S3CR3T==",
        "memory://b/x.parquet?a[b]=s3cr3t",
        "memory://u:12/s3cr3t@b/x?s3cr3t",
    ],
)
def test_whatever_may_be_a_secret_stays_out_of_errors(call, address):
    with pytest.raises(FeatsiftError, match=r"memory://(\*\*\*@)?b/x") as caught:
        call(address)
    assert "s3cr3t" not in tell_all(caught.value) + repr(Related(address, key="x0"))


@pytest.mark.parametrize("folder", ["sftp://ann:pw@host/me@corp", "hdfs://host:8020/me@corp"])
def test_an_address_that_was_returned_masked_is_completed_from_another(folder):
    saved = locate(f"{folder}/run/s.json")
    assert locate(str(saved)).with_credentials_of(locate(f"{folder}/t.csv")) == saved


@pytest.mark.filterwarnings("ignore:mrmr_ranking makes no use of related")
def test_a_sifter_shows_no_credentials_and_keeps_them():
    fill("memory://host")
    put("memory://host/r.parquet", as_bytes(pl.DataFrame({"k": [0, 1], "v": [1.0, 2.0]})))
    related = {"r": {"data": signed("r.parquet"), "key": "k"}}
    unfitted = FeatureSifter(related=related).set_params(previous=signed("s.json"))
    X = TABLE.drop("y").with_columns(k=pl.int_range(60) % 2)
    fitted = FeatureSifter(related=related, **QUICK).fit(X, TABLE["y"])
    for sifter in (unfitted, clone(unfitted), pickle.loads(pickle.dumps(unfitted)), fitted):
        assert sifter.get_params()["related"] == related
        for model in (sifter, make_pipeline(sifter, Ridge())):
            assert "vault://host/r.parquet" in (shown := repr(model) + model._repr_html_())
            assert "s3cr3t" not in shown
    assert unfitted.get_params()["previous"] == signed("s.json")
    assert featsift.load(unfitted.previous) == SELECTION
    assert "s3cr3t" not in repr(featsift.Settings(related=related, previous=signed("s.json")))


def test_a_file_uri_is_percent_decoded(tmp_path):
    (folder := tmp_path / "sp ace é%20#").mkdir()
    TABLE.write_parquet(folder / "t.parquet")
    data, saved, out = ((folder / name).as_uri() for name in ("t.parquet", "s.json", "f.csv"))
    assert_frame_equal(read_table(data), TABLE)
    SELECTION.save(saved)
    tasks.apply(saved, data, out=out)
    assert sorted(os.listdir(folder)) == ["f.csv", "s.json", "t.parquet"]
    with pytest.raises(FeatsiftError, match="is an input"):
        tasks.apply(saved, folder / "t.parquet", out=data)


def signed(name):
    return f"vault://ann:{SECRET}@host/{name}?signature={SECRET}"


def test_tasks_return_no_credentials_and_take_what_they_returned():
    fill("memory://host")
    arguments = {"data": signed("t.parquet"), "target": "y", "out": signed("run"), **QUICK}
    ranked = tasks.compute("mrmr_ranking", **arguments)
    paths = tasks.compute("selection", given=ranked, **arguments)
    assert paths["selection"] == "vault://host/run/selection.json"
    written = tasks.apply(paths["selection"], signed("t.parquet"), out=signed("f.csv"))
    assert written == "vault://host/f.csv"
    assert not any(b"s3cr3t" in content for content in contents("memory://host").values())


@pytest.mark.slow
def test_no_credentials_are_printed_or_saved_by_the_commands(capsys):
    fill("memory://host")
    data, saved = signed("t.parquet"), signed("run/selection.json")
    for status, line in (
        (0, f"run {data} {FLAGS} --out {signed('run')} --json --new-rows {data}"),
        (0, f"apply {saved} {data} --out {signed('f.csv')}"),
        (0, f"lineage {saved} --out {signed('g.dot')}"),
        (0, f"export {saved} --out {signed('features.py')}"),
        (2, f"apply {saved} {data} {data} --out {signed('f.csv')}"),
        (2, f"apply {saved} {data} --related {data} --out {data}"),
    ):
        assert main(line.split()) == status
    printed = "".join(capsys.readouterr())
    assert "vault://host/f.csv" in printed and "s3cr3t" not in printed
    assert not any(b"s3cr3t" in content for content in contents("memory://host").values())


@pytest.mark.parametrize("is_down", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        read_table,
        featsift.load,
        lambda at: featsift.select(at, "y"),
        lambda at: featsift.select(TABLE, "y", previous=at),
        lambda at: featsift.select(TABLE, "y", related={"more": Related(at, key="x0")}),
        lambda at: featsift.Settings(cache_dir=at),
        lambda at: featsift.lineage(SELECTION).save(at),
        lambda at: tasks.apply(at, at, out=at),
        lambda at: tasks.compute("selection", TABLE, "y", out=signed("run"), given=at),
    ],
)
def test_no_credentials_reach_an_error_or_its_causes(call, is_down, monkeypatch, caplog):
    Vault.clear_instance_cache()
    monkeypatch.setattr(Vault, "is_down", is_down)
    with pytest.raises(FeatsiftError, match="vault://host/") as caught:
        call(signed("absent.csv"))
    assert "s3cr3t" not in tell_all(caught.value) + caplog.text


def test_no_credentials_reach_the_log_of_an_unforeseen_failure(monkeypatch, caplog):
    monkeypatch.setattr("featsift.dataflows.inputs.name_target", lambda *_: 1 / 0)
    with caplog.at_level(logging.ERROR), pytest.raises(ZeroDivisionError):
        featsift.select(f"vault://ann:{SECRET * 5}@host/t.csv", "y")
    assert "checked_data" in caplog.text and "s3cr3t" not in caplog.text


def test_no_credentials_are_among_the_saved_settings():
    def data(url: str, storage_options: dict, db_password: str) -> object:
        return TABLE

    own = {"url": signed("t"), "storage_options": {"key": SECRET}, "db_password": SECRET}
    related = {"more": Related(signed("more.csv"), key="x0")}
    driver = featsift.build_driver(
        create_temporary_module(data), previous=signed("s.json"), related=related, **own
    )
    described = driver.config["settings"].described()
    assert (described["previous"], described["url"]) == ("s.json", "vault://host/t")
    assert "s3cr3t" not in json.dumps(described) + repr(related)
