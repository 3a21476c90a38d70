"""The bounds of the sparse screen, against exact tests."""

import numpy as np
import pytest
from scipy import sparse, stats

from featsift.stats import sparse_dependence
from featsift.stats.sparse_dependence import bound_log_p_values


@pytest.mark.parametrize("hits", [5, 10, 30, 50])
def test_the_bound_lies_just_above_the_binomial_tail_of_a_rare_class(hits):
    y = np.arange(50_000) < 500
    x = np.zeros(50_000)
    x[500 - hits : 550 - hits] = 1
    bound = bound_log_p_values(sparse.csc_array(x[:, None]), y[:, None] * 1.0)[0]
    assert stats.hypergeom.logsf(hits - 1, 50_000, 500, 50) <= bound
    assert bound == pytest.approx(stats.binom.logsf(hits - 1, 50, 0.01), rel=0.05, abs=3)


def test_the_bound_of_a_full_column_is_that_of_a_normal_score():
    rng = np.random.default_rng(0)
    x = rng.normal(5, 1, 20_000)
    y = 0.05 * x + rng.normal(size=20_000)
    z = stats.pearsonr(x, y).statistic * 20_000**0.5
    bound = bound_log_p_values(sparse.csc_array(x[:, None]), y[:, None])[0]
    assert bound == pytest.approx(np.log(4) - z**2 / 2, rel=0.02)  # two terms, two sides


def test_skewed_noise_is_no_more_often_significant_than_stated(monkeypatch):
    rng = np.random.default_rng(0)
    X = sparse.random_array((2000, 20_000), density=0.003, format="csc", rng=rng)
    X.data = rng.lognormal(size=X.nnz)
    y = rng.lognormal(sigma=1.5, size=(2000, 1))
    p_values = np.exp(bound_log_p_values(X, y))
    assert 0 < (p_values < 0.01).mean() < 0.01
    assert p_values.min() > 0.05 / 20_000
    monkeypatch.setattr(sparse_dependence, "BLOCK_ENTRIES", 30_000)
    np.testing.assert_allclose(np.exp(bound_log_p_values(X, y)), p_values)
