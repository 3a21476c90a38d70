"""The user's formulas, as candidates."""

import polars as pl
import pytest
from tables import planted, select, verdict

import featsift
from featsift.cli import main

x0, x1, x2 = (pl.col(f"x{n}") for n in range(3))
TABLE = planted(300, 4).with_columns(y=(x0 * x1 - 4).abs() + pl.col("y") / 20)
FORMULAS = {"off": "abs(x0 * x1 - 4)", "junk": "x2 / x3"}


def test_formulas_compete_and_the_winner_is_saved_and_applied(tmp_path):
    selection = select(TABLE, formulas=FORMULAS)
    assert selection.features[0] == "off"
    assert not verdict(selection.decisions, "junk")["kept"]
    selection.save(tmp_path / "selection.json")
    applied = featsift.load(tmp_path / "selection.json").transform(TABLE.head(1))
    assert applied["off"][0] == pytest.approx(abs(TABLE["x0"][0] * TABLE["x1"][0] - 4))


def test_a_formula_keeps_its_name_against_the_same_pair():
    table = TABLE.with_columns(y=x0 * x1 + pl.col("y") / 50)
    features = select(table, formulas={"area": "x0 * x1"}).features
    assert features[0] == "area"
    assert "x0*x1" not in features


@pytest.mark.parametrize("preset", ["auto", "classic", "paper"])
def test_a_formula_named_in_keep_survives_within_the_limit(preset):
    selection = select(TABLE, formulas=FORMULAS, keep=["junk"], max_features=2, preset=preset)
    assert "junk" in selection.features
    assert len(selection.features) <= 2
    assert verdict(selection.decisions, "junk")["code"] == "keep"


def test_a_kept_formula_survives_where_there_is_no_signal():
    table = TABLE.with_columns(pl.col("y").shuffle(0))
    assert select(table, formulas=FORMULAS, keep=["junk"], operators="").features == ["junk"]


def test_a_formula_may_use_a_column_that_would_be_set_aside():
    table = TABLE.with_columns(rate=pl.lit(4.0))
    assert select(table, formulas={"off": "abs(x0 * x1 - rate)"}).features[0] == "off"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"formulas": {"leak": "y * 2"}}, "is the target"),
        ({"formulas": {"x1": "x0 * 2"}}, "has a column's name"),
        ({"formulas": {"f": "x0 * x2"}, "exclude": ["x2"]}, "left out by exclude"),
        (
            {"formulas": {"f": "x0 * x2"}, "time": "x2", "time_features": False},
            "time_features=True",
        ),
        ({"formulas": {"f": "x0 * x9"}}, r"\^"),
        ({"formulas": ["x0 * x1"]}, "give each one a name"),
        ({"formulas": FORMULAS, "keep": ["off"], "method": "mrmr_ranking"}, "table's columns only"),
    ],
)
def test_a_formula_that_cannot_serve_is_refused_with_the_cause(settings, message):
    with pytest.raises(featsift.FeatsiftError, match=message):
        select(TABLE, **settings)


@pytest.mark.slow
def test_the_command_line_takes_named_formulas(tmp_path):
    TABLE.write_csv(tmp_path / "t.csv")
    flags = ["--target", "y", "--cv", "2", "--no-evaluate"]
    flags += ["--generate", "pairs", "calendar", "--formulas"]
    main(["run", str(tmp_path / "t.csv"), *flags, "off = abs(x0*x1 - 4)", "--out", str(tmp_path)])
    assert pl.read_parquet(tmp_path / "features.parquet").columns[0] == "off"
