"""From every stage's verdicts to the chosen features, and one final verdict on each name."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.limits import Limits
from featsift.features.feature import Feature
from featsift.messages import reasons
from featsift.messages.verdict import Verdict
from featsift.settings import Settings


def settle(
    data: CheckedData,
    known: Mapping[str, Feature],
    stages: Iterable[Sequence[Verdict]],
    last: pl.DataFrame,
    settings: Settings,
) -> tuple[list[Feature], dict[str, Verdict]]:
    """The chosen features, most useful first, and the final verdicts in the order of the table.

    `last` is the deciding stage's verdicts, ordered by its `score` column if it has one. Anything
    else ends at the first stage to drop it.
    """
    final: dict[str, Verdict] = {verdict.feature: verdict for verdict in data.summary.set_aside}
    for stage in stages:
        for verdict in stage:
            if not verdict.kept:
                final.setdefault(verdict.feature, verdict)
    if "score" in last.columns:
        last = last.sort("score", descending=True, nulls_last=True, maintain_order=True)
    deciding = {verdict.feature: verdict for verdict in result_frames.verdicts_in(last)}
    data.usable(name for name in deciding if name not in known)  # refuses an unknown name
    deciding = {name: verdict for name, verdict in deciding.items() if name in known}
    keep = data.keeping_formulas().keep
    for name in known:
        if name in keep and not (name in deciding and deciding[name].kept):
            deciding[name] = result_frames.protected(name, "input")
    final |= deciding
    wanted = [known[name] for name, verdict in deciding.items() if verdict.kept]
    limits = Limits(settings.max_features, settings.max_inputs, settings.max_cost, data.costs)
    chosen, cut = _within_limits(wanted, keep, limits)
    final |= {verdict.feature: verdict for verdict in cut}
    for name in known.keys() - final.keys():
        final[name] = Verdict.of(name, "override", reasons.LeftOutOfOverride())
    names = [*data.summary.columns, *known]
    return chosen, {name: final[name] for name in names if name in final}


def _within_limits(
    wanted: Sequence[Feature], keep: Collection[str], limits: Limits
) -> tuple[list[Feature], list[Verdict]]:
    """The features that fit, and a verdict for each that does not."""
    if not limits.find_broken(wanted):
        return list(wanted), []
    excess = limits.find_excess(wanted, (feature for feature in wanted if feature.name in keep))
    cut = [Verdict.of(feature.name, "limit", broken) for feature, broken in excess.items()]
    return [feature for feature in wanted if feature not in excess], cut
