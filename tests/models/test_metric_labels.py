"""Labels that scikit-learn's scorers cannot take as they are."""

import numpy as np
import pytest
from tables import get, planted


def test_whole_labels_beyond_64_bits_score_as_small_ones_do():
    table = planted(classes=3)
    huge = table.with_columns(y=np.array([-7e29, 0.0, 3e20])[table["y"]])
    curves = (get(each, "forward_curve", metric="f1_weighted") for each in (table, huge))
    assert next(curves)["score"].to_list() == pytest.approx(next(curves)["score"].to_list())
