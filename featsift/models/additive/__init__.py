"""A penalised additive model: a sum of fitted curves, pooled levels and two-way tables."""
