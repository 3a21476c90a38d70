"""The models that selectors fit, with their preprocessing and metrics."""
