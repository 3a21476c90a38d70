"""Candidates that learn a number for each level of a category, on training rows alone."""
