"""The cache's folder: a file for each result, which is a checksum and then a pickle."""

import hashlib
import io
import pickle
from pathlib import Path
from typing import Any

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError
from featsift.execution.budget import Deadline
from featsift.execution.workers import Workers
from featsift.files import replacing
from featsift.selection import Selection

_CHECKSUM_BYTES = 32
_BYTES_A_SECOND = 100e6  # a large result that was made faster than this is not worth a file


def read(file: Path) -> Any:
    """The stored result, or None if there is none that is whole."""
    try:
        content = memoryview(file.read_bytes())
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return pickle.loads(payload) if checksum == _checksum(file, payload) else None
    except Exception:  # absent, or of a class that is no longer there
        return None


def write(file: Path, result: Any, seconds: float) -> None:
    """Store a result that took this long, if it can be stored and is worth it."""
    if isinstance(result, CheckedData | Selection | None):  # quick to make; tells of its own run
        return
    buffer = io.BytesIO()
    try:
        _Pickler(buffer).dump(result)
    except (pickle.PicklingError, TypeError, AttributeError):
        return
    payload = buffer.getbuffer()
    if len(payload) < 1e6 + seconds * _BYTES_A_SECOND:
        try:
            with replacing(file) as scratch, scratch.open("wb") as opened:
                opened.writelines([_checksum(file, payload), payload])
        except FeatsiftError as error:
            raise FeatsiftError(f"cache_dir cannot be used: {error}") from error


def _checksum(file: Path, payload: memoryview) -> bytes:
    digest = hashlib.sha256(file.name.encode())
    digest.update(payload)
    return digest.digest()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Workers | Deadline):
            raise pickle.PicklingError("it tells of one run's clock or cores")
        return NotImplemented
