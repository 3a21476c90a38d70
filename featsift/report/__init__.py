"""Plots, lineage and the HTML page, drawn from finished artifacts."""
