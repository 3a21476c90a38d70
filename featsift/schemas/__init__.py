"""A Pandera model for every kind of frame that passes between artifacts.

A model's attributes are the frame's columns. A frame may have more columns than its model declares,
and may lack those marked optional. Call `validate` to check a frame before you use it as an
override; `execute` makes the same check.
"""

from featsift.schemas.frames import (
    AggregateValues,
    Analyses,
    BoosterCapacity,
    Clusters,
    Curve,
    Definitions,
    Discoveries,
    Elimination,
    Features,
    Frontier,
    Ranking,
    Scorecard,
    Substitutes,
    Verdicts,
)
from featsift.schemas.paths import LassoPath, StabilityPath

__all__ = [
    "AggregateValues",
    "Analyses",
    "BoosterCapacity",
    "Clusters",
    "Curve",
    "Definitions",
    "Discoveries",
    "Elimination",
    "Features",
    "Frontier",
    "LassoPath",
    "Ranking",
    "Scorecard",
    "StabilityPath",
    "Substitutes",
    "Verdicts",
]
