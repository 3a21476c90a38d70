"""A seeded sample of a table that is too long, drawn without holding the table in memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from featsift import memory, reading
from featsift.data.checking import (
    list_required,
    list_targets,
    named_roles,
    named_targets,
)
from featsift.data.class_shares import measure_enrichment
from featsift.data.dataset import CheckedData
from featsift.data.target import MOST_CLASSES, MOST_INFERRED_CLASSES
from featsift.features.types import column, type_of
from featsift.messages import cautions
from featsift.messages.cautions import EnrichedClass

FEWEST_OF_A_CLASS = 10  # rows, or groups, as far as the class has them
FEWEST_GROUPS = 10
NOTABLE_ENRICHMENT = 1.5  # times its share, from which the user is told of a class
MOST_AUTOMATIC_ROWS = 1_000_000
_COPIES = 2  # as floats, beside the table itself: the checked data, and one fold of it
_ROW = "\0row"  # a name that no file's column has
_RATE = "\0rate"


@dataclass(frozen=True)
class Sample:
    """The rows to check. If they are not the whole table, `rows` says which they are."""

    table: reading.Table
    rows: np.ndarray | None = None
    total: int = 0
    rates: np.ndarray | None = None  # for each row, the share of its class that was drawn
    read_columns: Callable[[Sequence[str]], reading.Table] | None = None  # of the whole table

    def read_whole(self, names: Sequence[str]) -> reading.Table:
        """These columns, with every row of the table."""
        if self.read_columns is not None:
            return self.read_columns(names)
        return replace(self.table, frame=self.table.frame.select(map(column, names)))

    def placed(self, data: CheckedData) -> CheckedData:
        """The checked sample, with its rows numbered as in the whole table."""
        if self.rows is None:
            return data
        summary = replace(data.summary, rows=self.total, sampled=True)
        if data.classes and self.rates is not None:
            counts = np.bincount(data.y, 1 / self.rates[data.rows])
            enrichment = measure_enrichment(data, counts)
            if enrichment is not None:
                summary = replace(summary, enrichment=enrichment.tolist())
            if enrichment is not None and enrichment.max() >= NOTABLE_ENRICHMENT:
                caution = EnrichedClass(data.classes[enrichment.argmax()], enrichment.max())
                summary = replace(summary, cautions=(*summary.cautions, caution))
        return replace(data, rows=self.rows[data.rows], summary=summary)


@reading.copying_once()
def draw(
    data: Any,
    target: object,
    roles: Mapping[str, str | None],
    *,
    task: str | None,
    max_rows: int | None,
    seed: int,
    categorical: Sequence[str] = (),
    keys: Sequence[str] = (),
) -> Sample:
    """The whole table, unless it has more than `max_rows` rows or would not fit in memory."""
    expected = reading.Expected(
        text=categorical, codes=keys, targets=list_targets(target), time=roles.get("time")
    )

    def read_collected(frame: pl.DataFrame) -> reading.Table:
        table = reading.Table(
            frame, scan.notes, scan.spellings, scan.categories, layout=scan.layout
        )
        return reading.load(table, reading.options_of(data), expected)

    loaded = None if reading.can_scan(data) else reading.load(data, expected=expected)
    if loaded is not None and loaded.frame.height <= (max_rows or loaded.frame.height):
        return Sample(loaded)
    scan = reading.scan(data, expected) if loaded is None else loaded.lazy()
    lazy = scan.rows
    with reading.explained(data):
        total = _count(lazy)
        max_samples = max_rows or _rows_that_fit(lazy, total)
        if total <= max_samples:
            if max_rows is None and reading.is_file(data):  # it fits, even if too large as text
                return Sample(read_collected(_collected(lazy)))
            return Sample(reading.load(data, expected=expected))
        names = lazy.collect_schema().names()
        named = named_roles(names, target, roles)
        targets = named_targets(names, target)
        frame, scheme, notes = _sampled(lazy, targets, named, task, max_samples, seed, total)
    sampled = cautions.Sampled(frame.height, total, max_samples, max_rows is None, scheme, seed)
    rows = frame.drop_in_place(_ROW).to_numpy().astype(np.intp)
    rates = frame.drop_in_place(_RATE).to_numpy() if _RATE in frame.columns else None
    if loaded is None:
        table = read_collected(frame)
    else:
        offsets = {name: each.gather(rows) for name, each in loaded.offsets.items()}
        table = replace(loaded, frame=frame, offsets=offsets)

    def read_columns(names: Sequence[str]) -> reading.Table:
        if loaded is not None:
            return Sample(loaded).read_whole(names)
        memory.require_memory(
            16 * total * len(names),
            f"the history of {total:,} rows and {len(names):,} columns",
            "Leave columns out with exclude, or pass only the latest rows.",
        )
        with reading.explained(data):
            return read_collected(_collected(lazy.select(map(column, names))))

    table = replace(table, notes=(*table.notes, *notes, str(sampled)))
    return Sample(table, rows, total, rates, read_columns)


def _rows_that_fit(lazy: pl.LazyFrame, total: int) -> int:
    """All, or else a round number, so that a little more or less free memory changes nothing."""
    free, width = memory.free_memory(), lazy.collect_schema().len()
    if total * width * 200 <= free or not total:
        return total
    first = _collected(lazy.head(1000))
    text_views = 16 * first.dtypes.count(pl.String())
    row_bytes = first.estimated_size() / first.height + text_views + 8 * _COPIES * width
    if total * row_bytes <= max(free, 50e6):
        return total
    room = int(np.clip(free / 4 / row_bytes, 100, MOST_AUTOMATIC_ROWS))
    power = 10 ** (len(str(room)) - 1)
    return max(step * power for step in (1, 2, 5) if step * power <= room)


def _sampled(
    lazy: pl.LazyFrame,
    targets: Sequence[str],
    roles: Mapping[str, str],
    task: str | None,
    max_samples: int,
    seed: int,
    total: int,
) -> tuple[pl.DataFrame, cautions.SamplingScheme, list[str]]:
    """The rows in the table's order, how they were drawn, and what else the user must be told."""
    schema, target = lazy.collect_schema(), roles["target"]
    required = list_required(targets, roles)
    has_any = [
        pl.any_horizontal(_present(name, schema[name]) for name in each) for each in required
    ]
    rows = lazy.with_row_index(_ROW).filter(has_any)
    notes: list[str] = []
    if not (complete := _count(rows)):  # the checks say what is wrong
        return _collected(lazy.head(max_samples).with_row_index(_ROW)), cautions.FirstRows(), notes
    for names, present in zip(required, has_any, strict=True):
        if complete < total and (missing := total - _count(lazy.filter(present))):
            notes.append(str(cautions.MissingTarget(names, missing, total)))
    if "weights" in roles and schema[roles["weights"]].is_numeric():
        rows = rows.filter(column(roles["weights"]).ne_missing(0))
    is_alone = len(targets) == len(required) == 1
    label = _class_label(rows, target, schema[target], task) if is_alone else None
    stratum = _rarest_target(rows, targets) if label is None else label
    sizes = _collected(rows.group_by(stratum.alias("stratum")).len()).sort("stratum")
    scheme: cautions.SamplingScheme
    if "groups" in roles and (
        whole := _whole_groups(rows, roles["groups"], stratum, max_samples, seed)
    ):
        frame, scheme = whole
    else:
        frame = _by_stratum(rows, stratum, sizes, max_samples, seed)
        scheme = cautions.RandomRows(label is not None, roles.get("groups"), roles.get("time"))
    if label is not None and frame.height:
        whole_size = stratum.replace_strict(sizes["stratum"], sizes["len"])
        frame = frame.with_columns((pl.len().over(stratum) / whole_size).alias(_RATE))
    return frame, scheme, notes


def _present(name: str, dtype: pl.DataType) -> pl.Expr:
    if type_of(dtype) == "text":
        return column(name).cast(pl.String) != ""
    return column(name).is_finite() if dtype.is_float() else column(name).is_not_null()


def _as_text(name: str, dtype: pl.DataType) -> pl.Expr:
    """A key for each distinct value. Polars casts no duration to text, and cuts a time short."""
    values = column(name).to_physical() if type_of(dtype) in ("duration", "time") else column(name)
    return values.cast(pl.String)


def _class_label(
    rows: pl.LazyFrame, target: str, dtype: pl.DataType, task: str | None
) -> pl.Expr | None:
    if task not in (None, "classification") or type_of(dtype) is None:
        return None
    label = _as_text(target, dtype).alias("label")
    max_classes = MOST_CLASSES if task or type_of(dtype) == "text" else MOST_INFERRED_CLASSES
    if _collected(rows.select(label.approx_n_unique())).item() > 2 * max_classes:
        return None
    return label if _collected(rows.select(label).unique()).height <= max_classes else None


def _rarest_target(rows: pl.LazyFrame, targets: Sequence[str]) -> pl.Expr:
    """Of each row's targets, the one that the fewest rows have. By these strata, none is lost."""
    schema = rows.collect_schema()
    present = {name: _present(name, schema[name]) for name in targets}
    if len(targets) > 1:
        counts = _collected(rows.select(each.sum().alias(name) for name, each in present.items()))
        targets = sorted(targets, key=lambda name: counts[name].item())
    return pl.coalesce(pl.when(present[name]).then(pl.lit(name)) for name in targets)


def _by_stratum(
    rows: pl.LazyFrame, stratum: pl.Expr, sizes: pl.DataFrame, max_samples: int, seed: int
) -> pl.DataFrame:
    """In each stratum, its share of the rows: those with the lowest lottery numbers."""
    if not sizes.height:
        return _collected(rows)
    names, counts = sizes["stratum"], sizes["len"].to_numpy().astype(np.int64)
    quotas = _quotas(counts, max_samples)
    chances = (quotas + 6 * np.sqrt(quotas) + 20) / counts  # all but sure to give enough
    ticket = _lottery(pl.col(_ROW), seed)
    drawn = _collected(rows.filter(ticket <= stratum.replace_strict(names, chances, default=0.0)))
    places = drawn.select(stratum=stratum, ticket=ticket)
    within = pl.col("ticket").rank("ordinal").over("stratum")
    wanted = places.select(within <= pl.col("stratum").replace_strict(names, quotas))
    return drawn.filter(wanted.to_series())


def _quotas(counts: np.ndarray, max_samples: int) -> np.ndarray:
    """Shares of `max_samples` in proportion to the counts, but a few more for a rare class."""
    if counts.sum() <= max_samples:
        return counts
    exact = counts * (max_samples / counts.sum())
    fewest = min(FEWEST_OF_A_CLASS, max_samples // len(counts))
    quotas = np.minimum(counts, np.maximum(exact.astype(np.int64), fewest))
    while spare := max_samples - quotas.sum():
        if spare > 0:
            quotas[np.where(quotas < counts, exact - quotas, -np.inf).argmax()] += 1
        else:
            quotas[quotas.argmax()] -= 1
    return quotas


def _lottery(row: pl.Expr, seed: int) -> pl.Expr:
    """A number from 0 to 1 for each row, by SplitMix64. Polars' hash varies by release."""

    def whole(number: int) -> pl.Expr:
        return pl.lit(number, pl.UInt64)

    start = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])
    mixed = row.cast(pl.UInt64) * whole(0x9E3779B97F4A7C15) + whole(start)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = mixed.xor(mixed // whole(2**shift)) * whole(factor)
    return mixed.cast(pl.Float64) / 2.0**64


def _whole_groups(
    rows: pl.LazyFrame, name: str, stratum: pl.Expr, max_samples: int, seed: int
) -> tuple[pl.DataFrame, cautions.WholeGroups] | None:
    """As many random groups as fit, with those of each class in proportion; None if too few do."""
    dtype = rows.collect_schema()[name]
    if type_of(dtype) is None:  # the checks refuse it
        return None
    group = _as_text(name, dtype).fill_null("\0")  # the checks report a missing one
    cells = _collected(rows.group_by(group.alias("group"), stratum.alias("stratum")).len())
    groups = (  # each counts for the rarest class in it
        cells.sort(pl.col("len").sum().over("stratum"), "stratum")
        .group_by("group")
        .agg(pl.col("stratum").first(), pl.col("len").cast(pl.Int64).sum())
        .sort("group")
    )
    groups = groups[np.random.default_rng(seed).permutation(groups.height)]
    place = pl.int_range(pl.len()).over("stratum")
    share = (place + 0.5) / pl.len().over("stratum")
    turn = pl.when(place < FEWEST_OF_A_CLASS).then(place - FEWEST_OF_A_CLASS).otherwise(share)
    in_turn = groups.filter(pl.col("len") <= max_samples).sort(turn, maintain_order=True)
    taken = in_turn.filter(pl.col("len").cum_sum() <= max_samples)
    lost_class = taken["stratum"].n_unique() < groups["stratum"].n_unique()
    if lost_class or taken.height < min(FEWEST_GROUPS, groups.height) or not taken.height:
        return None
    frame = _collected(rows.filter(group.is_in(taken["group"].implode())))
    return frame, cautions.WholeGroups(name, taken.height, groups.height)


def _count(rows: pl.LazyFrame) -> int:
    return int(_collected(rows.select(pl.len())).item())


def _collected(rows: pl.LazyFrame) -> pl.DataFrame:
    return rows.collect(engine="streaming")
