"""The whole analysis: the `discoveries` frame, and the warnings that go with it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData
from featsift.data.splits import subsample
from featsift.execution.workers import Workers
from featsift.messages.cautions import Caution
from featsift.selectors.discovery import assumptions, messages, procedure
from featsift.selectors.discovery.procedure import Results
from featsift.settings.discovery import DiscoveryConfig

CONFIG = DiscoveryConfig()
_SMALLEST_P_VALUE = 1e-300


class Analysis(NamedTuple):
    frame: pl.DataFrame
    warnings: list[str]


def analyze(
    data: CheckedData, rate: float, max_rows: int | None, seed: int, workers: Workers
) -> Analysis:
    rows = data if max_rows else subsample(data, CONFIG.max_rows, seed)
    model = procedure.fit_target(rows, CONFIG)
    results = procedure.discover(rows, model, rate, seed, workers)
    cautions = [*assumptions.check(rows, model), *_check_results(rows, results)]
    if rows.height < data.height:
        cautions.append(messages.TestedOnSample(rows.height, data.height))
    return Analysis(_tabulate(rows, results, rate), list(map(str, cautions)))


def _check_results(data: CheckedData, results: Results) -> Iterator[Caution]:
    stand_ins = defaultdict(list)
    for position in np.flatnonzero(results.is_discovered):
        if (incomplete := results.findings[position].stands_in_for) is not None:
            stand_ins[data.names[incomplete]].append(data.names[position])
    yield from (messages.MayStandIn(names, incomplete) for incomplete, names in stand_ins.items())
    if results.was_cut_short:
        yield messages.TestsSkipped()


def _tabulate(data: CheckedData, results: Results, rate: float) -> pl.DataFrame:
    """A row for each column, in the order of their own p-values."""
    findings, copies = results.findings, procedure.find_copies(data)
    p_values = np.array([finding.p_value for finding in findings])

    def name(positions: list[int | None]) -> pl.Series:
        return pl.Series(
            [None if at is None else data.names[at] for at in positions], dtype=pl.String
        )

    frame = result_frames.ranking(
        data,
        np.log10(1 / np.maximum(p_values, _SMALLEST_P_VALUE)),
        kept=results.is_discovered,
        q_value=results.q_values,
        p_value=p_values,
        effect=pl.Series([finding.effect for finding in findings], dtype=pl.String),
        partner=name([finding.partner for finding in findings]),
        explained_share=pl.Series(
            [finding.explained_share for finding in findings], dtype=pl.Float64
        ),
        determined_by=name([finding.determined_by for finding in findings]),
    )
    twins = {original: copy for copy, original in reversed(copies.items())} | copies
    twin = pl.col("feature").replace_strict(twins, default=None, return_dtype=pl.String)
    members = _list_members(data, results, rate)
    return frame.join(members, on="feature", how="left", maintain_order="left").with_columns(
        pl.col("kept", "family_kept").fill_null(False),
        determined_by=pl.coalesce(twin, "determined_by"),
        false_discovery_rate=pl.lit(rate, pl.Float64),
    )


def _list_members(data: CheckedData, results: Results, rate: float) -> pl.DataFrame:
    """The families' columns with their exact copies. A family has the name of its first member."""
    rows = {
        data.names[member]: (data.names[family.members[0]], family.q_value, family.q_value <= rate)
        for family in results.families
        for member in family.members
    }
    copies = procedure.find_copies(data).items()
    rows |= {copy: rows[original] for copy, original in copies if original in rows}
    schema = {"feature": str, "family": str, "family_q_value": float, "family_kept": bool}
    return pl.DataFrame([(name, *row) for name, row in rows.items()], schema, orient="row")
