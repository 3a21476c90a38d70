"""Generated features as further columns of the checked data."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from featsift.data.columns import encode
from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature


def add_features(data: CheckedData, features: Sequence[Feature]) -> CheckedData:
    """The columns, then those of the features that are not columns already."""
    return data.joined(compute_features(data, [f for f in features if f.name not in data.types]))


def add_remembered(
    part: CheckedData, features: Sequence[Feature], whole: CheckedData
) -> CheckedData:
    """`part`, which is some columns of `whole`, and then the features. Each is computed once."""
    computed = whole.computed
    if new := [each for each in features if each not in computed]:
        computed.update(zip(new, map(encode, compute_features(whole, new)), strict=True))
    made = [computed[each] for each in features]
    return part.with_columns([column for column, _ in made], *(codes for _, codes in made))


def compute_features(data: CheckedData, features: Sequence[Feature]) -> pl.DataFrame:
    """As `CheckedData.compute`, but by a matrix product for components, which is far quicker."""
    series = {s.name: s for s in data.compute([f for f in features if f.kind != "component"])}
    centred: dict[tuple, np.ndarray] = {}
    for feature in features:
        if feature.kind == "component":
            centres = feature.parameters["centres"]
            if (key := (feature.inputs, *centres)) not in centred:
                centred[key] = np.nan_to_num(data.only(feature.inputs).in_own_units() - centres)
            values = centred[key] @ feature.parameters["weights"]
            series[feature.name] = pl.Series(feature.name, values)
    columns = [series[feature.name] for feature in features]
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=data.height)
