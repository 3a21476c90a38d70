from xml.etree import ElementTree

import polars as pl
import pytest
import runs
from selections import selection_of
from tables import planted, select, verdict

import featsift
from featsift import FeatsiftError
from featsift.messages.text import shortened, width
from featsift.selection.story import causes_of_drops


@pytest.fixture(scope="module")
def selection():
    return runs.diabetes()["selection"]


def of_columns(*names):
    made = selection_of(pl.DataFrame({name: [1.0] for name in names}), *names)
    made._data["task"] = "regression"
    return made


@pytest.mark.slow
def test_every_story_opens_with_the_outcome_and_gives_the_last_reason(selection):
    for name, kept, reason in selection.decisions["feature", "kept", "reason"].iter_rows():
        story = selection.explain(name)
        outcome = "was kept" if kept else "is used" if name in selection.inputs else "was dropped"
        assert story.startswith(f"`{name}` {outcome}")
        assert reason in story


def test_a_kept_column_is_followed_through_each_stage_in_order(selection):
    name = next(name for name in selection.features if name in selection.inputs)
    lines = selection.explain(name).splitlines()
    assert f"feature {selection.features.index(name) + 1} of {len(selection.features)}" in lines[0]
    stages = [line.strip().partition("  ")[0] for line in lines[1:5]]
    assert stages == ["base ranking", "correlation pruning", "clustering", "elimination"]
    assert lines[5] == "It is an input of 10 candidates:"


def test_a_ratio_is_told_with_its_inputs(selection):
    story = selection.explain("bmi/s5")
    assert "It is `bmi` divided by `s5`:" in story
    assert verdict(selection.decisions, "s5")["reason"] in story


def test_a_story_names_what_gave_way(selection):
    lost = selection.decisions.filter(pl.col("feature").str.contains("/"), code="correlated")
    loser, winner = next(pair for pair in lost["feature", "related"].iter_rows() if "/" in pair[1])
    assert loser in selection.explain(winner).partition("gave way to it:")[2]


def test_a_column_that_a_kept_feature_needs_is_listed_and_never_called_dropped():
    made = selection_of(pl.DataFrame({"a": [1.0], "b": [2.0]}), ("a", "/", "b"))
    assert made.explain("b").startswith("`b` is used in `a/b`")
    assert "dropped" not in (made.explain("b") + made.explain("a/b") + repr(made)).lower()
    assert repr(made).endswith("Needs 2 columns: `a` and `b`.")


@pytest.mark.parametrize(
    ("codes", "settings", "causes"),
    [
        (["constant"] * 3, {}, "3 columns (constant)"),
        (["mine", "low_rank", "low_rank"], {}, "3 columns (2 ranked too low, 1 marked 'mine')"),
        (["limit"] * 3, {"max_features": 1}, "3 columns (to meet max_features=1)"),
        (["limit"] * 3, {}, "3 columns (not in the best set found with 1 feature)"),
    ],
)
def test_the_causes_of_drops_are_words(codes, settings, causes):
    made = selection_of(pl.DataFrame({name: [1.0] for name in "abcd"}), "a")
    made.decisions = made.decisions.with_columns(code=pl.Series(["selected", *codes]))
    made._settings = settings
    assert causes_of_drops(made) == causes


def test_generated_candidates_are_counted_apart_from_columns(selection):
    columns, candidates = causes_of_drops(selection).split(") and ")
    assert columns.startswith(f"{11 - len(selection.inputs)} columns (")
    assert " generated candidates (" in candidates


def test_a_saved_selection_tells_the_same_stories(selection, tmp_path):
    selection.save(tmp_path / "selection.json")
    again = featsift.load(tmp_path / "selection.json")
    assert (again.explain("s5"), repr(again)) == (selection.explain("s5"), repr(selection))


@pytest.mark.parametrize(("name", "words"), [("bmii", "Did you mean 'bmi'"), ("y", "the target")])
def test_an_unknown_name_gets_a_hint(selection, name, words):
    with pytest.raises(FeatsiftError, match=words):
        selection.explain(name)


def test_a_prompt_shows_a_story_without_quotes(selection):
    assert repr(selection.explain("same")) == str(selection.explain("same"))


def test_printing_lists_the_first_features_the_count_of_the_rest_and_the_warnings():
    made = of_columns(*(f"x{n}" for n in range(25)))
    made.warnings.append("Mind the gap.")
    lines = str(made).splitlines()
    assert lines[0] == "Selection of 25 features for 'y' (regression), using 25 of 25 columns"
    assert lines[20].split()[0] == "x19"
    assert lines[21:] == ["  ... and 5 more", "Warning: Mind the gap."]


def test_reasons_line_up_beside_wide_letters_and_control_characters_are_shown():
    lines = str(of_columns("価格", "a", "\x1b[31m")).splitlines()[1:]
    assert len({width(line) for line in lines}) == 1
    assert lines[2].startswith("  \\x1b[31m")


def test_a_long_name_is_printed_whole():
    assert f"  {'long ' * 20}name" in str(of_columns("long " * 20 + "name")).splitlines()


def test_a_notebook_gets_hostile_names_as_text():
    table = ElementTree.fromstring(of_columns(*runs.HOSTILE)._repr_html_())
    assert [cell.text for cell in table.iterfind(".//td[1]")] == runs.HOSTILE
    assert {element.tag for element in table.iter()} == {"div", "p", "b", "table", "tr", "th", "td"}


def test_a_shortened_pair_keeps_its_operator():
    assert shortened("a" * 30 + "/" + "b" * 30, 13) == "aaaaa…/…bbbbb"


@pytest.mark.parametrize("limit", [None, 1])
def test_a_linear_selection_blames_a_limit_only_for_what_the_limit_cut(limit):
    made = select(planted(), model="linear", operators="", max_features=limit)
    causes = causes_of_drops(made)
    assert made.decisions.filter(stage="frontier").height
    assert ("to meet max_features=1" in causes) == bool(limit)
    assert "not in the best set found with" in causes.partition("generated")[2]
    assert "to meet" not in causes_of_drops(made.at(len(made.features) + 1))
