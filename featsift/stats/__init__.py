"""Statistics on columns: correlations, tests, bins and imputation. Nothing here fits a model."""
