"""The features that came close: which are next in line, and which repeat a kept one."""

from collections.abc import Mapping, Sequence

import polars as pl

from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature, inputs_of
from featsift.messages.refit import SignalGone
from featsift.messages.verdict import Verdict
from featsift.selection.decisions import Neighbour
from featsift.selectors.substitutes import SAME_FAMILY, add_inputs, compare_features

MAX_COMPARED = 1000  # the best of the dropped columns


def list_runners_up(
    known: Mapping[str, Feature],
    verdicts: Mapping[str, Verdict],
    last: pl.DataFrame,
    ranking: Sequence[str],
) -> list[Feature]:
    """Those that the `last` stage dropped, and then the columns below the cut of the ranking."""
    dropped = (each for each in verdicts.values() if not each.kept)
    stages = {each.feature: each.stage for each in dropped if each.code != SignalGone.code}
    names = [
        *(name for name in last["feature"] if name in stages),
        *(name for name in ranking if stages.get(name) == "base"),
    ]
    return [known[name] for name in dict.fromkeys(names) if name in known]


def find_neighbours(
    data: CheckedData,
    chosen: Sequence[Feature],
    runners_up: Sequence[Feature],
    verdicts: Mapping[str, Verdict],
    seed: int,
) -> dict[str, Neighbour]:
    """For each dropped column that is much like a kept feature or an input of one, the nearest.

    Its reason would otherwise read as that of noise. A verdict that names a feature needs none.
    """
    used = set(inputs_of(chosen))
    columns = (each for each in runners_up if each.kind == "column" and each.name not in used)
    dropped = tuple(each for each in columns if verdicts[each.name].related is None)[:MAX_COMPARED]
    parts = add_inputs(chosen[:MAX_COMPARED])[:MAX_COMPARED]
    similarities = compare_features(data, parts, dropped, seed).T
    return {
        column.name: Neighbour(parts[row.argmax()].name, float(row.max()))
        for column, row in zip(dropped, similarities, strict=True)
        if row.max(initial=0) >= SAME_FAMILY
    }
