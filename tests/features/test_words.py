"""One rule makes words of text: in Polars, in SQL, and in plain Python."""

import hashlib
import re
import unicodedata

import polars as pl
import pytest
import sqlglot
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from selections import selection_of

from featsift import FeatsiftError
from featsift.features import words
from featsift.features.feature import Feature
from featsift.features.kinds import KINDS

TERMS = [" cat ", " cat dog ", " cafe ", " it s ", " οδοσ ", "東京", " ca", "at ", " 12 "]
WEIGHTS = [2.0**-at for at in range(len(TERMS))]
SCORE = {"terms": TERMS, "weights": WEIGHTS, "intercept": 0.1, "missing": -3.0, "fit": {}}
FEATURES = [
    Feature("has", "has_term", ("note",), {"term": " cat "}),
    Feature("length", "text_length", ("note",)),
    Feature("number", "first_number", ("note",)),
    Feature("score", "word_score", ("note",), SCORE),
]
CURVED = Feature("curve", "word_score", ("note",), SCORE | {"fit": {"curve": [[0, 1], [5, 3]]}})
PIECES = [
    *("cat", "CAT", "Cat", "category", "dog", "café", "cafe\u0301", "CAFÉ", "it's", "it’s", "ΟΔΌΣ"),
    *("東京都", "ｃａｔ", "12", "007", ".5", ",500", ",50", "9" * 9, "😀", "ß", "İ", "\u00ad"),
    *(" ", "  ", "\t", "\r\n", "\u00a0", "%", "_", "\\", "'", '"', ".*", "<>", "><", "{0}", "--"),
]
TEXTS = st.none() | st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


def compute_plainly(text):
    if text is None:
        return None, None, None, SCORE["missing"]
    text = text[: words.MAX_CHARACTERS]
    plain = " ".join(filter(None, text.translate(str.maketrans(words.get_table())).split(" ")))
    has = [term in f" {plain} " for term in TERMS]
    digits = (re.findall(words.NUMERAL, text) or [""])[0].replace(",", "")
    number = float(digits) if 0 < len(digits) <= 18 else None
    return has[0], len(plain), number, sum(w for w, h in zip(WEIGHTS, has, strict=True) if h) + 0.1


def compute(texts, features=FEATURES):
    frame = pl.DataFrame({"note": pl.Series(texts, dtype=pl.String)})
    return frame.select(each.expression({"note": "text"}) for each in features)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(TEXTS, min_size=1, max_size=20))
def test_polars_follows_the_stated_rule(texts):
    assert compute(texts).rows() == list(map(compute_plainly, texts))


@settings(max_examples=10, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(TEXTS, min_size=20, max_size=40))
def test_sql_gives_the_same_values(database, texts):
    frame = pl.DataFrame({"note": pl.Series(texts, dtype=pl.String)})
    built = [each.build({"note": "text"}) for each in (*FEATURES, CURVED)]
    database.assert_same(frame, *built, rel=1e-15)


def test_sql_changes_every_character_as_polars_does(database):
    changed = "".join(words.get_table())
    frame = pl.DataFrame({"note": [f"x{changed[at : at + 40]}x" for at in range(0, 1500, 40)]})
    normalized = FEATURES[1].build({"note": "text"}).arguments[0]
    database.assert_same(frame, normalized)


def test_sql_takes_thousands_of_terms_and_a_huge_cell(database):
    terms = [f" w{at} " for at in range(3000)]
    score = SCORE | {"terms": terms, "weights": [at / 4 for at in range(3000)]}
    frame = pl.DataFrame({"note": ["w8 W2999", "w4 " + "é, " * 300_000 + "w8", "", None]})
    built = Feature("score", "word_score", ("note",), score).build({"note": "text"})
    assert database.assert_same(frame, built) == [2 + 749.75 + 0.1, 1.1, 0.1, -3]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Category: cats", (0, 13, None)),
        ("the\tCAT's 1,250.5 kg", (1, 20, 1250.5)),
        ("16'4\"", (0, 4, 16)),
        ("", (0, 0, None)),
        (" ?!… ", (0, 0, None)),
        (None, (None, None, None)),
    ],
)
def test_examples(text, values):
    assert compute([text]).row(0)[:3] == values


def test_case_and_the_form_of_accents_change_nothing():
    text = "Crème BRÛLÉE, Tiếng Việt Йод"
    forms = [unicodedata.normalize(form, text) for form in ("NFC", "NFD")]
    normalized = pl.select(words.normalize(pl.lit(pl.Series([*forms, text.upper()]))))
    assert set(normalized.to_series()) == {" creme brulee tieng viet иод "}


def test_the_rule_that_saved_selections_depend_on_has_not_changed():
    table = words.get_table()
    assert not table.keys() & set(table.values())  # so the order of replacing does not matter
    assert hashlib.sha256(ascii(table).encode()).hexdigest()[:12] == "046732daf663"


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_the_other_dialects_parse(dialect):
    selection = selection_of(pl.DataFrame({"note": ["a"], "y": [1]}), *FEATURES)
    assert sqlglot.parse_one(selection.to_sql("t", dialect), dialect).named_selects == [
        each.name for each in FEATURES
    ]


def test_a_dialect_without_the_functions_says_so():
    selection = selection_of(pl.DataFrame({"note": ["a"], "y": [1]}), *FEATURES)
    with pytest.raises(FeatsiftError, match="tsql lacks the text functions that 'has'"):
        selection.to_sql("t", "tsql")


@pytest.mark.parametrize(
    "change",
    [
        {"terms": [" a ", " a "], "weights": [1, 2]},
        {"weights": [1]},
        {"terms": [" "], "weights": [1]},
        {"missing": None},
        {"fit": {"curve": [[1, 0], [1, 2]]}},
        {"fit": {"curve": 3}},
    ],
)
def test_a_damaged_score_is_refused(change):
    with pytest.raises(ValueError, match="must"):
        KINDS["word_score"].check(1, SCORE | change)
