"""Features from other rows: which rows each may see, and its values in NumPy and in SQL."""
