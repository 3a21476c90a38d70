"""The order in which every back end adds many terms."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Term = TypeVar("Term")


def sum_pairwise(terms: Sequence[Term], add: Callable[[Term, Term], Term]) -> Term:
    """Add as a balanced tree, since a chain of hundreds is too deep for SQL parsers."""
    if len(terms) == 1:
        return terms[0]
    middle = len(terms) // 2
    return add(sum_pairwise(terms[:middle], add), sum_pairwise(terms[middle:], add))
