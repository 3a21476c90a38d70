"""Files, local or at an address. None is written over an input, and a failure leaves the old."""

import fnmatch
import glob
import json
import os
import re
import stat
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeGuard
from urllib.parse import unquote_to_bytes

from featsift.addresses import Address
from featsift.errors import FeatsiftError

Location = Path | Address
PathOrAddress = str | os.PathLike[str] | Address  # as a caller may give it

_LOCAL_SCHEME = re.compile(r"(?i)^(file|local)://(localhost(?=/))?")
_SCHEME = re.compile(r"[A-Za-z][\w+.:-]+:")  # one letter would be a drive
_SCANNED = re.compile(r"SCAN \[(.+?)(?:, \.\.\. \d+ other sources?)?\]$", re.MULTILINE)
_ACL = "system.posix_acl_access"
# These have the Arrow stream interface too, and are no streams.
_IN_MEMORY = {
    "polars": ("DataFrame", "LazyFrame", "Series"),
    "pandas": ("DataFrame", "Series"),
    "pyarrow": ("Table", "RecordBatch", "ChunkedArray"),
}


def is_path(source: object) -> TypeGuard[PathOrAddress]:
    return isinstance(source, str | os.PathLike | Address)


def is_stream(source: object) -> bool:
    """Whether its rows come through the Arrow stream interface, as a query's result does."""
    return hasattr(type(source), "__arrow_c_stream__") and not any(
        isinstance(source, getattr(sys.modules.get(module), kind, ()))
        for module, kinds in _IN_MEMORY.items()
        for kind in kinds
    )


def locate(path: PathOrAddress) -> Location:
    """The address, or else the local path with `~` expanded. Nothing is contacted."""
    if isinstance(path, Address):
        return path
    text = os.fsdecode(path)
    if local := _LOCAL_SCHEME.match(text):
        text = text[local.end() :]
        if local[1].lower() == "file":  # a URI, as `Path.as_uri` writes it
            text = os.fsdecode(unquote_to_bytes(os.fsencode(text)))
    return Address.parse(text) or Path(text).expanduser()


def check_outputs(outputs: Iterable[PathOrAddress], inputs: Iterable[object]) -> None:
    """Refuse, before the work, a file that cannot be written or that would change an input.

    An input may be a file, a folder, a pattern, a LazyFrame or a DuckDB relation. No other stream
    tells its files.
    """
    sources = [path for each in inputs for path in list_paths(each)]
    paths = list(map(locate, outputs))
    for path in paths:
        if any(_would_change(source, path) for source in sources):
            raise FeatsiftError(
                f"{path} is an input, or would be part of one. Write somewhere else."
            )
        _require_writable(path)
    for address in {each.parent: each for each in paths if isinstance(each, Address)}.values():
        address.require_writable()


@contextmanager
def replacing(path: PathOrAddress) -> Iterator[Path]:
    """An empty local scratch file, which takes the place of `path` if the block raises no error.

    If there is a file to replace, the scratch is private until it takes on that one's permissions.
    """
    with replacing_all([path]) as [scratch]:
        yield scratch


@contextmanager
def replacing_all(paths: Iterable[PathOrAddress]) -> Iterator[list[Path]]:
    """As `replacing`, for several files. None is replaced until all are written and sent."""
    finals = list(map(locate, paths))
    with ExitStack() as stack:
        scratches = []
        for final in finals:
            _require_writable(final)
            scratch = _moved_to(final) if isinstance(final, Path) else _temporary(final)
            scratches.append(stack.enter_context(scratch))
        yield scratches
        for final, file in zip(finals, scratches, strict=True):
            if isinstance(final, Address):
                stack.enter_context(final.replaced_by(file))


@contextmanager
def _moved_to(final: Path) -> Iterator[Path]:
    scratch = final.parent / f".{uuid.uuid4().hex}{final.suffix}"
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch(0o600 if final.exists() else 0o666, exist_ok=False)
        yield scratch
        with suppress(OSError):  # there is no earlier file, or the file system has no permissions
            _copy_permissions(final, scratch)
        scratch.replace(final)
    except OSError as error:
        cause = str(error.strerror or error).replace(scratch.name, final.name)
        raise FeatsiftError(f"cannot write {final}: {cause}. Choose another path.") from error
    except FeatsiftError as error:  # a writer inside knows the file only by its scratch name
        error.args = (str(error).replace(scratch.name, final.name),)
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def _temporary(final: Address) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix="featsift-") as folder:
            (scratch := Path(folder, final.name)).touch()
            yield scratch
    except OSError as error:
        raise FeatsiftError(
            f"cannot write a local copy of {final}: {error.strerror or error}. "
            "Set TMPDIR to a folder with room for it."
        ) from error


def require_no_scheme(path: Path) -> None:
    """Refuse what `Path` leaves of an address: `s3:/bucket`."""
    for folder in (path, *path.parents):
        if _SCHEME.fullmatch(folder.name) and (len(folder.parts) == 1 or not os.path.isdir(folder)):
            raise FeatsiftError(
                f"an address with {folder.name}// was made a local path, which lost a slash. "
                "Pass it as text."
            )


def _require_writable(path: Location) -> None:
    if path.is_dir() if isinstance(path, Address) else os.path.isdir(path):
        raise FeatsiftError(f"cannot write {path}: it is a folder. Name a file instead.")
    if isinstance(path, Address):
        return
    require_no_scheme(path)
    if os.path.exists(path) and not path.is_file():
        raise FeatsiftError(f"cannot write {path}: it is a device or a pipe. Name a file.")
    nearest = next(filter(os.path.exists, path.absolute().parents))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        cause = "is read-only" if nearest.is_dir() else "is a file, not a folder"
        raise FeatsiftError(f"cannot write {path}: {nearest} {cause}. Choose another path.")


def list_paths(source: object) -> list[Location]:
    """The files, folders or patterns that an input is read from."""
    if is_path(source):
        return [locate(source)] if source else []
    if isinstance(source, getattr(sys.modules.get("duckdb"), "DuckDBPyRelation", ())):
        return [locate(name) for name in _list_queried(source) if name]
    polars = sys.modules.get("polars")
    if polars is None or not isinstance(source, polars.LazyFrame):
        return []
    try:  # its plan names the first file of each scan
        return list(map(locate, _SCANNED.findall(source.explain(optimized=False))))
    except (OSError, polars.exceptions.PolarsError):  # the reader will say what is wrong with it
        return []


def _list_queried(relation: Any) -> list[str]:
    """The files that a DuckDB relation's SQL names. Its plan names none."""
    duckdb = sys.modules["duckdb"]
    try:
        with duckdb.connect(config={"threads": 1}) as parser:
            parsed = parser.execute("SELECT json_serialize_sql(?)", [relation.sql_query()])
            tree = json.loads(parsed.fetchone()[0])
    except duckdb.Error:  # the reader will say what is wrong with it
        return []
    names = []
    for node in _walk(tree):
        if node.get("type") == "BASE_TABLE":  # unquoted, t.csv is parsed as a schema and a table
            parts = (node.get(f"{part}_name") for part in ("catalog", "schema", "table"))
            if "." in (name := ".".join(filter(None, parts))):
                names.append(name)
        elif node.get("type") == "TABLE_FUNCTION":  # as in read_csv(['a.csv'], delim = '/')
            call = node["function"]  # its keys depend on the version of DuckDB
            first = _walk((call.get("arguments") or call.get("children") or [])[:1])
            names += [
                text
                for each in first
                for key in ("value", "text")
                if isinstance(text := each.get(key), str)
            ]
    return names


def _walk(tree: Any) -> Iterator[dict[str, Any]]:
    """Every object in parsed JSON."""
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else ():
        yield from _walk(branch)


def _would_change(source: Location, output: Location) -> bool:
    """Whether the output is one of the source's files by any link, or would be read as one."""
    if isinstance(source, Address) or isinstance(output, Address):
        return isinstance(source, Address) and isinstance(output, Address) and source.covers(output)
    written = Path(os.path.realpath(output))
    parts: Iterable[str | Path] = [source]
    if os.path.isdir(source):
        if source.resolve() in written.parents:
            return True
        parts = source.rglob("*")
    elif not os.path.exists(source):
        pattern = os.path.realpath(source)
        is_deep = "**" in pattern and fnmatch.fnmatch(str(written), pattern.replace("**/", "*"))
        if is_deep or written.match(pattern):
            return True
        parts = glob.iglob(str(source), recursive=True)
    return os.path.exists(written) and any(map(written.samefile, filter(os.path.exists, parts)))


def _copy_permissions(old: Path, new: Path) -> None:
    """The owner, the group, the mode and any access control list, as far as this user may."""
    status = old.stat()
    mode = stat.S_IMODE(status.st_mode)
    if sys.platform != "win32":
        for owner in (-1, status.st_uid):
            with suppress(OSError):
                os.chown(new, owner, status.st_gid)
    if new.stat().st_gid != status.st_gid:  # the old group's rights must not pass to another
        mode &= ~stat.S_IRWXG
    elif sys.platform == "linux":
        with suppress(OSError):
            os.removexattr(new, _ACL)  # inherited from the folder
        with suppress(OSError):
            os.setxattr(new, _ACL, os.getxattr(old, _ACL))
    new.chmod(mode)
