"""Writing files: only locally, never over an input, and so that a failure leaves the old ones."""

import fnmatch
import glob
import os
import re
import stat
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from featsift.errors import FeatsiftError

_SCHEME = re.compile(r"[A-Za-z][\w+.:-]+:")  # one letter would be a drive
_SCANNED = re.compile(r"SCAN \[(.+?)(?:, \.\.\. \d+ other sources?)?\]$", re.MULTILINE)
_ACL = "system.posix_acl_access"


def local_path(path: str | os.PathLike[str]) -> Path:
    """The path with `~` expanded. An address is refused, even as `Path` leaves it: `s3:/bucket`."""
    local = Path(path).expanduser()
    has_scheme = any(
        _SCHEME.fullmatch(folder.name) and (len(folder.parts) == 1 or not os.path.isdir(folder))
        for folder in (local, *local.parents)
    )
    if has_scheme or "://" in os.fspath(path):
        raise FeatsiftError(f"{path} is an address, not a local path. Use a mounted folder.")
    return local


def check_outputs(outputs: Iterable[str | os.PathLike[str]], inputs: Iterable[object]) -> None:
    """Refuse, before the work, a file that cannot be written or that would change an input.

    An input may be a file, a folder, a pattern or a LazyFrame. Whatever else is in memory is safe.
    """
    sources = [Path(path).expanduser() for each in inputs for path in list_paths(each)]
    for path in map(local_path, outputs):
        if any(_would_change(source, path) for source in sources):
            raise FeatsiftError(
                f"{path} is an input, or would be part of one. Write somewhere else."
            )
        _require_writable(path)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """An empty scratch file beside `path`, which takes its place if the block raises no error.

    If there is a file to replace, the scratch is private until it takes on that one's permissions.
    """
    final = local_path(path)
    _require_writable(final)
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


def _require_writable(path: Path) -> None:
    if os.path.isdir(path):
        raise FeatsiftError(f"cannot write {path}: it is a folder. Name a file instead.")
    if os.path.exists(path) and not path.is_file():
        raise FeatsiftError(f"cannot write {path}: it is a device or a pipe. Name a file.")
    nearest = next(filter(os.path.exists, path.absolute().parents))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        cause = "is read-only" if nearest.is_dir() else "is a file, not a folder"
        raise FeatsiftError(f"cannot write {path}: {nearest} {cause}. Choose another path.")


def list_paths(source: object) -> list[str]:
    """The files, folders or patterns that an input is read from."""
    if isinstance(source, str | os.PathLike):
        return [os.fsdecode(source)] if source else []
    polars = sys.modules.get("polars")
    if polars is None or not isinstance(source, polars.LazyFrame):
        return []
    try:  # its plan names the first file of each scan
        return _SCANNED.findall(source.explain(optimized=False))
    except (OSError, polars.exceptions.PolarsError):  # the reader will say what is wrong with it
        return []


def _would_change(source: Path, output: Path) -> bool:
    """Whether the output is one of the source's files by any link, or would be read as one."""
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
