"""The one rule by which text becomes words, and its form in Polars.

Text is normalised by a fixed table of characters, since that is all that every database can do. The
result has one space before, between and after its words. A *term* is any part of such a text: a
word is `" red "`, a pair `" red wine "`, and parts of words are `" che"`, `"hees"` and `"ese "`.
Saved selections depend on all this, so it must never change.
"""

import functools
import re
import string
import unicodedata
from collections.abc import Sequence
from itertools import chain

import polars as pl

MAX_CHARACTERS = 2000  # of a text; the rest is not read
NUMERAL = "[0-9]+(?:,[0-9]{3})*(?:[.][0-9]+)?"
LONGEST_NUMERAL = 18  # characters; a longer one is a code
# Thai, Japanese and Chinese are written without spaces, so their terms are runs of characters.
UNSPACED = "[\u0e01-\u0e5b\u3041-\u30ff\u3400-\u9fff]"
WHITE_SPACE = "\t\n\v\f\r"

_SEPARATORS = (
    *((0xA0, 0xA9), (0xAB, 0xB1), (0xB4, 0xB4), (0xB6, 0xB8), (0xBB, 0xBB), (0xBF, 0xBF)),
    *((0xD7, 0xD7), (0xF7, 0xF7), (0x2BC, 0x2BC), (0x2000, 0x200B), (0x2010, 0x2027)),
    *((0x202F, 0x203A), (0x20AC, 0x20AC), (0x2122, 0x2122), (0x2212, 0x2212)),
    *((0x3000, 0x3002), (0x3008, 0x3011), (0x30FB, 0x30FB)),
)
_LETTERS = ((0xC0, 0x21F), (0x386, 0x3CE), (0x400, 0x4FF), (0x1E00, 0x1EFF))
_WITHOUT_STROKES = str.maketrans("øłđħıς", "oldhiσ")  # and other forms that Unicode keeps apart
_FULL_WIDTH = (0xFF01, 0xFF5E)
_DELETED = ((0xAD, 0xAD), (0x300, 0x36F), (0x200C, 0x200F), (0xFEFF, 0xFEFF))


@functools.cache
def get_table() -> dict[str, str]:
    """What each character becomes that does not stay: another, a space, or nothing.

    The commonest come first and the deleted ones last, as SQL's TRANSLATE wants them.
    """
    table = dict.fromkeys(WHITE_SPACE + string.punctuation, " ")
    table |= dict(zip(string.ascii_uppercase, string.ascii_lowercase, strict=True))
    for letter in _list_characters(*_LETTERS):
        base = unicodedata.normalize("NFD", letter.lower())[0]
        table[letter] = base.translate(_WITHOUT_STROKES)
    for wide in _list_characters(_FULL_WIDTH):
        plain = unicodedata.normalize("NFKC", wide)
        table[wide] = table.get(plain, plain)
    table |= dict.fromkeys(_list_characters(*_SEPARATORS), " ")
    table |= dict.fromkeys(_list_characters(*_DELETED), "")
    changes = ((old, table.get(new, new)) for old, new in table.items() if old != new)
    return dict(sorted(changes, key=lambda change: not change[1]))


def _list_characters(*ranges: tuple[int, int]) -> list[str]:
    return list(map(chr, chain(*(range(first, last + 1) for first, last in ranges))))


def normalize(text: pl.Expr) -> pl.Expr:
    table = get_table()
    replaced = text.str.head(MAX_CHARACTERS).str.replace_many(list(table), list(table.values()))
    return (" " + replaced + " ").str.replace_all("  +", " ")


def normalize_all(texts: pl.Series) -> pl.Series:
    return pl.select(normalize(pl.lit(texts))).to_series()


def find_terms(words: pl.Expr, terms: Sequence[str]) -> pl.Expr:
    """For each normalised text, the positions of the terms that it has, once each."""
    found = words.str.extract_many(list(terms), overlapping=True)
    return found.cast(pl.List(pl.Enum(terms))).to_physical().list.unique()


def sum_weights(terms: Sequence[str], weights: Sequence[float], words: pl.Expr) -> pl.Expr:
    if len(terms) <= 1:
        return words.str.contains("".join(terms), literal=True) * float(sum(weights))
    positions = pl.int_range(len(terms), eager=True)
    weight = pl.element().replace_strict(positions, pl.Series(weights, dtype=pl.Float64))
    return find_terms(words, terms).list.eval(weight).list.sum()


def measure_length(words: pl.Expr) -> pl.Expr:
    return words.str.strip_chars(" ").str.len_chars().cast(pl.Float64)


def read_first_number(text: pl.Expr) -> pl.Expr:
    numeral = text.str.head(MAX_CHARACTERS).str.extract(NUMERAL, 0)
    digits = numeral.str.replace_all(",", "", literal=True)
    return pl.when(digits.str.len_bytes() <= LONGEST_NUMERAL).then(digits).cast(pl.Float64)


def show_term(term: str) -> str:
    """Without its spaces, and with an ellipsis where a word may go on.

    >>> show_term(" red wine "), show_term(" che"), show_term("hees"), show_term("東京")
    ('red wine', 'che…', '…hees…', '東京')
    """
    if is_whole(term):
        return term.strip(" ")
    return "…" * (term[0] != " ") + term.strip(" ") + "…" * (term[-1] != " ")


def is_whole(term: str) -> bool:
    """Whether it is one or more words, or characters of a script that has no spaces."""
    return term[0] == term[-1] == " " or bool(re.fullmatch(f"{UNSPACED}+", term))
