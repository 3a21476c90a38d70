"""Which kind of target a table has, and the errors for a bad one."""

import numpy as np
import polars as pl
import pytest
from tables import counts, get, noise, several, survival

import featsift
from featsift import FeatsiftError

Y, SEEN, ROW = pl.col("y"), pl.col("seen"), pl.int_range(pl.len())


def check(table, target="y", **settings):
    inputs = {"data": table, "target": target}
    return featsift.build_driver(**settings).execute(["checked_data"], inputs=inputs)[
        "checked_data"
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (Y - 1, r"'y' is negative in \d+ of 400 rows, such as -1, and counts cannot be"),
        (Y + 0.5, "fractions such as .* Use task 'regression'"),
        (pl.format("n{}", Y).alias("y"), "holds text values"),
        (Y * 0, "is 0 in every row"),
    ],
)
def test_bad_counts_are_refused(change, message):
    with pytest.raises(FeatsiftError, match=message):
        check(counts().with_columns(change), task="count")


def test_a_fraction_is_a_rate_if_its_exposure_is_given():
    table = counts().with_columns(Y / 2, years=2.0)
    assert check(table, task="count", weights="years").y == pytest.approx(table["y"].to_numpy())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": Y - 0.1}, "negative in .* survival times cannot be"),
        ({"y": ROW.cast(pl.Date)}, "holds date values"),
        ({"seen": ROW % 3}, "'seen' has 3 values .* may have only two"),
        ({"seen": ROW % 2 + 1}, "unclear which rows had the event. Use 1 or true"),
        ({"seen": False}, "'seen' has no events"),
        ({"seen": ROW == 0}, "'seen' has only 1 event"),
    ],
)
def test_bad_survival_targets_are_refused(change, message):
    with pytest.raises(FeatsiftError, match=message):
        check(survival().with_columns(**change), task="survival", event="seen")


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        ("y", {"task": "survival"}, "Name with event"),
        ("y", {"task": "count", "event": "seen"}, "is for survival times, and task is"),
        ("y", {"event": "sen"}, "Did you mean 'seen'"),
        ("y", {"event": "y"}, "both the target and event"),
        ("y", {"event": "seen", "keep": ["seen"]}, "'seen' is never a feature"),
        (["y", "x0"], {"event": "seen"}, "survival has one target"),
        (["y", "x9"], {}, "no column named 'x9' for the target"),
        (["y", "x0"], {"weights": "x0"}, "both the target and weights"),
        ([], {}, "the list of targets is empty"),
    ],
)
def test_roles_that_contradict_each_other_are_refused(target, settings, message):
    with pytest.raises(FeatsiftError, match=message):
        check(survival(), target, **settings)


@pytest.mark.parametrize("words", [(1, 0), (1.0, 0.0), ("Yes", "No"), ("dead", "alive")])
def test_an_event_may_be_a_number_or_a_word(words):
    table = survival()
    spelled = pl.when(SEEN).then(pl.lit(words[0])).otherwise(pl.lit(words[1]))
    data = check(table.with_columns(seen=spelled), event="seen")
    assert (data.event == table["seen"].to_numpy()).all()
    assert "seen" not in data.names


def test_a_row_without_its_event_is_left_out():
    censored = check(survival().with_columns(seen=pl.when(ROW >= 7).then(SEEN)), event="seen")
    assert censored.rows[0] == 7
    assert "'seen'" in censored.summary.notes[0]


def test_a_list_of_one_target_is_that_target():
    table = noise(50, 3)
    assert check(table, ["y"]).summary.fingerprint == check(table).summary.fingerprint


def test_the_fingerprint_covers_the_task_and_the_events():
    table = survival().with_columns(Y.ceil())
    runs = [
        check(table, event="seen"),
        check(table.with_columns(~SEEN), event="seen"),
        check(table, task="count"),
        check(table, task="regression"),
    ]
    assert len({each.summary.fingerprint for each in runs}) == 4


def test_each_of_several_targets_has_its_own_task_and_the_same_variance():
    data = check(several(), ["large", "small", "label"])
    assert data.names == [f"x{n}" for n in range(6)]
    assert data.outcomes().var(axis=0) == pytest.approx([1, 1, 0.5, 0.5])


@pytest.mark.parametrize(
    ("values", "taken", "other"),
    [
        (lambda rng: rng.poisson(3, 400), "amounts", "classification"),
        (lambda rng: rng.poisson(0.3, 400).clip(0, 2), "3 classes", "regression"),
        (lambda rng: rng.integers(1, 6, 400), "5 classes", "regression"),
    ],
)
def test_a_warning_says_what_whole_numbers_were_taken_for(values, taken, other):
    table = noise(400, 2).with_columns(y=values(np.random.default_rng(0)))
    [warning] = get(table, "data_warnings")
    assert f"assumed to be {taken}" in warning
    assert f"Set task to 'count' if they are counts, or to {other!r}" in warning
    assert get(table, "data_warnings", task="count") == []


AMOUNTS = {
    "price": lambda rng: rng.lognormal(4, 1, 400),
    "hourly wage": lambda rng: rng.lognormal(2.7, 0.6, 400),
    "wage of those who may not work": lambda rng: (
        rng.lognormal(10, 1, 400) * (rng.random(400) < 0.7)
    ),
    "age of adults": lambda rng: 18 + rng.gamma(2, 10, 400),
    "age of anyone": lambda rng: rng.triangular(0, 0, 100, 400),
}


@pytest.mark.parametrize("amount", AMOUNTS)
def test_nothing_is_said_of_an_amount_in_whole_numbers(amount):
    values = AMOUNTS[amount](np.random.default_rng(0)).round().astype(int)
    assert check(noise(400, 2).with_columns(y=values)).summary.assumptions == ()


def test_many_consecutive_codes_get_a_note_and_no_warning():
    [note] = check(noise(400, 2).with_columns(y=np.arange(400) % 26)).summary.assumptions
    assert not note.is_doubtful
