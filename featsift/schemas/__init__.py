"""A Pandera model for every kind of frame that passes between artifacts."""

from featsift.schemas.frames import (
    Analyses,
    Clusters,
    Curve,
    Definitions,
    Discoveries,
    Features,
    Frontier,
    Ranking,
    Scorecard,
    Substitutes,
    Verdicts,
)

__all__ = [
    "Analyses",
    "Clusters",
    "Curve",
    "Definitions",
    "Discoveries",
    "Features",
    "Frontier",
    "Ranking",
    "Scorecard",
    "Substitutes",
    "Verdicts",
]
