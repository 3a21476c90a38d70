"""A file or folder at an address such as `s3://bucket/run`. Only this module calls fsspec."""

import os
import posixpath
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, Literal, Self

from featsift.errors import LOGIN, MASK, QUERY, FeatsiftError, hide_credentials

_ADDRESS = re.compile(
    rf"(?P<scheme>[A-Za-z][\w+.:-]+)://(?P<login>{LOGIN}|)(?P<path>.*?)(?P<query>{QUERY}.*|)",
    re.DOTALL,
)
_WILDCARD = re.compile(r"[*?\[]")
_CAUSES: dict[type, str] = {
    FileNotFoundError: "it or its bucket does not exist",
    PermissionError: "access was denied. Check the credentials and their rights",
}
_SENT_BYTES = 1 << 23  # at a time


@dataclass(frozen=True, repr=False)
class Address:
    """It has the few methods of `Path` that callers need. As text, it has no credentials."""

    scheme: str
    login: str  # such as "user:password@"
    path: str  # from the host or bucket on
    query: str  # such as "?signature=..."

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """None if the text is no address."""
        if (found := _ADDRESS.fullmatch(text)) is None:
            return None
        if re.search(r"::\w+://", text):  # which file such a chain leads to cannot be told
            raise FeatsiftError("an address cannot be a chain with '::'. Name the file itself.")
        path = found["path"].rstrip("/")
        return cls(found["scheme"].lower(), found["login"], path, found["query"])

    def __str__(self) -> str:
        if "@" in self.path:  # up to which the login may reach
            return hide_credentials(f"{self.scheme}://{self.login}{self.path}")
        return f"{self.scheme}://{self.path}"

    def __repr__(self) -> str:
        return f"Address({str(self)!r})"

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=posixpath.join(self.path, name))

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix

    @property
    def parent(self) -> Self:
        return replace(self, path=posixpath.dirname(self.path))

    def absolute(self) -> Self:
        return self

    def with_credentials_of(self, other: "Address") -> Self:
        """With the other's login and query, if it has none and both are on one host."""
        mine, theirs = (str(each).split("/")[:3] for each in (self, other))
        if self.login or self.query or mine != theirs:
            return self
        path = self.path
        if path.startswith(MASK):
            path = f"{other.path.rpartition('@')[0]}@{path.removeprefix(MASK)}"
        return replace(self, login=other.login, path=path, query=other.query)

    def is_file(self) -> bool:
        return self._find_type() == "file"

    def is_dir(self) -> bool:
        return self._find_type() == "directory"

    @contextmanager
    def open(self, mode: Literal["rb"]) -> Iterator[BinaryIO]:
        with self._calling("read") as (system, path), system.open(path, mode) as file:
            yield file

    def read_bytes(self) -> bytes:
        with self._calling("read") as (system, path):
            return bytes(system.cat_file(path))

    def list_files(self) -> dict[str, Self]:
        """The files in this folder or pattern, by their paths below its fixed part."""
        is_folder = self.is_dir()
        root = self if is_folder else replace(self, path=_WILDCARD.split(self.path)[0]).parent
        with self._calling("read") as (system, path):
            found = (system.find if is_folder else system.glob)(path, detail=True)
        files = (name for name, about in found.items() if about["type"] == "file")
        start = len(root._connection[1].rstrip("/"))
        return {(below := name[start:].lstrip("/")): root / below for name in files}

    def download(self, file: Path) -> None:
        with self._calling("read") as (system, path):
            file.parent.mkdir(parents=True, exist_ok=True)
            system.get_file(path, str(file))

    def covers(self, other: "Address") -> bool:
        """Whether the other is this file, or lies in this folder, or fits this pattern."""
        (store, mine), (other_store, theirs) = self._identify(), other._identify()
        from fsspec.utils import glob_translate

        is_within = f"{theirs}/".startswith(f"{mine}/")
        return store == other_store and (is_within or bool(re.match(glob_translate(mine), theirs)))

    def require_writable(self) -> None:
        """Only a trial shows whether the bucket is there, and whether this user may write to it."""
        with self._sent(Path(os.devnull)) as scratch, self._calling("write") as (system, _):
            system.rm_file(scratch)  # a move needs this right too

    @contextmanager
    def replaced_by(self, file: Path) -> Iterator[None]:
        """Send the file, which takes this one's place if the block raises no error."""
        with self._sent(file) as scratch:
            yield
            with self._calling("write") as (system, path):
                system.mv(scratch, path)

    @contextmanager
    def _sent(self, file: Path) -> Iterator[str]:
        """The path of a hidden copy beside this address, which lasts for the block.

        Sent to the address itself, a file that breaks off would replace the old one on many stores.
        """
        if _WILDCARD.search(self.parent.path):  # which fsspec expands when it moves a file
            raise FeatsiftError(f"cannot write {self}: name its folders without *, ? or [.")
        system, scratch = (self.parent / f".{uuid.uuid4().hex}")._connection
        target = None
        try:
            with self._calling("write"), file.open("rb") as source:
                if not system.async_impl:  # those are object stores, where it would make a bucket
                    system.makedirs(posixpath.dirname(scratch), exist_ok=True)
                with system.open(scratch, "wb") as target:
                    shutil.copyfileobj(source, target, _SENT_BYTES)
                target = None
            yield scratch
        finally:
            if target is not None:
                with suppress(Exception):
                    target.discard()  # the parts of an unfinished upload
            with suppress(Exception):
                system.rm_file(scratch)

    def _identify(self) -> tuple[object, str]:
        """The store and the path in it, however the address spells them."""
        system, path = self._connection
        store = (type(system), system.storage_options.get("host"))
        return store, posixpath.normpath(path.removesuffix(self.query))

    def _find_type(self) -> str | None:
        with self._calling("reach") as (system, path):
            system.invalidate_cache()  # another worker may have written since the last listing
            try:
                return str(system.info(path)["type"])
            except FileNotFoundError as error:
                if isinstance(cause := error.__cause__, OSError):  # HTTP says so of a host too
                    raise cause from None
                return None

    @cached_property
    def _connection(self) -> tuple[Any, str]:
        """The file system of fsspec, and the path as that spells it."""
        fsspec = _import_fsspec(self.scheme)
        with self._explaining("reach"):
            return fsspec.url_to_fs(f"{self.scheme}://{self.login}{self.path}{self.query}")

    @contextmanager
    def _calling(self, action: str) -> Iterator[tuple[Any, str]]:
        with self._explaining(action):
            yield self._connection

    @contextmanager
    def _explaining(self, action: str) -> Iterator[None]:
        """Tell only the kind of a driver's error. Its words may hold keys, from any source."""
        try:
            yield
        except FeatsiftError:
            raise
        except Exception as error:
            try:
                raise FeatsiftError(f"cannot {action} {self}: {_describe(error)}.") from None
            except FeatsiftError as ours:
                ours.__context__ = None  # `from None` alone leaves it for error trackers to find
                raise


def _import_fsspec(scheme: str) -> Any:
    """fsspec, if it has a driver for the scheme."""
    try:
        import fsspec
    except ImportError:
        raise FeatsiftError(
            f"an address such as {scheme}:// needs fsspec. "
            'In featsift\'s folder, run: pip install ".[remote]"'
        ) from None
    try:
        fsspec.get_filesystem_class(scheme)
    except ImportError as error:
        raise FeatsiftError(f"{scheme}:// needs a driver. {str(error).rstrip('.')}.") from error
    except ValueError:
        raise FeatsiftError(
            f"fsspec has no driver for {scheme}://. Use a scheme such as s3://, or a local path."
        ) from None
    return fsspec


def _describe(error: Exception) -> str:
    if type(error) in _CAUSES:
        return _CAUSES[type(error)]
    number = error.errno if isinstance(error, OSError) else None
    detail = f" ({os.strerror(number)})" if isinstance(number, int) and number > 0 else ""
    return (
        f"the driver raised {type(error).__name__}{detail}. Check the address and the credentials. "
        "Its message is left out, as it may hold them: fsspec.open shows it"
    )
