"""A final reason leads to a kept feature or to the real cause, whatever came after its stage."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from selections import pair_of
from tables import PRESETS, get, noise, select, verdict

import featsift
from featsift.features.feature import Feature
from featsift.messages.verdict import Verdict
from featsift.selection.decisions import Decisions, Neighbour
from featsift.selection.outcomes import GAVE_WAY, LOST_TO_INPUTS

FIXTURES = Path(__file__).parents[1] / "fixtures"
RATIO = pair_of("a", "/", "b")


def complete(name, *rows, chosen=(), candidates=(RATIO,), neighbours=None):
    """Each row is the feature, its code and `related`. Its stage's reason is "why <feature>"."""
    known = {each.name: each for each in candidates}
    rows = [*rows, *((each, "selected", None) for each in chosen)]
    decisions = {
        each: Verdict(each, each in chosen, "stage", code, related, f"why {each}")
        for each, code, related in rows
    }
    features = [known.get(each) or Feature.raw(each) for each in chosen]
    shown, _ = Decisions(decisions, neighbours or {}).show(features, candidates)
    return {row.feature: row.reason for row in shown}[name]


CHAIN = [("x", "duplicate", "y"), ("y", "correlated", "z"), ("z", "clustered", "a")]
GONE = [("a", "eliminated", None), ("b", "low_rank", None)]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("z", "why z; `a` is kept"),
        ("y", "why y; `z` was dropped in favour of `a`, which is kept"),
        ("x", "why x; `y` was dropped ultimately in favour of `a`, which is kept"),
    ],
)
def test_a_chain_leads_to_the_kept_feature(name, reason):
    assert complete(name, *CHAIN, chosen=["a"]) == reason


def test_a_chain_that_ends_in_a_drop_gives_its_cause():
    assert complete("z", *CHAIN, *GONE) == "why z; `a` was dropped too: why a"
    assert complete("x", *CHAIN, *GONE).endswith("`a`, which was dropped too: why a")


def test_an_input_says_where_it_is_used_and_ends_a_chain():
    assert complete("a", *GONE, chosen=["a/b"]) == "used in `a/b`, but not kept by itself: why a"
    assert complete("z", *CHAIN, *GONE, chosen=["a/b"]) == "why z; `a` is used in `a/b`"


@pytest.mark.parametrize(
    ("chosen", "ending"),
    [
        (["a", "b"], "both are kept"),
        (["a"], "`b` was dropped too: why b"),
        ([], "`b` was dropped, and `a` was dropped too: why a"),
    ],
)
def test_a_candidate_that_lost_to_its_inputs_says_which_were_dropped(chosen, ending):
    lost = ("a/b", "pairs_lost", "a")
    assert complete("a/b", lost, *GONE, chosen=chosen) == f"why a/b; {ending}"


def test_verdicts_of_the_users_own_may_form_a_cycle_or_name_nothing():
    rows = [("p", "correlated", "q"), ("q", "correlated", "p"), ("r", "mine", "nothing")]
    assert complete("p", *rows) == "why p; `q` was dropped too: why q"
    assert complete("r", *rows) == "why r"


@pytest.mark.parametrize(
    ("chosen", "outcome"),
    [(["a"], "is kept"), (["a/b"], "is used in `a/b`"), ([], "was dropped too: why a")],
)
def test_a_similar_column_is_told_with_the_outcome_of_its_neighbour(chosen, outcome):
    near = {"c": Neighbour("a", 0.934)}
    reason = complete("c", ("c", "low_rank", None), *GONE, chosen=chosen, neighbours=near)
    assert reason == f"why c; it has a similarity of 0.93 to `a`, which {outcome}"


def tangled(seed):
    """A ratio, and columns that repeat its inputs and each other ever more loosely."""
    table = noise(200, 8, seed)
    a, b, c = (np.exp(0.4 * table[name]) for name in ("x0", "x1", "x2"))
    near, weak = a + 0.01 * table["x3"], c + 0.01 * table["x5"]
    columns = {"a": a, "b": b, "c": c, "near": near, "far": near + 0.1 * table["x4"]}
    columns |= {"weak": weak, "copy": near, "twin": weak, "idle": table["x6"]}
    return pl.DataFrame(columns).with_columns(y=a / b + 0.2 * c + 0.05 * table["y"])


def check_reasons(selection, given):
    rows = {row["feature"]: row for row in selection.decisions.iter_rows(named=True)}
    kept, needed = set(selection.features), set(selection.inputs)
    candidates = {each.name: each.inputs for each in selection._candidates}
    assert kept and len(rows) > len(kept)
    for name, row in rows.items():
        reason = row["reason"]
        assert set(re.findall(r"`([^`]+)`(?:, which)? is kept", reason)) <= kept, reason
        for users in re.findall(r"used in ((?:`[^`]+`(?:, | and )?)+)", reason):
            assert set(re.findall("`([^`]+)`", users)) <= kept, reason
        gone = re.findall(r"`([^`]+)`(?:, which)? (?:was|were) dropped", reason)
        assert (kept | needed).isdisjoint(gone), reason
        assert reason.startswith("used in") == (name in needed - kept or row["code"] == "shaped"), (
            reason
        )
        assert set(re.findall(r"max_[a-z]+", reason)) <= set(given), reason
        assert not re.search(r"\b1 (features|columns)", reason)
        if row["related"] and row["code"] in GAVE_WAY | LOST_TO_INPUTS:
            partners = candidates[name] if row["code"] in LOST_TO_INPUTS else [row["related"]]
            assert re.search(r"(is|are) kept|used in `|was dropped too: \w", reason), reason
            assert bool(gone) == bool(set(partners) - kept - needed), reason
    for name in needed - kept:
        assert selection.explain(name).startswith(f"`{name}` is used in")


def check_every_size(selection, given):
    check_reasons(selection, given)
    sizes = selection.frontier["size"].to_list()
    for size in sizes:
        resized = selection.at(size)
        check_reasons(resized, given)
        again = resized.at(sizes[0])
        check_reasons(again, given)
        named = re.findall(r"best set found with (\d+)", " ".join(again.decisions["reason"]))
        assert set(named) <= {str(sizes[0])}


LIMITS = [{}, {"max_features": 1}, {"max_inputs": 2}, {"keep": ["far"]}]


@pytest.mark.slow
@pytest.mark.parametrize("flow", [*({"preset": each} for each in PRESETS), {"model": "linear"}])
@settings(max_examples=3, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), limits=st.sampled_from(LIMITS))
@example(seed=1, limits={"max_features": 1})
def test_every_reason_holds_at_every_size(flow, seed, limits):
    check_every_size(select(tangled(seed), **flow, **limits), limits)


@pytest.mark.slow
@pytest.mark.parametrize(
    "given",
    [
        {"method": "pca_components"},
        {"method": "mrmr_ranking", "max_features": 2},
        {"method": "correlation_pruned_set", "correlation_threshold": 0.8},
        {"costs": {"a": 9, "near": 4, "copy": 4}, "max_cost": 2},
    ],
)
def test_every_reason_holds_for_methods_and_costs(given):
    check_every_size(select(tangled(0), **given), given)


@pytest.mark.slow
def test_the_planted_table_has_inputs_and_chains_to_check():
    selection = select(tangled(1), max_features=1)
    assert verdict(selection.decisions, "b")["reason"].startswith("used in `")
    assert "`weak` was dropped" in verdict(selection.decisions, "twin")["reason"]


@pytest.mark.slow
def test_every_reason_holds_after_a_refit():
    changed = tangled(1).with_columns(y=pl.col("c") * pl.col("idle"))
    given = {"previous": select(tangled(0)), "max_features": 2}
    check_every_size(select(changed, **given), given)


@pytest.mark.slow
def test_a_partner_that_an_override_left_out_is_followed_there():
    table = tangled(0)
    support = get(table, "rfecv_support", operators="").filter(pl.col("feature") != "a")
    selection = get(table, "selection", overrides={"rfecv_support": support}, operators="")
    check_every_size(selection, {})
    assert verdict(selection.decisions, "copy")["reason"].endswith("given as an override")


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("selection-v*.json")), ids=lambda p: p.stem)
def test_an_earlier_file_keeps_its_reasons_and_can_be_told(path):
    loaded = featsift.load(path)
    assert loaded.decisions.to_dicts() == json.loads(path.read_text())["decisions"]
    assert "Dropped: " in repr(loaded)


@pytest.mark.parametrize("name", ["nested", "linear"])
def test_every_reason_holds_at_every_size_of_a_file_without_evidence(name):
    check_every_size(featsift.load(FIXTURES / f"frontier-{name}.json"), {"max_features": 1})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("reasons") / "selection.json"
    select(tangled(1), max_features=1).save(path)
    return path


def test_a_stages_figures_outlast_a_change_of_size_after_load(saved):
    loaded = featsift.load(saved)
    figure = re.search(r"correlation of [.\d]+", verdict(loaded.decisions, "weak")["reason"])[0]
    there_and_back = loaded.at(3).at(2)
    assert figure in verdict(there_and_back.decisions, "weak")["reason"]
    check_every_size(loaded, {"max_features": 1})


@pytest.mark.parametrize(
    ("evidence", "fault"),
    [
        ({"nobody": {"reason": ""}}, "evidence on 'nobody', which has no decision"),
        ({"idle": {"reason": "", "similarity": 0.9}}, "a similarity to no known feature"),
        ({"idle": {}}, "evidence.idle.reason is missing"),
    ],
)
def test_damaged_evidence_is_refused_on_load(saved, tmp_path, evidence, fault):
    damaged = tmp_path / "damaged.json"
    damaged.write_text(json.dumps(json.loads(saved.read_text()) | {"evidence": evidence}))
    with pytest.raises(featsift.FeatsiftError, match=fault):
        featsift.load(damaged)
