"""Plots, lineage and the HTML page, drawn from finished artifacts."""

from featsift.report.run import write_report

__all__ = ["write_report"]
