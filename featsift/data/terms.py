"""The terms that recur in a column of text, and which of its distinct texts have each."""

import weakref
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import scipy

from featsift.data.columns import Column
from featsift.data.text import remove_addresses
from featsift.features import words

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MIN_TEXTS = 10  # distinct ones with a term, before it is saved or shown. A pair needs twice as many
MIN_TEXTS_IF_RARE = 5  # the same for a cross-fitted score
MAX_TEXTS = 50_000  # that are read to learn from
MAX_INDEXED = 50_000  # terms
LONGEST_WORD = 40
NGRAM_LENGTH = 4  # characters of a word between its spaces, which its other spellings share
OF_ONE_WORD = 0.8  # if so large a share of an n-gram's texts have one word, that word stands for it

_indexes: weakref.WeakKeyDictionary[Column, dict[bytes, "TermIndex"]] = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class TermIndex:
    """It lists whatever some training rows could use, so that all folds can share it."""

    terms: pl.Series  # words, then pairs, then character n-grams
    has_term: "csr_array"  # a row for each level, and a last and empty one for a missing text
    publicly: "csr_array"  # the same, less the terms that are in an address
    is_pair: np.ndarray
    ngrams: np.ndarray  # rows of an n-gram's position and that of a word with it
    fits: dict[Any, Any] = field(default_factory=dict)  # what scores have learned from it

    def locate(self, codes: np.ndarray) -> np.ndarray:
        """The rows of `has_term` for a column's codes."""
        return np.nan_to_num(codes, nan=self.has_term.shape[0] - 1).astype(np.intp)

    def find_common(self, codes: np.ndarray, groups: np.ndarray | None, least: int) -> np.ndarray:
        """The terms in `least` of these rows' distinct texts and groups, the commonest first."""
        places = self.locate(codes)
        is_used = np.bincount(places, minlength=self.has_term.shape[0]) > 0
        counts = self.publicly.T @ is_used.astype(float)
        is_common = (counts >= least * (1 + self.is_pair)) & (counts < is_used[:-1].sum())
        ngram, word = self.ngrams.T
        is_common[ngram[counts[word] >= OF_ONE_WORD * counts[ngram]]] = False
        if groups is not None:
            members = scipy.sparse.csr_array((np.ones(len(places)), (groups, places)))
            members.resize(members.shape[0], self.has_term.shape[0])
            is_common &= (members @ self.has_term).count_nonzero(axis=0) >= least
        common = np.flatnonzero(is_common)
        return common[np.argsort(-counts[common], kind="stable")]


def index_terms(column: Column, codes: np.ndarray) -> TermIndex:
    """For rows with these codes. It is kept for as long as the column is."""
    used = np.arange(len(column.levels))
    if len(used) > MAX_TEXTS:
        used = np.unique(codes[~np.isnan(codes)]).astype(np.intp)
    known, key = _indexes.setdefault(column, {}), used.tobytes()
    if key not in known:
        known[key] = _build(column, used)
    return known[key]


def _build(column: Column, used: np.ndarray) -> TermIndex:
    text = pl.Series([column.levels[at] for at in used], dtype=pl.String)
    text = text.str.head(words.MAX_CHARACTERS)
    public = pl.select(remove_addresses(pl.lit(text))).to_series()
    shown = words.normalize_all(public)
    listed = _list_terms(shown)
    terms = listed["term"]

    def match(normalized: pl.Series) -> "csr_array":
        lengths, found = np.zeros(len(column.levels) + 2, np.intp), np.empty(0, np.intp)
        if len(terms):
            lists = pl.select(words.find_terms(pl.lit(normalized), terms.to_list())).to_series()
            lengths[used + 1] = lists.list.len()
            found = lists.explode(empty_as_null=False).to_numpy()
        shape = (len(column.levels) + 1, len(terms))
        matrix = scipy.sparse.csr_array((np.ones(len(found)), found, lengths.cumsum()), shape)
        return matrix.sorted_indices()

    publicly = match(shown)
    numbered = listed.with_row_index()
    parts = _split_words(numbered.filter(kind=0).select("term", word="index"))
    ngrams = numbered.join(parts, "term").select("index", "word")
    has_term = publicly if public.equals(text) else match(words.normalize_all(text))
    return TermIndex(terms, has_term, publicly, (listed["kind"] == 1).to_numpy(), ngrams.to_numpy())


def _split_words(found: pl.DataFrame) -> pl.DataFrame:
    """A row for each n-gram of each `term` that is made of letters, and longer than that."""
    word = pl.col("term")
    is_plain = word.str.contains(rf"^ \p{{L}}{{{NGRAM_LENGTH - 1},{LONGEST_WORD}}} $")
    plain = found.filter(is_plain & ~word.str.contains(words.UNSPACED))
    starts = plain.with_columns(start=pl.int_ranges(word.str.len_chars() + 1 - NGRAM_LENGTH))
    parts = starts.explode("start").with_columns(word.str.slice(pl.col("start"), NGRAM_LENGTH))
    return parts.drop("start")


def _list_terms(normalized: pl.Series) -> pl.DataFrame:
    """Each `term` that may be in enough texts, and its `kind`: 0 for a word, 1 for a pair."""
    text, term = pl.col("text"), pl.col("term")
    texts = normalized.to_frame("term").with_row_index("text")
    tokens = texts.with_columns(term.str.extract_all("[^ ]+")).explode("term", empty_as_null=False)
    is_pair = text == text.shift(-1)
    pairs = tokens.select(text, pl.when(is_pair).then(" " + term + " " + term.shift(-1) + " "))
    single = tokens.with_columns(term=" " + term + " ")
    letters = texts.filter(term.str.contains(words.UNSPACED)).with_columns(term.str.split(""))
    letters = letters.explode("term", empty_as_null=False)
    runs = pl.concat([letters, letters.with_columns(term=term + term.shift(-1))])
    runs = runs.filter(term.str.contains(f"^{words.UNSPACED}+$"))

    def count(found: pl.DataFrame, kind: int, least: float) -> pl.DataFrame:
        found = found.select(text, term=pl.nth(1)).drop_nulls()
        counts = found.group_by(term).agg(texts=text.n_unique()).filter(pl.col("texts") >= least)
        return counts.with_columns(kind=kind)

    least = MIN_TEXTS_IF_RARE
    listed = pl.concat(
        [
            count(single, 0, OF_ONE_WORD * least),
            count(pairs, 1, 2 * least),
            count(pl.concat([_split_words(single.unique()), runs]), 2, least),
        ]
    )
    is_secret = term.str.contains(r"[0-9]{5}|\p{C}") | (term.str.len_chars() > LONGEST_WORD)
    commonest = listed.filter(~is_secret).sort("texts", "term", descending=[True, False])
    return commonest.head(MAX_INDEXED).sort("kind", "term")
