"""The booster of the search: histogram trees, compiled for thousands of small fits."""
