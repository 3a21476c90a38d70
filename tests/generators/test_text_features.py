"""Features from text are found where they are planted, leak nothing, and work everywhere."""

import functools
import itertools
import pickle
import warnings

import numpy as np
import polars as pl
import pytest
from databases import connect
from sklearn.linear_model import Ridge

import featsift
from featsift.models.encoders import word_score
from featsift.models.encoders.word_score import WordScore

QUICK = {"generate": ["text"], "cv": 2, "n_jobs": 1}
WORDS = np.array(["".join(each) for each in itertools.product("bdgkl", "aeiou", "mnpr", "yz")])
EFFECTS = np.random.default_rng(0).normal(size=len(WORDS))


def make_notes(rows=600, seed=0, spread=0.0, urgent=0.0):
    """Five words a note. Each has an effect of `spread`, and the word "urgent" its own."""
    rng = np.random.default_rng(seed)
    drawn, is_urgent = rng.integers(0, len(WORDS), (rows, 5)), rng.random(rows) < 0.2
    notes = [
        " ".join(words) + (", URGENT!" if flag else "")
        for words, flag in zip(WORDS[drawn], is_urgent, strict=True)
    ]
    x, noise = rng.normal(size=(2, rows))
    y = x + spread * EFFECTS[drawn].sum(axis=1) + urgent * is_urgent + 0.5 * noise
    return pl.DataFrame({"note": notes, "x": x, "y": y})


def get(name, table, **settings):
    driver = featsift.build_driver(**QUICK | settings)
    return driver.execute([name], inputs={"data": table, "target": "y"})[name]


SPREAD = make_notes(1200, spread=1)


@functools.cache
def scored(**settings):
    return featsift.select(SPREAD, "y", **QUICK | settings)


def test_one_planted_word_is_kept_by_name():
    selection = featsift.select(make_notes(urgent=2), "y", **QUICK)
    assert set(selection.features) == {"x", "has(note, urgent)"}
    assert "whether `note` has the word `urgent`" in selection.explain("has(note, urgent)")
    assert selection.decisions.filter(feature="note")["code"].item() == "free_text"


@pytest.mark.slow
def test_a_weak_word_is_found_beside_a_strong_column():
    table = make_notes(1500, urgent=1).with_columns(pl.col("y") + pl.col("x").sign() * 8)
    assert "has(note, urgent)" in featsift.select(table, "y", **QUICK).features


@pytest.mark.parametrize("model", ["trees", "linear"])
def test_many_weak_words_give_a_score_that_holds_on_new_rows(model):
    selection, new = scored(model=model), make_notes(seed=1, spread=1)
    (name,) = (each for each in selection.features if "score(note)" in each)
    assert np.corrcoef(selection.transform(new)[name], new["y"] - new["x"])[0, 1] > 0.85
    assert "note" not in selection.features
    assert all("note" not in each for each in selection.frontier["features"].to_list())
    described = next(each for each in selection._chosen if each.name == name).describe()
    highest, lowest = described.split("; lowest")
    for listed, sign in ((highest, 1), (lowest, -1)):
        effects = EFFECTS[[f"`{word}`" in listed for word in WORDS]]
        assert len(effects) == 8
        assert (sign * effects).mean() > 1.5


@pytest.mark.parametrize("cross_fit", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_random_words_give_nothing(seed, cross_fit):
    selection = featsift.select(make_notes(seed=seed), "y", cross_fit=cross_fit, **QUICK)
    assert selection.features == ["x"]


def test_the_score_is_a_ridge_regression(monkeypatch):
    monkeypatch.setattr(word_score, "MAX_LEVERAGE", 1)
    table = make_notes(1200, seed=9, spread=1)
    data = get("extended_data", table)
    feature = WordScore("score", ("note",), None, False, 0, 0).fit(data)
    X = [
        [term in f" {note} " for term in feature.parameters["terms"]]
        for note in table["note"].str.to_lowercase().str.replace_all("[,!]", "")
    ]
    expected = Ridge(10).fit(X, table["y"]).predict(X)
    np.testing.assert_allclose(data.compute([feature])["score"], expected, atol=0.05)


@pytest.mark.parametrize(("cross_fit", "most"), [(False, 1 / 8), (True, 0.02)])
def test_a_rows_own_noise_is_a_small_part_of_its_training_score(cross_fit, most):
    data = get("extended_data", make_notes().with_columns(pl.col("y") - pl.col("x")))
    values = WordScore("score", ("note",), None, cross_fit, 0, 0).encode(data, np.arange(600))
    assert np.cov(values, data.y)[0, 1] / data.y.var() < most


@pytest.mark.parametrize("limit", [50_000, 300])
def test_held_out_rows_change_no_weight(limit, monkeypatch):
    monkeypatch.setattr(word_score, "MAX_TEXTS", limit)
    other = pl.concat([SPREAD.head(800), make_notes(400, seed=5, urgent=9)])
    score = WordScore("score", ("note",), None, False, 0, 0)
    first, second = (score.encode(get("extended_data", t), np.arange(800)) for t in (SPREAD, other))
    assert first[:800].tolist() == second[:800].tolist()


def test_a_cross_fitted_score_is_out_of_fold_and_its_rows_are_recognised():
    driver = featsift.build_driver(cross_fit=True, **QUICK)
    inputs = {"data": SPREAD, "target": "y"}
    selection, training = driver.execute(["selection", "training_features"], inputs=inputs).values()
    with pytest.warns(UserWarning, match=r"score\(note\)"):
        selection.transform(SPREAD.reverse())
    with pytest.warns(UserWarning, match=r"score\(note\)"):
        plain = selection.transform(SPREAD)
    fits = [np.corrcoef(each["score(note)"], SPREAD["y"])[0, 1] for each in (training, plain)]
    assert fits[0] < fits[1]
    with warnings.catch_warnings(action="error"):
        selection.transform(make_notes(1200, seed=3))


def test_rows_that_only_their_text_shows_to_be_copies_stay_together():
    table = make_notes(400).with_columns(pl.col("x", "y") > 0)
    copies = get("checked_data", pl.concat([table, table.head(40)])).copies
    assert copies[:40].tolist() == copies[400:].tolist()
    assert len(set(copies)) == 400


def test_a_budget_can_buy_a_table_of_text_alone():
    table = make_notes(urgent=4).drop("x")
    assert featsift.select(table, "y", max_cost=1, **QUICK).inputs == ["note"]
    assert featsift.select(table, "y", max_cost=0.5, **QUICK).features == []


def test_a_number_in_dirty_text_is_read():
    rng = np.random.default_rng(0)
    size = rng.integers(100, 5000, 500)
    text = [f"{rng.choice(['', 'ca. '])}{n:,}{rng.choice([' sq ft', 'sqft'])}" for n in size]
    table = pl.DataFrame({"area": text, "y": np.log(size) + rng.normal(0, 0.1, 500)})
    selection = featsift.select(table, "y", **QUICK)
    assert selection.transform(table)["first_number(area)"].to_list() == size.tolist()


@pytest.mark.slow
def test_misspelt_categories_gain():
    rng = np.random.default_rng(0)
    towns = ["Springfield", "Manchester", "Wellington", "Albuquerque", "Johannesburg", "Vancouver"]
    drawn = rng.integers(0, len(towns), 700)

    def misspell(town):
        at = rng.integers(len(town))
        return town[:at] + rng.choice(list("abcdefghijklmnop")) + town[at + 1 :]

    spelled = [towns[at] if rng.random() < 0.3 else misspell(towns[at]) for at in drawn]
    table = pl.DataFrame({"town": spelled, "y": drawn + rng.normal(0, 0.5, 700)})
    result = featsift.evaluate(table, "y", outer_cv=2, **QUICK)
    assert result.skill > result.all_columns_skill + 0.3


def test_japanese_without_spaces_gives_its_word():
    rng = np.random.default_rng(0)
    is_broken = rng.random(500) < 0.3
    filler = ["".join(rng.choice(list("商品配送早良色思使価格箱"), 8)) for _ in is_broken]
    notes = [
        f"{a[:4]}{'故障' * b}{a[4:]}。" for a, b in zip(filler, is_broken.tolist(), strict=True)
    ]
    table = pl.DataFrame({"note": notes, "y": 3 * is_broken + rng.normal(size=500)})
    selection = featsift.select(table, "y", **QUICK)
    assert selection.transform(table).to_series().to_list() == is_broken.tolist()


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("ref", "INV-{:05}"),
        ("from", "user{}@example.com"),
        ("full_name", "ann lee{}"),
        ("street_address", "{} Long Road"),
        ("borrower", "ANN G. LEE{}"),
        ("location", "{} Long Road, Leeds"),
        ("x1", "Ann Lee <ann{}@example.com>"),
        ("note", "+44 20 7946 {:04}"),
    ],
)
def test_identifiers_are_not_read(name, pattern):
    table = make_notes(100).with_columns(pl.Series("note", map(pattern.format, range(100))))
    assert get("extended_data", table.rename({"note": name})).names == ["x"]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("tags", pl.col("note").str.replace_all(" ", ",")),
        ("email", pl.col("note") + " as we said on the phone"),
        ("job_title", pl.col("note").str.head(14).str.to_titlecase()),
    ],
)
def test_words_are_read_whatever_they_resemble(name, change):
    table = make_notes(100).with_columns(change).rename({"note": name})
    assert name in get("extended_data", table).free_text


@pytest.mark.slow
def test_text_can_be_the_one_input():
    selection = featsift.select(SPREAD, "y", max_inputs=1, **QUICK)
    assert selection.inputs == ["note"]
    assert "highest for" in selection.explain("score(note)")


@pytest.mark.slow
def test_a_linear_model_of_the_score_is_calibrated_for_new_rows():
    table, new = (
        make_notes(rows, rows, spread=0.2).select("note", pl.col("y") - pl.col("x"))
        for rows in (1200, 4000)
    )
    selection = featsift.select(table, "y", model="linear", max_features=1, **QUICK)
    slope = np.polyfit(selection.transform(new)["shape(score(note))"], new["y"], 1)[0]
    assert 0.9 < slope < 1.25


@pytest.mark.slow
def test_no_rare_word_and_no_address_is_saved_or_shown(tmp_path):
    """Each is planted where it would predict well."""
    rank = pl.col("y").rank("ordinal", descending=True)
    secret = (
        pl.when(rank <= 4).then(pl.lit(" ask Quixote")).when(rank <= 60)
        .then(pl.lit(" mail zebulon@wexford.org, ticket 4481516")).otherwise(pl.lit(""))
    )  # fmt: skip
    table = SPREAD.with_columns(pl.col("note") + secret)
    for cross_fit in (False, True):
        featsift.select(table, "y", cross_fit=cross_fit, **QUICK).save(tmp_path / "s.json")
        saved = (tmp_path / "s.json").read_text().lower()
        assert "score(note)" in saved
        assert not any(
            each in saved for each in ("quix", "zebu", "wexf", "4481", SPREAD["note"][0])
        )


@pytest.mark.parametrize("notes", [[None, "", "?!", "..."], ["a b"] * 3 + [None]])
def test_texts_without_recurring_words_are_no_error(notes):
    unique = ["".join(each) + " " + "".join(each[::-1]) for each in itertools.permutations("abcde")]
    table = make_notes(120 + len(notes)).with_columns(note=pl.Series(unique + notes))
    assert featsift.select(table, "y", **QUICK).features == ["x"]


@pytest.mark.parametrize("model", ["trees", "linear"])
def test_a_saved_selection_and_its_sql_give_the_same_values(model, tmp_path):
    selection = scored(model=model)
    new = pl.concat([make_notes(30, seed=2), pl.DataFrame({"note": [None, ""]})], how="diagonal")
    selection.save(tmp_path / "s.json")
    expected = selection.transform(new)
    for copy in (featsift.load(tmp_path / "s.json"), pickle.loads(pickle.dumps(selection))):
        assert copy == selection
        assert copy.transform(new).equals(expected)
    assert selection.transform(new.tail(2).head(1)).equals(expected.tail(2).head(1))
    for engine in ("duckdb", "sqlite"):
        database = connect(engine)
        database.load(new)
        found = database.run(selection.to_sql("t", engine))[1]
        database.close()
        np.testing.assert_allclose(np.array(found, float), expected.to_numpy(), atol=1e-12)


def test_drift_tells_of_other_words_and_lengths():
    def check(change):
        new = make_notes(seed=4).with_columns(change)
        return scored().drift(new).filter(column="note").row(0, named=True)

    note = pl.col("note")
    assert not check(note)["drifted"]
    assert "changed text" in check(note.str.replace_all("[aeiou]", "x"))["reason"]
    assert "characters" in check(note.str.head(9))["reason"]


@pytest.mark.slow
def test_previous_features_are_learned_again():
    again = featsift.select(make_notes(1200, 6, spread=1), "y", previous=scored(), **QUICK)
    assert "score(note)" in again.features
    assert again._chosen != scored()._chosen


@pytest.mark.parametrize("settings", [{"generate": ["pairs"]}, {"method": "lasso_coefficients"}])
def test_without_the_generator_text_is_set_aside(settings):
    assert featsift.select(make_notes(200, urgent=2), "y", **QUICK | settings).features == ["x"]


@pytest.mark.slow
def test_a_word_that_gives_the_target_away_is_named():
    table = make_notes(300).with_columns(y=pl.col("note").str.contains("URGENT"))
    result = featsift.evaluate(table, "y", outer_cv=2, **QUICK)
    assert "has(note, urgent)" in str(result).partition(". ")[0]


@pytest.mark.slow
def test_the_text_of_a_related_table_is_read():
    products = make_notes(200, urgent=3).with_row_index("product")
    rows = pl.concat([products] * 3).select(
        "product", pl.col("y") - pl.col("x") + pl.int_range(600) / 600
    )
    related = {"products": featsift.Related(products.select("product", "note"), key="product")}
    settings = QUICK | {"generate": ["text", "related"], "groups": "product", "related": related}
    selection = featsift.select(rows, "y", **settings)
    made = selection.transform(rows, related=related)["has(products.note, urgent)"]
    assert made.head(200).to_list() == products["note"].str.contains("URGENT").to_list()


@pytest.mark.slow
@pytest.mark.parametrize("model", ["trees", "linear"])
def test_the_report_lists_the_heaviest_words_and_no_text(model, tmp_path):
    featsift.write_report(SPREAD, "y", tmp_path / "r.html", model=model, **QUICK)
    page = (tmp_path / "r.html").read_text()
    assert "highest for" in page
    assert "lowest for" in page
    assert not any(note in page for note in SPREAD["note"])


@pytest.mark.slow
@pytest.mark.parametrize("model", ["trees", "linear"])
@pytest.mark.parametrize(
    "settings",
    [
        {"groups": "g"},
        {"time": "t", "cross_fit": True},
        {"weights": "w"},
        {"max_features": 2},
        {"max_inputs": 2, "costs": {"x": 3}},
        {"keep": ["note"]},
        {"target": "three"},
        {"target": "flag", "oversampling": "smote"},
    ],
    ids=str,
)
def test_it_works_with_the_other_settings(settings, model):
    row, y = pl.int_range(pl.len()), pl.col("y")
    extra = {"g": row // 4, "t": row, "w": row % 3 + 1, "three": y.qcut(3), "flag": y > 2}
    settings = dict(settings)
    target = settings.pop("target", "y")
    named = {name: extra[name] for name in extra if name in (target, *settings.values())}
    table = SPREAD.with_columns(**named).drop({"y"} - {target})
    selection = featsift.select(table, target, model=model, **QUICK | settings)
    assert any("score(" in name for name in selection.features)
    assert selection.transform(make_notes(5).with_columns(t=0)).height == 5


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{"event": "seen"}, {"task": "count"}, {"estimator": Ridge()}])
def test_a_word_is_found_for_other_targets_and_models(settings):
    table = make_notes(urgent=2).with_columns((pl.col("y") / 2).exp().mul(3).ceil())
    if "event" in settings:
        table = table.with_columns(seen=pl.int_range(pl.len()) % 5 > 0)
    assert "has(note, urgent)" in featsift.select(table, "y", **QUICK | settings).features


@pytest.mark.slow
def test_the_other_artifacts_work_on_a_table_of_text_alone():
    table = SPREAD.drop("x").with_columns(pl.col("y") > 0)
    assert "note" not in get("substitutes", table)["substitute"].to_list()
    assert get("tuned_model", table, tune_trials=2).predict(table.head(3)).shape == (3,)
    assert "score(note)" in get("linear_equation", table, model="linear")
    assert get("scorecard", table, model="linear")["feature"].str.contains("score").any()
    assert featsift.evaluate(table, "y", **QUICK).outcome == "helped"
