"""The kinds of feature that read the words of a text."""

from collections.abc import Sequence
from typing import Any

from featsift.features.expression import (
    Call,
    Column,
    Expression,
    Literal,
    Operation,
    to_finite,
    to_text,
)
from featsift.features.kinds.categories import require_fit
from featsift.features.kinds.protocol import Definition, Kind, Parameters, quote_inputs
from featsift.features.kinds.shapes import Shape, follow
from featsift.features.parameters import (
    is_unicode,
    require_inputs,
    require_numbers,
    require_parameters,
)
from featsift.features.words import is_whole, show_term

MAX_TERMS = 20_000
LARGEST_WEIGHT = 1e300  # so that no sum overflows
LISTED_WORDS = 8  # each way


class HasTerm:
    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        return _sum_weights(inputs[0], [parameters["term"]], [1.0])

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_inputs(input_count, 1)
        require_parameters(parameters, "term")
        _require_terms([parameters["term"]])

    def describe(self, feature: Definition) -> str:
        term = feature.parameters["term"]
        what = {
            (True, True): "the words" if " " in term.strip() else "the word",
            (True, False): "a word that starts with",
            (False, True): "a word that ends in",
            (False, False): "the characters",
        }[term.startswith(" "), term.endswith(" ")]
        return f"whether {quote_inputs(feature)} has {what} `{term.strip()}`"


class TextLength:
    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        return Call(Operation.LENGTH, (_read_words(inputs[0]),))

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_inputs(input_count, 1)
        require_parameters(parameters)

    def describe(self, feature: Definition) -> str:
        return (
            f"the number of characters in the words of {quote_inputs(feature)}, with their spaces"
        )


class FirstNumber(TextLength):
    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        return Call(Operation.FIRST_NUMBER, (to_text(inputs[0]),))

    def describe(self, feature: Definition) -> str:
        return f"the first number in {quote_inputs(feature)}"


class WordScore:
    """The `intercept` plus the weights of a text's terms, through any `curve` in its `fit`."""

    def build(self, inputs: Sequence[Column], parameters: Parameters) -> Expression:
        total = _sum_weights(inputs[0], parameters["terms"], parameters["weights"])
        present = to_finite(total + parameters["intercept"])
        score = Call(Operation.COALESCE, (present, Literal(parameters["missing"])))
        if "curve" not in parameters["fit"]:
            return score
        knots, values = parameters["fit"]["curve"]
        return follow({"knots": knots}, score, [*values, 0.0])

    def check(self, input_count: int, parameters: Parameters) -> None:
        require_inputs(input_count, 1)
        require_parameters(parameters, "terms", "weights", "intercept", "missing", "fit")
        require_fit(parameters["fit"])
        terms, weights = parameters["terms"], parameters["weights"]
        _require_terms(terms)
        if not isinstance(weights, list | tuple) or len(weights) != len(terms):
            raise ValueError("weights must hold a number for each term")
        numbers = [parameters["intercept"], parameters["missing"], *weights]
        require_numbers(numbers, "intercept, missing and weights")
        if max(map(abs, numbers)) > LARGEST_WEIGHT:
            raise ValueError(f"its numbers must lie within ±{LARGEST_WEIGHT:g}")
        if "curve" in parameters["fit"]:
            _require_curve(parameters["fit"]["curve"])

    def describe(self, feature: Definition) -> str:
        parameters = feature.parameters
        words = f"a score of {quote_inputs(feature)}, which adds a learned weight for each word"
        weights = dict(zip(parameters["terms"], parameters["weights"], strict=True))
        sides = [
            f"{side} {', '.join(f'`{show_term(term)}`' for term in terms)}"
            for side, sign in (("highest for", 1), ("lowest for", -1))
            if (terms := _list_heaviest(weights, sign))
        ]
        words += f" ({'; '.join(sides)})" if sides else ""
        return f"a fitted curve of {words}" if "curve" in parameters["fit"] else words


TEXT_KINDS: dict[str, Kind] = {
    "has_term": HasTerm(),
    "text_length": TextLength(),
    "first_number": FirstNumber(),
    "word_score": WordScore(),
}


def _read_words(text: Column) -> Expression:
    return Call(Operation.WORDS, (to_text(text),))


def _sum_weights(text: Column, terms: Sequence[str], weights: Sequence[float]) -> Expression:
    return Call(Operation.TERM_WEIGHTS, (_read_words(text),), (tuple(terms), tuple(weights)))


def _list_heaviest(weights: dict[str, float], sign: int) -> list[str]:
    """A word weighs as much as all the terms within it. A part of a listed one is not listed."""
    words = [term for term in weights if is_whole(term)] or list(weights)
    leaders = sorted(words, key=lambda term: -sign * weights[term])[: 10 * LISTED_WORDS]
    totals = {
        whole: sign * sum(weight for term, weight in weights.items() if term in whole)
        for whole in leaders
    }
    listed: list[str] = []
    for term in sorted(leaders, key=lambda term: -totals[term]):
        if totals[term] > 0 and not any(term in each or each in term for each in listed):
            listed.append(term)
    return listed[:LISTED_WORDS]


def _require_terms(terms: Any) -> None:
    if not isinstance(terms, list | tuple) or len(terms) > MAX_TERMS:
        raise ValueError(f"terms must be a list of {MAX_TERMS:,} at most")
    if not all(isinstance(each, str) and each.strip() and is_unicode(each) for each in terms):
        raise ValueError("a term must be text")
    if len(set(terms)) < len(terms):
        raise ValueError("terms must not repeat")


def _require_curve(curve: Any) -> None:
    if not isinstance(curve, list | tuple) or [type(each) for each in curve] != [list, list]:
        raise ValueError("curve must be a list of knots and a list of values")
    axis = {"name": "", "inputs": [0], "kind": "score", "parameters": {}, "knots": curve[0]}
    Shape(1, {"score": TextLength()}).check(1, {"axes": [axis], "values": [*curve[1], 0]})
