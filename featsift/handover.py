"""An artifact as one file that says what it was made from, so that another process can trust it."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from featsift.errors import FeatsiftError
from featsift.features.types import PORTABLE
from featsift.files import Location
from featsift.messages.cautions import SearchStoppedEarly
from featsift.selection import Selection, document, load
from featsift.selection.result import WHERE_IT_RUNS
from featsift.selectors.base_features import Account, BaseFeatures

REPORT_SUFFIX = ".html"
_KEY = "featsift"
_FREE = WHERE_IT_RUNS | {"time_budget"}  # each task may have its own
# A selection's file without the key `cut_short`, as earlier releases wrote it, has only this.
_RELEASED_CUT_SHORT = "The search stopped early, at time_budget="


@dataclass(frozen=True)
class Origin:
    """The data, and the settings that an artifact depends on, as JSON values.

    `cut_short` has the time_budget of each artifact, of it and those behind it, that ran out of it.
    """

    fingerprint: str
    settings: Mapping[str, Any]
    cut_short: Mapping[str, float] = field(default_factory=dict)

    def require(self, now: "Origin", path: Location) -> None:
        """Refuse the file at `path` unless it could have been made `now`."""
        for name, then in self.settings.items():
            if name not in _FREE and (value := now.settings.get(name, then)) != then:
                raise FeatsiftError(
                    f"{path} was made with {name}={then!r}, and this task has {name}={value!r}. "
                    "Give both tasks the same setting, or compute it again."
                )
        if self.fingerprint != now.fingerprint:
            raise FeatsiftError(
                f"{path} was made from other data, or for another target. "
                "Give both tasks the same table, or compute it again."
            )


def describe_cut_short(name: str, time_budget: float) -> str:
    if name == "selection":
        return str(SearchStoppedEarly(time_budget))
    return (
        f"{name} was cut short at time_budget={time_budget:g} seconds, so it and whatever is made "
        "from it may be poorer. Compute it again with more time."
    )


def suffix(kind: Any) -> str:
    return ".parquet" if kind is pl.DataFrame else ".json"


def write(path: Path, name: str, value: Any, origin: Origin) -> None:
    label = {"artifact": name, **vars(origin)}
    if isinstance(value, Selection):  # its own format holds the fingerprint and the settings
        value.save(path)
    elif isinstance(value, str):  # the report, which no later task reads
        path.write_text(value, encoding="utf-8")
    elif isinstance(value, pl.DataFrame):
        metadata = {_KEY: json.dumps(label | {"rows": value.height})}
        value.cast(PORTABLE).write_parquet(path, metadata=metadata)
    else:
        label |= {"account": value.account.to_saved()} if isinstance(value, BaseFeatures) else {}
        path.write_text(json.dumps({"value": document.plain(value), _KEY: label}, indent=2) + "\n")


def read(path: Location) -> tuple[str, Any, Origin]:
    """The name, value and origin of the artifact in a file."""
    if not path.is_file():
        raise FeatsiftError(
            f"no artifact at {path}. Every task must see the same folder, such as one in a bucket."
        )
    value: Any
    try:
        if path.suffix == ".parquet":
            with io.BytesIO(path.read_bytes()) as file:  # to Polars, `[` in a path is a pattern
                label = json.loads(pl.read_parquet_metadata(file)[_KEY])
                file.seek(0)
                value = pl.read_parquet(file)
            value = value if value.width else pl.DataFrame(height=label["rows"])
        elif "format_version" in (saved := json.loads(path.read_bytes())):
            made = load(path)
            return "selection", made, _find_origin(made)
        else:
            label, value = saved[_KEY], saved["value"]
            if "account" in label:
                value = BaseFeatures(value, Account.from_saved(label["account"]))
        origin = Origin(label["fingerprint"], dict(label["settings"]), dict(label["cut_short"]))
        return str(label["artifact"]), value, origin
    except FeatsiftError:
        raise
    except (OSError, ValueError, KeyError, TypeError, pl.exceptions.PolarsError) as error:
        raise FeatsiftError(
            f"{path} is damaged, or was not written by featsift.tasks.compute. "
            "Run the task that makes it again."
        ) from error


def _find_origin(selection: Selection) -> Origin:
    budget = selection._settings.get("time_budget")
    was_cut_short = selection._was_cut_short or any(
        each.startswith(_RELEASED_CUT_SHORT) for each in selection.warnings
    )
    cut_short = {"selection": budget} if budget and was_cut_short else {}
    return Origin(selection._data["fingerprint"], selection._settings, cut_short)
