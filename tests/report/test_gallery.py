import re

import polars as pl
import pytest
import runs
from tables import noise, planted

import featsift
from featsift.report import gallery

pytestmark = pytest.mark.slow
PHONE_PIXELS = 340


def draw(artifacts, evaluation=None):
    return {picture.title: picture for picture in gallery.pictures(artifacts, evaluation)}


@pytest.fixture(scope="module")
def pictures():
    return draw(runs.diabetes(), runs.evaluation())


def test_the_frontier_takes_the_place_of_the_stages_curves(pictures):
    assert list(pictures) == [
        "Held-out score",
        "Score by number of features",
        "Features through the stages",
        "Importance ranking",
        "Correlations",
        "Clusters",
        "Second opinion: stability selection",
        "Agreement between methods",
    ]


def test_no_text_is_under_eleven_pixels_on_a_phone(pictures):
    for picture in pictures.values():
        points = float(re.search(r'viewBox="0 0 ([\d.]+)', picture.svg)[1])
        sizes = re.findall(r"font(?:-size)?:[^;\"]*?([\d.]+)px", picture.svg)
        assert len(sizes) == picture.svg.count("<text")
        assert min(map(float, sizes)) * PHONE_PIXELS / points >= 11


def test_a_plot_from_another_method_says_that_it_did_not_make_the_selection(pictures):
    assert "did not make this selection" in pictures["Second opinion: stability selection"].note
    assert pictures["Agreement between methods"].note.endswith(
        "did not make the selection: stability scores, univariate scores, mrmr ranking."
    )
    own = draw(runs.artifacts_of(planted(80, 4), method="stability_scores"))
    assert "Stability selection" in own
    assert not any(title.startswith("Second opinion") for title in own)


def test_what_shows_nothing_is_left_out():
    table = noise(400, 3).with_columns(y=pl.sum_horizontal("x0", "x1", "x2"))
    artifacts = runs.artifacts_of(table, operators="")
    assert "cluster_representatives" in artifacts
    assert not {"Clusters", "Correlations", "Features through the stages"} & set(draw(artifacts))


def test_discoveries_drift_and_loadings_are_shown_when_there_are_any():
    table = planted(80, 4)
    artifacts = runs.artifacts_of(table, method="pca_components")
    artifacts |= featsift.build_driver().execute(
        ["discoveries"], inputs={"data": table, "target": "y"}
    )
    artifacts["drift"] = artifacts["selection"].drift(table)
    assert {"Loadings", "Second opinion: discoveries", "Drift"} <= set(draw(artifacts))
