"""The memory that a workbook takes once parsed, told without parsing it.

The parser lays out every cell up to the farthest in use, and gives each its own copy of a text
that the file stores once.
"""

import re
import struct
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate
from zipfile import ZipFile

from featsift import memory

_CELL_BYTES = 100  # the parser's grid, and ours as text and as numbers
_TEXT_COPIES = 4  # the parser's, Python's, and ours before and after trimming
_SHARED_CELL = re.compile(rb"""t=["']s["'][^>]*>\s*<(?:\w+:)?v>\s*(\d+)""")

# Records of an xls file, each a type and a length, in two bytes apiece, and then its content.
_XLS_START = b"\x09\x08\x10\x00\x00\x06\x05\x00"
_XLS_SHARED_CELL = re.compile(rb"\xfd\x00\x0a\x00.{6}(.{4})", re.DOTALL)
_SHARED_TEXTS, _CONTINUE, _END = 0xFC, 0x3C, 0x0A
_WIDE, _PHONETIC, _RICH = 1, 4, 8  # the flags of a text
_LONGEST_XLS_TEXT = 2**16


def measure_unzipped(archive: ZipFile) -> int:
    return 3 * sum(p.file_size for p in archive.infolist() if p.filename.endswith((".xml", ".bin")))


def measure_xlsx(archive: ZipFile) -> int:
    names = archive.namelist()
    texts = b"".join(archive.read(name) for name in names if "sharedstrings" in name.lower())
    lengths = list(map(len, re.split(rb"<(?:\w+:)?si\b", texts)[1:]))
    cells = text = 0
    for sheet in (archive.read(name) for name in names if "worksheets/" in name):
        cells = max(cells, _extent(sheet))
        if not memory.fits(text + _TEXT_COPIES * max(lengths, default=0) * sheet.count(b"v>") / 2):
            text += _measure_copies(map(int, _SHARED_CELL.findall(sheet)), lengths)
    return _CELL_BYTES * cells + text


def measure_xls(data: bytes) -> int:
    places = _XLS_SHARED_CELL.findall(data)
    if memory.fits(_TEXT_COPIES * len(places) * _LONGEST_XLS_TEXT):
        return 0
    return _measure_copies((int.from_bytes(each, "little") for each in places), _list_lengths(data))


def _measure_copies(places: Iterable[int], lengths: Sequence[int]) -> int:
    return _TEXT_COPIES * sum(lengths[place] for place in places if place < len(lengths))


def _extent(sheet: bytes) -> int:
    """Cells from A1 to the farthest value. The declared range also counts formatted blanks."""

    def area(cells: list[tuple[bytes, bytes]]) -> int:
        letters = max({column for column, _ in cells}, key=lambda c: (len(c), c), default=b"")
        width = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
        return width * max((int(row) for _, row in cells), default=0)

    declared = area(re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet[:4096]))
    if 0 < declared < len(sheet):
        return declared
    return area(re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', sheet))


def _list_lengths(data: bytes) -> list[int]:
    """The lengths of an xls file's shared texts; none unless they are stored in one piece."""
    records: list[bytes] = []
    at = data.find(_XLS_START)
    while 0 <= at <= len(data) - 4:
        kind, size = struct.unpack_from("<HH", data, at)
        if kind == (_CONTINUE if records else _SHARED_TEXTS):
            records.append(data[at + 4 : at + 4 + size])
        elif records or kind == _END:
            break
        at += 4 + size
    table, ends = b"".join(records), list(accumulate(map(len, records)))

    def number(start: int, size: int) -> int:
        return int.from_bytes(table[start : start + size], "little")

    lengths, at = [], 8
    while at < len(table):
        length, flags = number(at, 2), number(at + 2, 1)
        lengths.append(length)
        at, after = at + 3, 0
        for flag, size, unit in ((_RICH, 2, 4), (_PHONETIC, 4, 1)):
            if flags & flag:
                at, after = at + size, after + unit * number(at, size)
        for end in ends[bisect_left(ends, at) :]:  # each further record restates the flags
            if at + (length << (flags & _WIDE)) <= end:
                break
            length -= (end - at) >> (flags & _WIDE)
            at, flags = end + 1, number(end, 1)
        at += (length << (flags & _WIDE)) + after
    return lengths if len(lengths) == number(4, 4) else []
