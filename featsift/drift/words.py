"""Whether new texts have the fitted ones' length and common words."""

import polars as pl

from featsift.drift import messages
from featsift.drift.profile import Words
from featsift.drift.shares import Finding, Shift, Threshold, find_largest
from featsift.features import words


def measure_shares(normalized: pl.Series, lengths: list[int], terms: list[str]) -> pl.DataFrame:
    """For each text, whether it is shorter than each length, and whether it has each term."""
    text = pl.col("text")
    tests = [
        *(words.measure_length(text) < each for each in lengths),
        *(text.str.contains(each, literal=True) for each in terms),
    ]
    return normalized.to_frame("text").select(each.alias(str(at)) for at, each in enumerate(tests))


def find_change(
    values: pl.Series, profile: Words, fitted_rows: float, new_rows: float, threshold: Threshold
) -> Finding | None:
    what = [
        *(f"have under {each:,} characters" for each in profile.lengths),
        *(f"have {words.show_term(each)!r}" for each in profile.terms),
    ]
    shares = (
        measure_shares(words.normalize_all(values), profile.lengths, profile.terms).mean().row(0)
    )
    findings = (
        Finding(messages.ChangedWords(each, then, now), Shift(then, now, fitted_rows, new_rows))
        for each, then, now in zip(what, profile.shares, shares, strict=True)
    )
    return find_largest(findings, threshold.split(2 * len(what)))
