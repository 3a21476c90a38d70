"""Which columns of text are worth reading, and for what: their words, or a number in them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from featsift.features import words
from featsift.features.identifiers import MANY_LEVELS, is_personal_text
from featsift.features.types import type_of

SAMPLED_TEXTS = 2000
RARE_ROWS, RARE_SHARE = 20, 0.05  # levels with fewer rows must hold this share of the rows
LEAST_SHARE = 0.1  # of the distinct texts, which must have what a feature reads
# An e-mail or web address, a telephone's or an account's number, or a hash.
_ADDRESS = r"\S+@\S+|(?:https?://|www\.)\S+|[0-9](?:[ .()-]{0,2}[0-9]){8,}|[0-9a-fA-F-]{24,}"
_QUANTITY = r"(?:^|[\s(~≈$€£¥<>=])[0-9]"  # unlike the digits of a code, such as A17 or INV-17
_CODE = r"^(?:0[0-9]{2}|[0-9]{7})"


class Contents(NamedTuple):
    has_phrases: bool = False  # texts of several words
    has_numbers: bool = False
    has_letters: bool = False  # texts that are no codes, which may be spellings of the same words


def is_free_text(values: pl.Series) -> bool:
    """Whether values that hardly recur are more than identifiers."""
    if type_of(values.dtype) != "text":
        return False
    return any(examine(values.name, values.drop_nulls().cast(pl.String).unique().sort()))


def has_rare_levels(codes: np.ndarray) -> bool:
    """If a category has none, a model learns each level, and its words add nothing."""
    sizes = np.bincount(codes[~np.isnan(codes)].astype(np.intp))
    return bool(sizes[sizes < RARE_ROWS].sum() >= RARE_SHARE * sizes.sum())


def examine(name: str, levels: Sequence[str] | pl.Series) -> Contents:
    """Nothing is read from a few levels, from identifiers, or from people's names and addresses."""
    if len(levels) <= MANY_LEVELS:
        return Contents()
    sample = pl.Series("text", levels[:: 1 + len(levels) // SAMPLED_TEXTS])
    texts = sample.str.head(words.MAX_CHARACTERS).to_frame()
    text = pl.col("text")
    public = remove_addresses(text)
    if is_personal_text(name, texts.select(public).to_series().to_list()):
        return Contents()
    shares = texts.select(
        phrases=public.str.contains(rf"\p{{L}}\S*[\s,;|]+\S*\p{{L}}|{words.UNSPACED}{{4}}"),
        quantities=public.str.contains(_QUANTITY),
        codes=text.str.extract(words.NUMERAL, 0).str.contains(_CODE).fill_null(False),
        not_digits=text.str.contains("[^0-9]"),
        letters=public.str.contains(r"(?:^|\s)[^\s0-9]*\p{L}{2}[^\s0-9]*(?:$|\s)"),
    )
    phrases, quantities, codes, not_digits, letters = shares.mean().row(0)
    has_numbers = quantities >= LEAST_SHARE > codes and not_digits > 0
    return Contents(phrases >= LEAST_SHARE, has_numbers, letters >= LEAST_SHARE)


def remove_addresses(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(_ADDRESS, " ")
