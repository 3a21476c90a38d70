"""Local copies of what readers cannot pass over again and again: streams, and remote files."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from featsift.addresses import Address
from featsift.errors import FeatsiftError
from featsift.reading import columnar

_Copy = TypeVar("_Copy")

# Each source is held beside its copy, so that no other object can take its `id`.
_shared: ContextVar[dict[object, tuple[object, Any]] | None] = ContextVar("copies", default=None)


@contextmanager
def copying_once() -> Iterator[None]:
    """Within this, all reads of one stream or address share a copy, and so see the same rows."""
    if _shared.get() is not None:
        yield
        return
    copies: dict[object, tuple[object, Any]] = {}
    token = _shared.set(copies)
    try:
        yield
    finally:
        _shared.reset(token)
        copies.clear()  # another thread may have inherited the context


def share(source: Any, make_copy: Callable[[Any], _Copy]) -> _Copy:
    if (copies := _shared.get()) is None:
        return make_copy(source)
    key = source if isinstance(source, Address) else id(source)
    if key not in copies:
        copies[key] = source, make_copy(source)
    return copies[key][1]


@contextmanager
def filling_folder(owner: object) -> Iterator[Path]:
    """A private temporary folder, which goes with its owner, or at once if the block fails."""
    folder = tempfile.mkdtemp(prefix="featsift-")
    remove = weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
    try:
        yield Path(folder)
    except BaseException:
        remove()
        raise


class Download:
    """A remote file, or the Parquet files of a folder or pattern, at a local `path`."""

    def __init__(self, address: Address) -> None:
        with filling_folder(self) as folder:
            self.path = folder / (address.name.lstrip(".") or "table")
            if address.is_file():
                address.download(self.path)
            elif address.is_dir():
                _download_parts(address, self.path, skipped=("_", "."))
            else:
                _download_parts(address, folder, skipped=(".",))
                self.path = folder / "**" / "*"

    def kept_by(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """The same rows, which keep these files for as long as they may read them."""

        def keep(part: pl.DataFrame, _: object = self) -> pl.DataFrame:
            return part

        return rows.map_batches(
            keep,
            predicate_pushdown=True,
            projection_pushdown=True,
            slice_pushdown=True,
            streamable=True,
            validate_output_schema=False,
        )


def _download_parts(address: Address, folder: Path, skipped: tuple[str, ...]) -> None:
    """Only the files that would be read on a local disk, where some starts of names are skipped."""
    if not (files := address.list_files()):
        raise FeatsiftError(f"no such file: {address}. Check the address and the credentials.")
    parts = [
        below
        for below, file in files.items()
        if columnar.has_part_name(file.name)
        if not any(step.startswith(skipped) for step in Path(below).parts)
    ]
    if not parts:
        raise FeatsiftError(f"no Parquet files in {address}. For any other format, name one file.")
    for below in parts:
        files[below].download(folder / below)
