"""Hamilton functions, one per artifact. They wire; `featsift.selectors` computes."""

from featsift.dataflows import (
    agreement,
    base,
    coefficients,
    filters,
    final,
    inputs,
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
    *(inputs, search, base, pairs, redundancy, final, training, tuning),
    *(filters, coefficients, models, agreement, new_columns, methods, staged),
]
