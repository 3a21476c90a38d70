"""Comparing new rows with the saved profile of a column. It needs neither NumPy nor SciPy."""
