"""Fonts for the characters that matplotlib's own lacks, such as Japanese ones."""

import contextlib
import functools
import logging
import os
import threading
from collections.abc import Iterator

from matplotlib import font_manager

from featsift.process import ignoring_warnings

OWN = "DejaVu Sans"
_DRAWING = threading.RLock()


def families(text: str) -> tuple[list[str], str]:
    """The families for matplotlib to fall back on, and the characters that no font has."""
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
    """From matplotlib's saved list of fonts, or else a new one, which has those installed since."""
    return _find(character, font_manager.fontManager) or _find(character, _list_anew())


_list_anew = functools.cache(font_manager.FontManager)


def _find(character: str, fonts: font_manager.FontManager) -> str | None:
    in_turn = sorted(fonts.ttflist, key=lambda f: (f.name != OWN, "Sans" not in f.name, f.fname))
    for path in (each.fname for each in in_turn if "Last" not in each.name):  # Last Resort: boxes
        if os.path.exists(path) and (font := font_manager.get_font(path)).get_char_index(
            ord(character)
        ):
            if fonts is not font_manager.fontManager:
                font_manager.fontManager.addfont(path)
            return font.family_name
    return None
