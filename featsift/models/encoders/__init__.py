"""Candidates that learn a number for each level or each word, on training rows alone."""
