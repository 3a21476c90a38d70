"""Verdicts and warnings as codes with evidence."""

import importlib
import pkgutil
import subprocess
import sys

import pytest
from tables import noise, planted, select

import featsift
from featsift.data import result_frames
from featsift.data.dataset import Verdict
from featsift.messages import causes, cautions, reasons
from featsift.model_selection.diagnostics import (
    KeptWithoutSignal,
    NoSignal,
    NothingKeptDespiteSignal,
)
from featsift.selectors.redundancy import Correlated
from featsift.tuning.search import TuningStoppedEarly


def list_classes(base):
    """The package's subclasses that have a code, wherever they are defined."""
    for module in pkgutil.walk_packages(featsift.__path__, "featsift."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    classes = base.__subclasses__()
    for each in classes:
        classes += each.__subclasses__()
    return [c for c in classes if c.__module__.startswith("featsift.") and hasattr(c, "code")]


def test_a_verdict_keeps_its_evidence_until_a_frame_shows_it():
    verdict = Verdict.of("b", "correlation", Correlated("a", -0.9912, "position"))
    assert verdict.reason.correlation == -0.9912
    assert result_frames.verdicts([verdict]).row(0) == (
        *("b", False, "correlation", "correlated", "a"),
        "has a correlation of -0.9912 with `a`, which comes earlier",
    )


def test_reasons_that_share_a_code_agree_on_whether_the_feature_is_kept():
    outcomes = {(cls.code, cls.kept) for cls in list_classes(reasons.Reason)}
    assert {("selected", True), ("low_rank", False)} <= outcomes
    assert len(outcomes) == len(dict(outcomes))


def test_every_code_of_a_drop_has_words():
    codes = {cls.code for cls in list_classes(reasons.Reason) if not cls.kept}
    assert {code for code in codes if "marked" in causes.describe_code(code)} == {"limit", "shaped"}


def test_each_warning_has_a_code_of_its_own():
    codes = [cls.code for cls in list_classes(cautions.Caution)]
    assert "target_leak" in codes
    assert len(codes) == len(set(codes))


@pytest.mark.parametrize(
    ("place", "text"),
    [
        (reasons.Place(None, 9), "not ranked"),
        (reasons.Place(2, 1200), "ranked 2 of 1,200"),
        (reasons.Place(2, 9, "mine", 0.0), "ranked 2 of 9 by mine (score 0)"),
    ],
)
def test_a_place_tells_only_what_is_known(place, text):
    assert str(place) == text


@pytest.mark.parametrize(("count", "ending"), [(1, "1 trial."), (1200, "1,200 trials.")])
def test_a_count_agrees_with_its_noun(count, ending):
    assert str(TuningStoppedEarly(count)).endswith(ending)


@pytest.mark.parametrize(
    ("table", "settings", "expected"),
    [
        (planted(), {"lasso_alpha": 1e6}, NothingKeptDespiteSignal("lasso_coefficients")),
        (noise(100, 4), {"lasso_alpha": 1e-6}, KeptWithoutSignal()),
        (noise(100, 4), {}, NoSignal()),
    ],
)
def test_a_doubtful_outcome_gets_exactly_one_warning(table, settings, expected):
    assert select(table, method="lasso_coefficients", **settings).warnings == [str(expected)]


def test_the_messages_import_nothing_heavy():
    code = "import sys; from featsift.messages import cautions, reasons; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "featsift.messages.text" in loaded
    assert not {"hamilton", "numpy", "polars", "pydantic"} & set(loaded)
