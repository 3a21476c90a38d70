"""From a finished feature back to the encoder that learned it."""

from featsift.features.feature import Feature
from featsift.models.additive.table import Table
from featsift.models.encoders.base import Encoder
from featsift.models.encoders.count import Count
from featsift.models.encoders.from_target import FromTarget
from featsift.models.encoders.group_statistic import STATISTICS, GroupStatistic
from featsift.models.encoders.target_mean import TargetMean
from featsift.models.encoders.word_score import WordScore

FROM_TARGET: dict[str, type[FromTarget]] = {"target_mean": TargetMean, "word_score": WordScore}


def find_encoder(feature: object) -> Encoder | Table | None:
    """What learns this feature again on other rows; None if it learns nothing."""
    if isinstance(feature, Encoder | Table):
        return feature
    if not isinstance(feature, Feature):
        return None
    if feature.kind in FROM_TARGET:
        return FROM_TARGET[feature.kind].behind(feature)
    if feature.kind == Table.kind:
        return Table.behind(feature)
    if feature.kind == Count.kind:
        return Count(feature.name, feature.inputs)
    for statistic in STATISTICS:
        if (
            encoder := GroupStatistic(feature.name, feature.inputs, statistic)
        ).kind == feature.kind:
            return encoder
    return None
