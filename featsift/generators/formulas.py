"""The user's own formulas as candidates."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.formulas import parse_formulas
from featsift.errors import FeatsiftError
from featsift.features.feature import Feature
from featsift.generators.protocol import Proposals, compute_values, list_taken_names


@dataclass(frozen=True)
class FormulaGenerator:
    """Those that must compete. The ones named in `keep` need not."""

    def propose(self, train: CheckedData, importances: np.ndarray, count: int) -> Proposals:
        competing = [each for each in train.formulas if each.name not in train.kept_formulas]
        return Proposals(competing, compute_values(train, competing))


def parse_candidates(formulas: Mapping[str, str], data: CheckedData) -> tuple[Feature, ...]:
    """The features of the artifact `candidate_formulas`, which may use any usable column."""
    if not isinstance(formulas, Mapping):
        raise FeatsiftError(
            "candidate_formulas must be a dict from names to formulas, such as "
            f"{{'area': 'width * depth'}}, not {type(formulas).__name__}."
        )
    if not formulas:
        return ()
    for name in formulas:
        if not isinstance(name, str) or not name.strip():
            raise FeatsiftError(f"candidate_formulas has the key {name!r}. Use a name, as text.")
    if taken := sorted(formulas.keys() & set(list_taken_names(data))):
        raise FeatsiftError(
            f"candidate_formulas gives {taken[0]!r}, the name of a column or a formula. Rename it."
        )
    empty = pl.DataFrame([column.restore(np.empty(0)) for column in data.columns])
    return parse_formulas(formulas, empty.schema, {})
