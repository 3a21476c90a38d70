"""Hyperparameter search for `tuned_model`."""
