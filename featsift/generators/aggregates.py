"""What the generators of history and of related tables share: windows, names and the limit."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from featsift.aggregates.catalog import Catalog, TableInfo
from featsift.data.dataset import CheckedData
from featsift.durations import Duration
from featsift.features.feature import Feature, inputs_of, make_distinct
from featsift.features.kinds.aggregates import OWN, Aggregate, format_level
from featsift.features.kinds.arithmetic import PAIRS
from featsift.settings.auto import AutoConfig

# The lengths that people use, of which the data picks some.
_SPANS = (
    *("1s", "10s", "1m", "5m", "15m", "1h", "3h", "6h", "12h"),
    *("1d", "3d", "7d", "14d", "30d", "90d", "180d", "365d", "730d", "1825d", "3650d"),
)
_COUNTED_SPANS = tuple(f"{step * 10**power}i" for power in range(12) for step in (1, 2, 5))


class Contrast(NamedTuple):
    """A difference or a ratio. Trees cannot extrapolate a trend, but can follow these."""

    kind: str
    left: Aggregate | str  # or a column of the row itself
    right: Aggregate


Proposal = Aggregate | Contrast


def choose_spans(table: TableInfo, lengths: Iterable[float], longest: float) -> list[str]:
    """The usual span nearest to each length in ticks, if it is shorter than `longest`."""
    spans = _COUNTED_SPANS if table.counts_steps else _SPANS
    ticks = np.array([Duration.parse(each).ticks for each in spans], float)
    nearest = {int(np.abs(np.log(ticks / max(1, length))).argmin()) for length in lengths}
    return [spans[at] for at in sorted(nearest) if ticks[at] < longest]


def find_last_time(data: CheckedData, table: str) -> float:
    """That of the data's latest row. What is proposed depends on nothing that came after it."""
    assert data.record is not None and data.time is not None
    latest = data.record.frames[OWN][[int(data.rows[data.time.argmax()])]]
    return float(data.record.read_now(latest, table)[0])


def list_recurring(data: CheckedData, config: AutoConfig) -> list[str]:
    """The categories whose levels have several rows each."""

    def recurs(codes: np.ndarray) -> bool:
        return len(np.unique(codes)) * config.rows_per_level <= data.height

    return [data.names[at] for at in np.flatnonzero(data.is_text) if recurs(data.X[:, at])]


def define(
    data: CheckedData, lists: Sequence[Sequence[Proposal]], monotone: Collection[str], limit: int
) -> list[Feature]:
    """Named features. Each list has its likeliest first, and they take turns up to the limit."""
    assert data.summary.catalog is not None
    catalog = data.summary.catalog
    hidden = data.summary.excluded
    # A contrast would undo the direction that a feature was given.
    fixed = {*monotone, *inputs_of(each for each in data.formulas if each.name in monotone)}

    def list_read(each: Aggregate) -> list[str]:
        pooling = set(each.keys).difference(catalog.tables[each.table].keys)
        return [each.table, *each.list_sources(), *(f"{each.table}.{key}" for key in pooling)]

    def is_allowed(proposal: Proposal) -> bool:
        if isinstance(proposal, Contrast) and fixed & {
            _name(each, catalog) for each in proposal[1:]
        }:
            return False
        parts = [each for each in _list_parts(proposal) if isinstance(each, Aggregate)]
        return all(hidden.isdisjoint(list_read(each)) for each in parts)

    in_turn = (each for turn in zip_longest(*lists) for each in turn if each and is_allowed(each))
    wanted = set(list(dict.fromkeys(in_turn))[:limit])
    chosen = (part for each in lists for one in each if one in wanted for part in _list_parts(one))
    proposals = list(dict.fromkeys(chosen))
    used = [*data.summary.columns, *(each.name for each in data.formulas)]
    names = dict(
        zip(proposals, make_distinct((_name(p, catalog) for p in proposals), used), strict=True)
    )

    def make(proposal: Proposal) -> Feature:
        if isinstance(proposal, Aggregate):
            inputs = catalog.list_inputs(proposal)
            return Feature(names[proposal], "aggregate", inputs, proposal.to_parameters())
        left = proposal.left if isinstance(proposal.left, str) else names[proposal.left]
        return Feature(names[proposal], proposal.kind, (left, names[proposal.right]))

    return list(map(make, proposals))


def _list_parts(proposal: Proposal) -> list[Proposal]:
    """Its aggregates, and then itself."""
    if isinstance(proposal, Aggregate):
        return [proposal]
    return [
        *(each for each in (proposal.left, proposal.right) if not isinstance(each, str)),
        proposal,
    ]


def _name(proposal: Proposal | str, catalog: Catalog) -> str:
    if isinstance(proposal, str):
        return proposal
    if isinstance(proposal, Contrast):
        left, right = _name(proposal.left, catalog), _name(proposal.right, catalog)
        return f"({left} {PAIRS[proposal.kind].symbol} {right})"
    table, how = catalog.tables[proposal.table], proposal.how
    if how == "times":
        how, proposal = "distinct", replace(proposal, column=table.time)
    subject = proposal.source or "rows"
    if how == "lookup":
        return subject
    if proposal.level is not None:
        subject += f" = {format_level(proposal.level)}"
    if proposal.where:
        subject += " where {} = {}".format(*proposal.where)
    if proposal.keys != table.keys:
        subject += f" by {' and '.join(proposal.keys)}" if proposal.keys else " overall"
    window = proposal.describe_window()
    if how == "lag":
        how, window = ("last", None) if proposal.last == 1 else ("lag", str(proposal.last))
    if how.startswith("since") and not table.counts_steps:
        how = f"days_{how}"
    return f"{how}({', '.join(filter(None, [subject, window, proposal.describe_season()]))})"
