"""One function a plot. Each returns a matplotlib `Figure`, and leaves pyplot alone.

Pass the dict that `driver.execute` returns, or the artifact itself where one is enough.
"""

from featsift.report.plot.curves import forward_curve, rfecv_curve
from featsift.report.plot.outcomes import held_out, stage_counts
from featsift.report.plot.rankings import agreement, importance, stability
from featsift.report.plot.redundancy import correlations, dendrogram
from featsift.report.plot.significance import discoveries

__all__ = [
    "agreement",
    "correlations",
    "dendrogram",
    "discoveries",
    "forward_curve",
    "held_out",
    "importance",
    "rfecv_curve",
    "stability",
    "stage_counts",
]
