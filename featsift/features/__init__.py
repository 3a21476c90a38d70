"""What a feature is: a typed expression, compiled to Polars and to SQL."""
