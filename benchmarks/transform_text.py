"""A million short texts: `transform` against scikit-learn's CountVectorizer with the same words.

python -m benchmarks.transform_text
"""

import multiprocessing
import resource
import string
import sys
import tempfile
import time

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import CountVectorizer

import featsift

ROWS, FITTED_ROWS, WORDS, WORDS_IN_A_TEXT = 1_000_000, 10_000, 5000, 8


def make_table(rows: int) -> pl.DataFrame:
    """Words by Zipf's law. Each moves the target a little, and a few do so with the price."""
    rng = np.random.default_rng(0)
    letters = np.array(list(string.ascii_lowercase))
    words = pl.Series(["".join(rng.choice(letters, rng.integers(3, 10))) for _ in range(WORDS)])
    shares, effects = 1 / np.arange(5, WORDS + 5), rng.normal(0, 0.5, WORDS)
    drawn = rng.choice(WORDS, (WORDS_IN_A_TEXT, rows), p=shares / shares.sum())
    price = rng.normal(size=rows)
    slopes = sum(np.any(drawn == at, axis=0) for at in range(0, 30, 3))
    parts = [pl.lit(words.gather(each)) for each in drawn]
    return pl.select(
        note=pl.concat_str(parts[0].str.to_titlecase() + ",", *parts[1:], separator=" "),
        price=price,
        target=effects[drawn].sum(axis=0) + slopes * (price + 1) + rng.normal(0, 0.5, rows),
    )


def transform(selection: featsift.Selection, path: str) -> tuple[float, float]:
    table = pl.read_parquet(path)
    started = time.perf_counter()
    selection.transform(table)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.perf_counter() - started, peak * (1 if sys.platform == "darwin" else 1024)


def count(selection: featsift.Selection, path: str) -> float:
    """It gets the whole words and pairs, and not the parts of words that the score also reads."""
    parameters = [each.parameters for each in selection._chosen]
    terms = [term for each in parameters for term in each.get("terms", [each.get("term", "")])]
    words = sorted({each.strip() for each in terms if each[:1] == each[-1:] == " "})
    longest = max(len(each.split()) for each in words)
    vectorizer = CountVectorizer(vocabulary=words, ngram_range=(1, longest), binary=True)
    texts = pl.read_parquet(path)["note"].to_list()
    started = time.perf_counter()
    vectorizer.transform(texts)
    return time.perf_counter() - started


def prepare(path: str, model: str) -> featsift.Selection:
    table = make_table(ROWS)
    table.write_parquet(path)
    return featsift.select(table.head(FITTED_ROWS), "target", model=model)


def main() -> None:
    # A process for each step, since the peak of memory never falls.
    with (
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
        tempfile.TemporaryDirectory() as folder,
    ):
        path = f"{folder}/texts.parquet"
        for model in ("trees", "linear"):
            selection = pool.apply(prepare, (path, model))
            seconds, peak = pool.apply(transform, (selection, path))
            peer = pool.apply(count, (selection, path))
            print(
                f"{model}, {len(selection.features)} features: {seconds:.1f} s, "
                f"{peer / seconds:.1f} times as fast as CountVectorizer; peak {peak / 1e9:.2f} GB"
            )


if __name__ == "__main__":
    main()
