"""A file's bytes as lines of text."""

import codecs
import contextlib
import gzip
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, TextIO

from featsift.errors import FeatsiftError
from featsift.memory import require_memory
from featsift.reading.table import TOO_LARGE, flag

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# What spreadsheets and databases write. Among all its encodings, chardet takes € for Hebrew.
_LEGACY = (
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
    *("mac-roman", "cp850", "iso8859-2", "koi8-r"),
)
# By far the commonest. A table's few signs, such as £, fit others about as well.
_PRIOR: dict[str | None, int] = {"Windows-1252": 2}
_EXAMINED_BYTES = 200_000
_UNPACKED_BYTES = 1 << 24  # at a time
_NAME_IT = f"name its encoding, as with {flag('encoding', 'cp1252')}."


@dataclass(frozen=True)
class TextFile:
    path: Path
    content: bytes | None  # of a packed file or a pipe. Any other is read from the disk as needed
    encoding: str = "utf-8"
    notes: tuple[str, ...] = ()

    @classmethod
    def open(cls, path: Path, encoding: str | None, usual: str | None = None) -> "TextFile":
        """A file that is not Unicode is taken to be in the `usual` encoding, if there is one."""
        import chardet

        file = cls(path, _unpack(path) if path.suffix.lower() == ".gz" else _read_pipe(path))
        if encoding:
            return replace(file, encoding=encoding)
        guesses = chardet.detect_all(
            file._find_telling_bytes(),
            ignore_threshold=True,
            include_encodings=_UNICODE if usual else _UNICODE + _LEGACY,
            no_match_encoding=None,
        )
        found = max(guesses, key=lambda g: g["confidence"] * _PRIOR.get(g["encoding"], 1))[
            "encoding"
        ]
        if not (encoding := found or usual):
            raise FeatsiftError(
                f"{path.name} is not text in a known encoding. If it is in another format, give it "
                f"that suffix, such as .parquet, .xlsx or .csv.gz. If it is text, {_NAME_IT}"
            )
        file = replace(file, encoding=encoding)
        note = f"{path.name} was read as {encoding}. If its letters look wrong, {_NAME_IT}"
        return replace(file, notes=(note,)) if found and file.legacy_encoding else file

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.content is None else len(self.content)

    @property
    def legacy_encoding(self) -> str | None:
        """The encoding, unless it is one that shows itself in any file."""
        is_unicode = codecs.lookup(self.encoding).name.startswith(("ascii", "utf"))
        return None if is_unicode else self.encoding

    @contextlib.contextmanager
    def read(self) -> Iterator[TextIO]:
        try:
            with io.TextIOWrapper(self._open_bytes(), self.encoding) as text:
                yield text
        except UnicodeError as error:
            raise FeatsiftError(
                f"{self.path.name} is not {self.encoding} text ({error}). To read it, {_NAME_IT}"
            ) from None

    def _open_bytes(self) -> BinaryIO:
        return self.path.open("rb") if self.content is None else io.BytesIO(self.content)

    def _find_telling_bytes(self) -> bytes:
        """The first stretch that is not plain ASCII, as the one accent may be on the last line."""
        with self._open_bytes() as file:
            first = block = file.read(_EXAMINED_BYTES)
            while block and block.isascii():
                block = file.read(_EXAMINED_BYTES)
        return block or first


def _read_pipe(path: Path) -> bytes | None:
    return None if path.is_file() else path.read_bytes()


def _unpack(path: Path) -> bytes:
    unpacked = io.BytesIO()
    with path.open("rb") as packed, gzip.open(packed) as file:
        while unpacked.write(file.read(_UNPACKED_BYTES)):
            # The size in a gzip trailer wraps at 4 GB, so go by the ratio seen so far.
            size = unpacked.tell() * path.stat().st_size / packed.tell()
            require_memory(2 * size - unpacked.tell(), f"unpacking {path.name}", TOO_LARGE)
    return unpacked.getvalue()
