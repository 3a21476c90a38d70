import json

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import ShuffleSplit
from tables import QUICK, noise, planted, select
from threadpoolctl import threadpool_info, threadpool_limits

import featsift
from featsift import FeatsiftError
from featsift.cli import main
from featsift.cli.compare import _print_table
from featsift.comparison import nogueira
from featsift.models.learner import Learner


def compare(table, methods, **settings):
    return featsift.compare(table, "y", methods, **QUICK | {"estimator": Ridge()} | settings)


@pytest.mark.slow
def test_each_row_is_what_evaluate_and_select_give():
    table, settings = planted(120), {"estimator": Ridge(), "metric": "r2", "max_features": 3}
    result = compare(table, ["mrmr_ranking", "staged"], outer_cv=3, **settings)
    assert result["method"].to_list() == ["mrmr_ranking", "staged"]
    for row, own in zip(
        result.iter_rows(named=True),
        ({"method": "mrmr_ranking"}, {"preset": "staged"}),
        strict=True,
    ):
        alone = featsift.evaluate(table, "y", outer_cv=3, **QUICK, **settings, **own)
        assert row["score"] == pytest.approx(alone.scores.filter(model="selected")["score"].mean())
        assert row["difference"] == pytest.approx(alone.difference)
        assert (row["low"], row["high"]) == pytest.approx(alone.interval)
        assert (row["size"], row["metric"], row["outcome"]) == (3, "r2", alone.outcome)
        assert row["features"] == select(table, **settings, **own).features
        assert row["seconds"] > 0


@pytest.mark.slow
def test_ridge_is_steadier_than_least_squares_on_correlated_columns():
    table = noise(100, 12)
    copies = [table[f"x{n}"] / 20 + table[f"x{n // 4 * 4}"] for n in range(12)]
    table = table.with_columns(copies).with_columns(y=pl.col("y") + 3 * pl.col("x0"))
    halves = ShuffleSplit(8, train_size=0.5, random_state=0)
    methods = ["linear_coefficients", "ridge_coefficients"]
    plain, ridge = compare(table, methods, max_features=4, ridge_alpha=10, outer_cv=halves)[
        "stability"
    ]
    assert ridge > 0.9
    assert plain < 0.5


def test_columns_picked_from_noise_score_no_better_than_a_constant():
    row = compare(noise(60, 300), "univariate_scores", max_features=5).row(0, named=True)
    assert not row["beats_constant"]
    assert row["score"] < -0.9
    assert row["stability"] < 0.6


def test_for_a_linear_model_shapes_are_compared_with_columns():
    table = noise(120, 2).with_columns(y=pl.col("x0") ** 2 + 0.1 * pl.col("y"))
    settings = {"model": "linear", "operators": "", "max_features": 1, "outer_cv": 2, **QUICK}
    result = featsift.compare(table, "y", ["auto", "univariate_scores"], **settings)
    assert result["features"][0].to_list() == ["shape(x0)"]
    shapes, columns = -result["score"]
    assert shapes < columns / 2  # trees would have fitted the square


def test_no_fold_fits_on_its_test_rows(monkeypatch):
    seen, fit = [], Learner.fit
    monkeypatch.setattr(Learner, "fit", lambda s, rows: seen.append(rows.rows) or fit(s, rows))
    compare(planted(100, 3), "rfe_ranking", outer_cv=[(np.arange(70), np.arange(70, 100))])
    last_on_all_rows = max(at for at, rows in enumerate(seen) if rows.max() >= 70)
    first_run, seen[:] = len(seen), []
    select(planted(100, 3), method="rfe_ranking", estimator=Ridge())
    assert last_on_all_rows < len(seen) < first_run


def test_nogueiras_index_is_one_for_equal_sets_and_zero_by_chance():
    rng = np.random.default_rng(0)
    assert nogueira([{"a", "b"}] * 3, 10) == nogueira([{"a", "b"}] * 3, 2) == 1
    assert nogueira([set(rng.choice(50, 8, False)) for _ in range(200)], 50) == pytest.approx(
        0, abs=0.01
    )
    # For two sets of one size it is Kuncheva's index, (r·p − k²) / (k·(p − k)).
    assert nogueira([set("abc"), set("abd")], 10) == pytest.approx((2 * 10 - 9) / (3 * 7))
    assert nogueira([set(), set()], 10) is nogueira([{"a"}], 10) is None


@pytest.mark.parametrize(
    ("methods", "settings", "cause"),
    [
        (["ridge"], {}, "Did you mean 'ridge_coefficients'"),
        ([], {}, "at least one"),
        (None, {"method": "mrmr_ranking"}, "in methods"),
        (["univariate_scores", "lda_components"], {}, "Use PCA"),
        (["auto"], {"max_feature": 2}, "Did you mean 'max_features'"),
    ],
)
def test_a_slip_is_refused_with_its_fix(methods, settings, cause):
    with pytest.raises(FeatsiftError, match=cause):
        compare(planted(60, 3), methods, **settings)


def test_the_commands_interval_has_the_natural_sign_of_an_error(capsys):
    row = {"method": "m", "score": -3.0, "spread": 0.1, "difference": -1.0, "outcome": "hurt"}
    row |= dict.fromkeys(["size", "inputs", "seconds", "stability"], 1.0)
    row |= {"beats_constant": True, "conclusive": True, "metric": "neg_mean_absolute_error"}
    ends = [{"low": -1.5, "high": -0.5}, {"low": -np.inf, "high": np.inf}]
    _print_table(pl.DataFrame([row | each for each in ends]))
    first, second = capsys.readouterr().out.splitlines()[1:3]
    assert first.split()[-5:] == ["1", "+0.5", "to", "+1.5", "hurt"]
    assert "too few rows" in second


@pytest.mark.slow
def test_the_command_prints_a_table_or_json_and_each_warning_once(tmp_path, capsys):
    near = pl.col("y") + pl.int_range(80) / 1000
    planted(80, 3, classes=2).with_columns(leak=near).write_csv(file := tmp_path / "table.csv")
    command = ["compare", str(file), "--target", "y", "--outer-cv", "2", "--max-features", "1"]
    command += ["--n-jobs", "1", "--methods", "univariate_scores", "mrmr_ranking"]
    assert main(command) == 0
    out, err = capsys.readouterr()
    assert out.split()[:7] == [
        "method",
        "score",
        "spread",
        "size",
        "inputs",
        "seconds",
        "stability",
    ]
    assert "Brier score (lower is better)" in out
    assert out.split()[7:10] == ["difference", "95%", "interval"]
    assert err.count("may leak") == 1
    assert main([*command, "--json"]) == 0
    assert [row["features"] for row in json.loads(capsys.readouterr().out)] == [["leak"]] * 2
    assert main([*command, "lasso"]) == 2


def test_the_scoring_fits_of_a_comparison_use_one_native_thread(monkeypatch):
    counts, fit = [], Learner.fit

    def record(self, train):
        counts.extend(
            pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"
        )
        return fit(self, train)

    monkeypatch.setattr(Learner, "fit", record)
    settings = QUICK | {"outer_cv": 2, "max_features": 1, "estimator": Ridge()}
    with threadpool_limits(2):
        featsift.compare(planted(60, 3), "y", "univariate_scores", **settings)
    assert set(counts) == {1}
