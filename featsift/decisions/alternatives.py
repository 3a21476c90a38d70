"""The features that came close: which are next in line, and which repeat a kept one."""

from collections.abc import Mapping, Sequence

import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.features.feature import Feature, inputs_of
from featsift.messages.fates import Kept, Used
from featsift.messages.frontier import Redundant
from featsift.selection.fates import list_users
from featsift.selectors.substitutes import SAME_FAMILY, add_inputs, compare_features

MAX_COMPARED = 1000  # the best of the dropped columns


def list_runners_up(
    known: Mapping[str, Feature],
    decisions: pl.DataFrame,
    last: pl.DataFrame,
    ranking: Sequence[str],
) -> list[Feature]:
    """Those that the `last` stage dropped, and then the columns below the cut of the ranking."""
    dropped = decisions.filter(~pl.col("kept"), pl.col("code") != "signal_gone")
    stages = dict(dropped.select("feature", "stage").iter_rows())
    names = [
        *(name for name in last["feature"] if name in stages),
        *(name for name in ranking if stages.get(name) == "base"),
    ]
    return [known[name] for name in dict.fromkeys(names) if name in known]


def mark_redundant(
    data: CheckedData,
    chosen: Sequence[Feature],
    runners_up: Sequence[Feature],
    decisions: pl.DataFrame,
    seed: int,
) -> pl.DataFrame:
    """The decisions, in which a dropped column that is much like a used one says so.

    It would otherwise read as noise does. A verdict that names another feature is left alone.
    """
    used = set(inputs_of(chosen))
    users = list_users(chosen)
    verdicts = {each.feature: each for each in result_frames.verdicts_in(decisions)}
    columns = (each for each in runners_up if each.kind == "column" and each.name not in used)
    dropped = tuple(each for each in columns if verdicts[each.name].related is None)[:MAX_COMPARED]
    parts = add_inputs(chosen[:MAX_COMPARED])[:MAX_COMPARED]
    for column, row in zip(dropped, compare_features(data, parts, dropped, seed).T, strict=True):
        if row.max(initial=0) >= SAME_FAMILY:
            verdict = verdicts[column.name]
            other = parts[row.argmax()].name
            fate = Kept() if verdicts[other].kept else Used(users[other])
            reason = Redundant(other, float(row.max()), fate, verdict.reason)
            verdicts[column.name] = verdict._replace(related=reason.related, reason=str(reason))
    return result_frames.verdicts(verdicts.values())
