"""The search for the terms of an additive model, which `model="linear"` runs."""
