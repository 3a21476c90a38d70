"""The user's own formulas, checked against the table."""

from collections.abc import Mapping

import polars as pl

from featsift.errors import FeatsiftError
from featsift.features.feature import Feature
from featsift.features.types import type_of

MAX_FORMULAS = 200
_FIXES = {
    "target": "is the target, and would leak. Use other columns",
    "excluded": "is left out by exclude. Remove it there, or from the formula",
    "time": "is the time column. Set time_features=True to let it be an input",
    "groups": "is used as groups, so never an input. Use other columns",
    "weights": "is used as weights, so never an input. Use other columns",
}


def parse_formulas(
    formulas: Mapping[str, str], schema: pl.Schema, hidden: Mapping[str, str]
) -> tuple[Feature, ...]:
    """A feature for each formula. `hidden` has the role of each column that is never an input."""
    if not formulas:
        return ()
    from featsift.features.formulas import parse_formula  # its parser is slow to import

    if len(formulas) > MAX_FORMULAS:
        raise FeatsiftError(
            f"there are {len(formulas):,} formulas, and the limit is {MAX_FORMULAS}. "
            "Add the others to the table as columns."
        )
    types = {name: kind for name, dtype in schema.items() if (kind := type_of(dtype))}
    zones = {
        name: zone for name, dtype in schema.items() if (zone := getattr(dtype, "time_zone", None))
    }
    features = []
    for name, text in formulas.items():
        if name in schema:
            raise FeatsiftError(f"the formula {name!r} has a column's name. Give it another.")
        features.append(feature := parse_formula(name, text, types, zones))
        for used in feature.inputs:
            if used in hidden:
                fix = _FIXES[hidden[used]]
                raise FeatsiftError(f"the formula {name!r} uses {used!r}, which {fix}.")
    return tuple(features)
