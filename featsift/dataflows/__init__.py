"""Hamilton functions, one per artifact. They wire; `featsift.selectors` computes."""

# ruff: noqa: E402
import pandas  # noqa: F401 (first, so that the warning filters which it adds are kept)

from featsift.libraries import load_hamilton_plugins
from featsift.process import ignoring_warnings

with ignoring_warnings():  # it imports PySpark if that is installed, which may warn of pandas
    import pandera  # noqa: F401

load_hamilton_plugins()  # before the first of Hamilton's decorators is imported

from featsift.dataflows import (
    agreement,
    alternatives,
    base,
    coefficients,
    constraints,
    discovery,
    filters,
    final,
    inputs,
    linear,
    methods,
    models,
    new_columns,
    other_rows,
    pairs,
    redundancy,
    search,
    staged,
    summary,
    training,
    tuning,
)

DATAFLOWS = [
    *(
        inputs,
        summary,
        other_rows,
        search,
        base,
        pairs,
        redundancy,
        constraints,
        final,
        alternatives,
        training,
        tuning,
    ),
    *(filters, coefficients, models, agreement, discovery, new_columns, methods, staged, linear),
]
