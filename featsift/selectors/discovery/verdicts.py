"""From the `discoveries` frame to a verdict on each column."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from featsift.data import result_frames
from featsift.data.dataset import CheckedData, Verdict
from featsift.messages.reasons import Reason
from featsift.selectors.discovery import messages

STAGE = "discovery"


def make_verdicts(data: CheckedData, discoveries: pl.DataFrame, rate: float) -> pl.DataFrame:
    """The strongest effect first. A column that was set aside keeps that verdict."""
    families = dict(_group_families(discoveries).select("family", "feature").iter_rows())
    tested = discoveries.filter(pl.col("feature").is_in(data.names))
    verdicts = (
        Verdict.of(row["feature"], STAGE, _explain(row, families.get(row["family"], []), rate))
        for row in tested.iter_rows(named=True)
    )
    return result_frames.verdicts(verdicts).with_columns(score=tested["explained_share"])


def warn_of_families(data: CheckedData, discoveries: pl.DataFrame) -> Iterator[str]:
    """A warning for each family that matters and has no member in the selection."""
    families = _group_families(discoveries.filter("family_kept"))
    for members, q_value in families.select("feature", "family_q_value").iter_rows():
        if data.keep.isdisjoint(members):
            yield str(messages.FamilyMatters(members, q_value))


def _group_families(discoveries: pl.DataFrame) -> pl.DataFrame:
    """The most significant family first, and in each its leading member."""
    members = discoveries.drop_nulls("family").sort(
        "family_q_value", pl.col("feature") != pl.col("family"), maintain_order=True
    )
    return members.group_by("family", "family_q_value", maintain_order=True).agg("feature")


def _explain(row: dict[str, Any], family: list[str], rate: float) -> Reason:
    if row["kept"]:
        return messages.Discovered(row["q_value"], row["effect"], row["partner"])
    if others := [name for name in family if name != row["feature"]]:
        return messages.InFamily(others, row["family_q_value"], row["family_kept"])
    if row["determined_by"] is not None:
        return messages.Determined(row["determined_by"])
    if row["q_value"] is None:
        return messages.Untested()
    return messages.NotDiscovered(row["q_value"], rate)
