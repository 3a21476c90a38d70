"""A component: a weighted sum of centred columns, as PCA and LDA give."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import polars as pl

from featsift.features.parameters import literal, require_inputs, require_numbers

Term = TypeVar("Term")
# A term for each input is quick to run but slow to plan, so many inputs go in blocks of arrays.
MOST_TERMS, BLOCK = 200, 64


class Component:
    """Parameters: `centres` and `weights`, one for each input. A gap counts as the centre."""

    def expression(self, inputs: Sequence[pl.Expr], parameters: Mapping[str, Any]) -> pl.Expr:
        if len(inputs) <= MOST_TERMS:
            terms = zip(inputs, parameters["centres"], parameters["weights"], strict=True)
            return _total([((x - c) * w).fill_null(0.0) for x, c, w in terms], operator.add)
        sums = []
        for start in range(0, len(inputs), BLOCK):
            block = slice(start, start + BLOCK)
            shape = pl.Array(pl.Float64, len(inputs[block]))
            centres, weights = (pl.lit(parameters[n][block], shape) for n in ("centres", "weights"))
            sums.append(((pl.concat_arr(inputs[block]) - centres) * weights).arr.sum())
        return _total(sums, operator.add)

    def sql(self, inputs: Sequence[str], parameters: Mapping[str, Any]) -> str:
        terms = zip(inputs, parameters["centres"], parameters["weights"], strict=True)
        products = [f"COALESCE(({x} - {literal(c)}) * {literal(w)}, 0)" for x, c, w in terms]
        return _total(products, "({} + {})".format)

    def check(self, input_count: int, parameters: Mapping[str, Any]) -> None:
        require_inputs(input_count, max(1, input_count), parameters, "centres", "weights")
        for name in parameters:
            require_numbers(parameters[name], name, input_count)


def _total(terms: Sequence[Term], add: Callable[[Term, Term], Term]) -> Term:
    """Summed as a balanced tree, since a chain of hundreds is too deep for SQL parsers."""
    if len(terms) == 1:
        return terms[0]
    middle = len(terms) // 2
    return add(_total(terms[:middle], add), _total(terms[middle:], add))
