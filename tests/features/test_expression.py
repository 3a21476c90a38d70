"""Expressions as values, and the types that they accept."""

import pickle

import pytest

from featsift import FeatsiftError
from featsift.features.expression import (
    CONDITION,
    NUMBER,
    UNCHECKED,
    Call,
    Case,
    Column,
    ExpressionError,
    Literal,
    Operation,
    sum_weighted,
    to_integer,
    to_number,
    to_text,
)
from featsift.features.feature import Feature

PRICE = Column("price", "float")
TOWN = Column("town", "text")
X = to_number(PRICE)


def test_equal_trees_are_one_key_even_after_pickling():
    tree = Case(((X < 1, sum_weighted([X], [0.5], [2.0])),))
    assert len({tree, pickle.loads(pickle.dumps(tree)), X - 1, X - 1, X - 2}) == 3


def test_a_node_cannot_be_changed():
    with pytest.raises(AttributeError):
        X.arguments = ()


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (TOWN, "text"),
        (Literal(1), NUMBER),
        (X / X, UNCHECKED),
        (to_number(X / X), NUMBER),
        (X < 1, CONDITION),
        (Case(((X < 1, X * X),)), UNCHECKED),
    ],
)
def test_each_expression_has_a_type(expression, expected):
    assert expression.type == expected


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: to_number(TOWN), "needs numbers in 'town', not values of type text"),
        (lambda: to_integer(PRICE), "needs integers in 'price'"),
        (lambda: to_text(PRICE), "needs text in 'price'"),
        (lambda: PRICE + 1, "addition needs converted numbers in 'price'"),
        (lambda: X / (X - 1), "division needs finite numbers"),
        (lambda: X * X < 1, "comparison < needs finite numbers"),
        (lambda: Case(((X, X),)), "condition needs conditions"),
        (lambda: Case(((X < 1, TOWN),)), "value needs converted numbers in 'town'"),
        (lambda: Case(()), "at least one branch"),
        (lambda: Call(Operation.ADD, (X,)), "number of arguments: 1"),
        (lambda: sum_weighted([], [], []), "number of arguments: 0"),
        (lambda: sum_weighted([X, X * X], [0, 0], [1, 1]), "needs finite numbers"),
        (lambda: sum_weighted([X], [0], []), "a weight for each value"),
        (lambda: Literal(float("nan")), "must be finite"),
    ],
)
def test_a_wrong_expression_is_refused_when_it_is_made(build, words):
    with pytest.raises(ExpressionError, match=words):
        build()


@pytest.mark.parametrize("input_type", ["text", "date", "datetime", "duration", "time"])
@pytest.mark.parametrize(
    "feature",
    [
        Feature("f", "ratio", ("a", "a")),
        Feature("f", "component", ("a",), {"centres": [0], "weights": [1]}),
        Feature("f", "power", ("a",), {"centre": 0, "degree": 2}),
        Feature("f", "spline", ("a",), {"edges": [0, 1], "pieces": [[0, 1]]}),
    ],
    ids=lambda feature: feature.kind,
)
def test_a_computed_feature_refuses_an_input_that_is_no_number(feature, input_type):
    with pytest.raises(FeatsiftError, match=f"'f' .* needs numbers in 'a'.* {input_type}"):
        feature.build({"a": input_type})
