"""What a feature is, and its Polars and SQL form."""
