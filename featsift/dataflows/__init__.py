"""Hamilton functions, one per artifact. They wire; `featsift.selectors` computes."""

from featsift.dataflows import (
    agreement,
    alternatives,
    base,
    coefficients,
    constraints,
    filters,
    final,
    inputs,
    linear,
    methods,
    models,
    new_columns,
    pairs,
    redundancy,
    search,
    staged,
    training,
    tuning,
)

DATAFLOWS = [
    *(inputs, search, base, pairs, redundancy, constraints, final, alternatives, training, tuning),
    *(filters, coefficients, models, agreement, new_columns, methods, staged, linear),
]
