"""The algorithms, one family a file: no Hamilton, no files, no printing."""
