"""Where independent pieces of work run: this machine's threads, or a Dask cluster."""
