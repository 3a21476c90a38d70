"""Text, which is None if it is missing."""

import math
import re
from collections.abc import Collection, Mapping

from featsift.features.words import LONGEST_NUMERAL, MAX_CHARACTERS, NUMERAL


def is_same_text(text: str | None, other: str | None) -> float:
    return math.nan if text is None or other is None else float(text == other)


def is_among_texts(text: str | None, texts: Collection[str]) -> float:
    return math.nan if text is None else float(text in texts)


def to_words(text: str | None, characters: Mapping[int, int | None]) -> str | None:
    """Without capitals, accents and punctuation, and with one space around each word."""
    if text is None:
        return None
    return re.sub("  +", " ", f" {text[:MAX_CHARACTERS].translate(characters)} ")


def sum_weights(words: str | None, weights: Mapping[str, float]) -> float:
    """Each term that the words contain counts once."""
    if words is None:
        return math.nan
    return sum([weights[term] for term in filter(words.__contains__, weights)], 0.0)


def measure_length(words: str | None) -> float:
    return math.nan if words is None else float(len(words.strip(" ")))


def find_first_number(text: str | None) -> float:
    found = re.search(NUMERAL, (text or "")[:MAX_CHARACTERS])
    digits = found[0].replace(",", "") if found else ""
    return float(digits) if 0 < len(digits) <= LONGEST_NUMERAL else math.nan
