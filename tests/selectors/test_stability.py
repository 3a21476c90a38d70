"""Stability selection: its bound and its power by simulation, and the halves that it draws."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Lasso, lars_path
from sklearn.preprocessing import scale
from tables import get, kept, noise, planted, select

from featsift import FeatsiftError
from featsift.models.subsample_lasso import SubsampleLasso

TRUE = {"x0", "x80", "x160", "x240", "x320"}


def sparse(seed, correlation, spread=1):
    """200 × 400 with five true columns. Neighbouring columns correlate as given."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 400))
    for column in range(1, 400):
        X[:, column] = correlation * X[:, column - 1] + (1 - correlation**2) ** 0.5 * X[:, column]
    table = pl.DataFrame(X, schema=[f"x{n}" for n in range(400)])
    return table.with_columns(y=X[:, ::80].sum(axis=1) + rng.normal(0, spread, 200))


@pytest.fixture
def halves(monkeypatch):
    """Each half that the lasso was run on, with the columns that it picked."""
    seen, picks = [], SubsampleLasso.picks

    def recording(self, half, rng):
        seen.append((half, picks(self, half, rng)))
        return seen[-1][1]

    monkeypatch.setattr(SubsampleLasso, "picks", recording)
    return seen


@pytest.mark.parametrize("runs", [1, pytest.param(20, marks=pytest.mark.slow)])
@pytest.mark.parametrize("correlation", [0, 0.7])
def test_false_picks_stay_within_the_bound_and_true_columns_are_found(correlation, runs):
    picks = [set(kept(get(sparse(seed, correlation), "stability_scores"))) for seed in range(runs)]
    assert np.mean([len(each - TRUE) for each in picks]) <= 1
    assert np.mean([len(each & TRUE) for each in picks]) >= 4.5


def test_the_rule_for_400_columns_is_14_picks_and_a_threshold_of_three_quarters():
    ranking = get(noise(200, 400), "stability_scores")
    assert ranking.select("picks", "threshold", "bound").row(0) == (14, 0.75, 0.98)
    assert ranking["score"].sum() == pytest.approx(14)


@pytest.mark.parametrize(("columns", "most"), [(1, 1), (3, 1), (13, 0.2), (40, 3)])
def test_the_stated_bound_is_never_above_the_one_asked_for(columns, most):
    table = noise(60, columns)
    row = get(table, "stability_scores", max_false_positives=most).row(0, named=True)
    assert row["picks"] ** 2 / ((2 * row["threshold"] - 1) * columns) <= most + 1e-9
    assert row["threshold"] <= 1


def test_a_bound_that_cannot_be_promised_is_refused():
    with pytest.raises(FeatsiftError, match=r"Raise it to 0\.25"):
        get(noise(60, 4), "stability_scores", max_false_positives=0.1)


@pytest.mark.slow
def test_random_scaling_costs_power_as_it_did_in_randomized_lasso():
    table = sparse(0, 0, spread=2)
    plain, scaled = (
        get(table, "stability_scores", random_scaling=on).filter(pl.col("feature").is_in(TRUE))
        for on in (False, True)
    )
    assert scaled["score"].mean() < plain["score"].mean() - 0.1


def test_each_half_picks_the_first_columns_of_its_own_lasso_path(halves):
    table = planted(80, 30)
    count = get(table, "stability_scores")["picks"][0]
    X, y = table.drop("y").to_numpy(), table["y"].to_numpy()
    assert len(halves) == 100
    assert sorted([*halves[0][0], *halves[1][0]]) == list(range(80))
    for rows, picked in halves[:6]:
        assert list(picked) == lars_path(scale(X[rows]), scale(y[rows]), max_iter=count)[1]


def test_a_fixed_penalty_picks_as_the_lasso_does_and_promises_nothing(halves):
    table = planted(80, 30)
    selection = select(table, method="stability_scores", lasso_alpha=0.05)
    X, y = table.drop("y").to_numpy(), table["y"].to_numpy()
    for rows, picked in halves[:6]:
        slopes = Lasso(0.05, tol=1e-9).fit(scale(X[rows]), y[rows]).coef_
        assert set(picked) == set(np.flatnonzero(slopes))
    assert any("no bound" in each for each in selection.warnings)


def test_summed_blocks_pick_what_their_rows_do():
    table = planted(200, 30).with_columns(w=1 + pl.int_range(200) % 3)
    data, blocks = get(table, "checked_data", weights="w"), np.split(np.arange(200), 4)
    summed, plain = (SubsampleLasso.of(data, each, 8, None, True, False) for each in (blocks, []))
    rng = np.random.default_rng(0)
    expected = plain.picks(np.r_[blocks[1], blocks[3]], rng)
    assert summed.picks(np.array([1, 3]), rng).tolist() == expected.tolist()


@pytest.mark.parametrize("rows", [120, 1800])  # the longer table is halved by blocks
@pytest.mark.parametrize("role", ["groups", "time"])
def test_no_group_or_moment_is_in_both_halves(role, rows, halves, monkeypatch):
    blocks, of = [], SubsampleLasso.of
    monkeypatch.setattr(SubsampleLasso, "of", lambda *given: blocks.extend(given[1]) or of(*given))
    marks = np.random.default_rng(0).permutation(rows) % 40
    get(planted(rows, 4).with_columns(mark=marks), "stability_scores", **{role: "mark"})
    assert bool(blocks) == (rows == 1800)
    found = [np.concatenate([blocks[b] for b in half]) if blocks else half for half, _ in halves]
    assert len(found) == 100
    assert not any(
        set(marks[a]) & set(marks[b]) for a, b in zip(found[::2], found[1::2], strict=True)
    )


@pytest.mark.slow
def test_any_ranking_can_be_repeated_on_the_halves():
    table = planted(120, 12).with_columns(y=pl.col("y") + 3 * pl.col("x7"))
    ranking = get(table, "stability_scores", stability_method="univariate_scores")
    assert set(kept(ranking)) == {"x0", "x1", "x7"}
