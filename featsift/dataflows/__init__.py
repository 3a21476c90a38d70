"""Hamilton functions, one per artifact. They wire; `featsift.selectors` computes."""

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
    pairs,
    redundancy,
    search,
    staged,
    training,
    tuning,
)

DATAFLOWS = [
    *(inputs, search, base, pairs, redundancy, constraints, final, alternatives, training, tuning),
    *(filters, coefficients, models, agreement, discovery, new_columns, methods, staged, linear),
]
