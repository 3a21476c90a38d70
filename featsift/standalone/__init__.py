"""The Python back end: features as source text that needs only the standard library."""
