"""Finished runs for the tests of what is drawn and told. `classic` is used as it never changes."""

import functools
from xml.etree import ElementTree

import numpy as np
import polars as pl
from sklearn.datasets import load_diabetes

import featsift
from featsift.evaluation import Evaluation

HOSTILE = [
    "<script>hit=1</script>",
    '"><img src=x onerror=hit=1>',
    '"; DROP TABLE t; --',
    "a\\N \\l &amp; {b|c} \\",
    "$x^2$ {{ 7*7 }} `q",
    "価格（税込）",
    "<!--<script>",
]
TARGET = "</title><b>y</b>"


def artifacts_of(table, target="y", **settings):
    driver = featsift.build_driver(**{"cv": 2, "n_jobs": 1} | settings)
    inputs = {"data": table, "target": target}
    made = driver.execute(["report_contents"], {"evaluation": None}, inputs=inputs)
    artifacts = made["report_contents"].artifacts
    return {name: value for name, value in artifacts.items() if name != "evaluation"}


@functools.cache
def diabetes():
    patients = load_diabetes(scaled=False)
    table = pl.DataFrame(patients.data, schema=list(patients.feature_names))
    table = table.with_columns(y=patients.target, same=pl.lit(1))
    return artifacts_of(table, preset="classic", base_count=6, cluster_distance=0.4)


@functools.cache
def hostile():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (80, len(HOSTILE)))
    y = pl.Series(TARGET, X[:, 0] / X[:, 1] + X.sum(axis=1))
    table = pl.DataFrame(X, schema=HOSTILE).with_columns(y)
    return artifacts_of(table, TARGET, preset="classic", base_count=3, keep=HOSTILE)


def evaluation(outcome="helped", beats_constant=True):
    """Mean errors of 2, 4 and 9 for the selection, all columns and a constant."""
    errors = {"selected": (1, 3), "all": (3, 5), "constant": (8, 10)}
    rows = [(model, fold, -1.0 * e) for model in errors for fold, e in enumerate(errors[model])]
    return Evaluation(
        scores=pl.DataFrame(rows, ["model", "fold", "score"], orient="row"),
        frequencies=pl.DataFrame({"feature": ["s5"], "frequency": [0.5]}),
        metric="neg_mean_absolute_error",
        difference=2.0,
        interval=(1.0, 3.0),
        outcome=outcome,
        beats_constant=beats_constant,
        mean_features=3.0,
        verdict="The verdict in words.",
    )


def svg_texts(svg):
    """The text of a picture, which must be well formed and hold nothing that runs or loads."""
    root = ElementTree.fromstring(svg)
    assert not {"script", "img", "foreignObject"} & {e.tag.partition("}")[2] for e in root.iter()}
    return ["".join(text.itertext()) for text in root.iterfind(".//{*}text")]
