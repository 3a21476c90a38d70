"""Fonts for the characters that matplotlib's own lacks, such as Japanese ones."""

import contextlib
import functools
import logging
import threading
from collections.abc import Iterator

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from featsift.process import ignoring_warnings

OWN = "DejaVu Sans"
_PREFERRED = ("cjk", "hiragino", "yugoth", "meiryo", "gothic", "ipa", "noto")
_DRAWING = threading.RLock()


def families(text: str) -> tuple[list[str], str]:
    """The font families that draw the text, and the characters that no installed font has."""
    homes = {c: _family_with(c) for c in dict.fromkeys(text) if not c.isascii()}
    found = dict.fromkeys([OWN, *filter(None, homes.values())])
    return list(found), "".join(c for c, family in homes.items() if family is None)


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Without a warning for each missing glyph, or a log line for each font that has no bold.

    One thread draws at a time, since matplotlib's logger and settings are the whole process's.
    """
    logger = logging.getLogger(font_manager.__name__)
    with _DRAWING, ignoring_warnings():
        was_disabled = logger.disabled
        logger.disabled = True
        try:
            yield
        finally:
            logger.disabled = was_disabled


@functools.cache
def _family_with(character: str) -> str | None:
    if font_manager.get_font(font_manager.findfont(OWN)).get_char_index(ord(character)):
        return OWN
    for path in _installed():
        with contextlib.suppress(OSError, RuntimeError, ValueError):  # a broken or bitmap font
            font = FT2Font(path)
            if font.get_char_index(ord(character)) and "last" not in font.family_name.lower():
                return _registered(path)
    return None


@functools.cache
def _installed() -> list[str]:
    """Asked of the system, because matplotlib's list misses fonts installed after it."""

    def merit(path: str) -> tuple[int, bool, str]:
        name = path.lower()
        place = next((at for at, word in enumerate(_PREFERRED) if word in name), len(_PREFERRED))
        return place, "regular" not in name, name

    return sorted(font_manager.findSystemFonts(), key=merit)


@functools.cache
def _registered(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return font_manager.ttfFontProperty(FT2Font(path)).name
