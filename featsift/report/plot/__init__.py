"""One function a plot. Each returns a matplotlib `Figure`, and leaves pyplot alone.

Pass the dict that `driver.execute` returns, or the artifact itself where one is enough. For a
paper, pass `caption=False` and save as PDF or EPS, which embed TrueType fonts.
"""

from featsift.report.plot.components import loadings
from featsift.report.plot.curves import forward_curve, rfecv_curve
from featsift.report.plot.intervals import comparison
from featsift.report.plot.monitoring import drift
from featsift.report.plot.outcomes import held_out, stage_counts
from featsift.report.plot.paths import lasso_path, stability_path
from featsift.report.plot.rankings import agreement, importance, stability
from featsift.report.plot.redundancy import correlations, dendrogram
from featsift.report.plot.significance import discoveries
from featsift.report.plot.sizes import frontier

__all__ = [
    "agreement",
    "comparison",
    "correlations",
    "dendrogram",
    "discoveries",
    "drift",
    "forward_curve",
    "frontier",
    "held_out",
    "importance",
    "lasso_path",
    "loadings",
    "rfecv_curve",
    "stability",
    "stability_path",
    "stage_counts",
]
