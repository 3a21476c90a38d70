"""Arrow columns as Polars columns, with the types that Polars refuses or reads wrongly."""

import importlib.util
import json
import re
from typing import Any

import numpy as np
import polars as pl

_PERIOD = "pandas.period"
_INTERVAL = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])  # Arrow's layout
_MOST_DAYS = 10**8  # that 64 bits of microseconds hold


def is_foreign(field: Any) -> bool:
    """Whether Polars cannot read this field of a file by itself."""
    return _is_refused(field.type) or _find_frequency(field) is not None


def with_extension_type(values: Any, field: Any) -> Any:
    """A file's Periods as an extension array, which they are not until pandas has made one."""
    import pyarrow as pa

    if (frequency := _find_frequency(field)) is None or values.type != pa.int64():
        return values
    import pandas as pd

    ordinals = values.fill_null(pd.NaT.value).to_numpy()
    return pa.chunked_array(
        [pa.array(pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).array)]
    )


def to_series(values: Any) -> pl.Series | None:
    """The chunked array as one Polars type, if it has one."""
    import pyarrow as pa

    kind = values.type
    if pa.types.is_dictionary(kind):
        return _from_dictionary(values)
    if getattr(kind, "extension_name", None) == _PERIOD:
        starts = pl.Series(pa.array(values.to_pandas().dt.start_time)).dt.cast_time_unit("us")
        is_daily = not re.fullmatch(r"\d*(h|min|s|ms|us|ns)", kind.freq)
        return starts.dt.date() if is_daily else starts
    if getattr(kind, "extension_name", None) == "pandas.interval":
        return None
    if (offset := _find_offset(kind)) is not None:
        sign = -1 if offset.startswith("-") else 1
        minutes = sign * (int(offset[1:3]) * 60 + int(offset[-2:]))
        local = pl.Series(values.cast(pa.timestamp(kind.unit))).dt.offset_by(f"{minutes}m")
        return local.dt.to_string("iso") + offset  # which is read as a file's times are
    if pa.types.is_interval(kind):
        parts = pl.Series(split_intervals(values))
        if exceeds_durations(values):
            return parts  # a struct, which is set aside
        days, nanoseconds = (parts.struct[name].cast(pl.Int64) for name in ("days", "nanoseconds"))
        return (days * 86_400_000_000 + nanoseconds // 1000).cast(pl.Duration("us"))
    if pa.types.is_decimal256(kind):
        return pl.Series(values.cast(pa.float64()))
    if pa.types.is_run_end_encoded(kind):
        return to_series(pa.chunked_array([values.to_pylist()], kind.value_type))
    if _is_refused(kind):  # as bytes, which are set aside
        cells = [None if cell is None else str(cell).encode() for cell in values.to_pylist()]
        return pl.Series(cells, dtype=pl.Binary)
    column = pl.Series(values)
    return column.cast(pl.Float32) if column.dtype == pl.Float16 else column


def holds_codes(values: Any) -> bool:
    """Whether numbers are the levels of a category. Ordered by size, they stay numbers."""
    import pyarrow as pa

    kind = values.type
    if not pa.types.is_dictionary(kind) or kind.ordered:
        return False
    return pa.types.is_integer(kind.value_type) or pa.types.is_floating(kind.value_type)


def exceeds_durations(values: Any) -> bool:
    """Whether these are intervals of which one is no duration: a month has no fixed length."""
    import pyarrow as pa

    if not pa.types.is_interval(values.type):
        return False
    parts = pl.Series(split_intervals(values)).struct
    is_beyond = (parts["months"] != 0) | ~parts["days"].is_between(-_MOST_DAYS, _MOST_DAYS)
    return is_beyond.any()


def split_intervals(values: Any) -> Any:
    """Intervals as structs of months, days and nanoseconds."""
    import pyarrow as pa

    whole = values.combine_chunks()
    cells = np.frombuffer(whole.buffers()[1] or b"", _INTERVAL, whole.offset + len(whole))
    names, missing = _INTERVAL.names or (), whole.is_null()
    mask = missing.to_numpy(zero_copy_only=False)
    fields = [pa.array(cells[name][whole.offset :], mask=mask) for name in names]
    return pa.chunked_array([pa.StructArray.from_arrays(fields, names, mask=missing)])


def _is_refused(kind: Any) -> bool:
    """Whether Polars refuses this type, or one that is nested in it."""
    from pyarrow import types

    checks = (
        types.is_interval,
        types.is_union,
        types.is_decimal256,
        types.is_run_end_encoded,
        types.is_list_view,
        types.is_large_list_view,
        _find_offset,
    )
    nested = (kind.field(place).type for place in range(kind.num_fields))
    return any(check(kind) for check in checks) or any(map(_is_refused, nested))


def _from_dictionary(values: Any) -> pl.Series | None:
    import pyarrow as pa

    whole = values.combine_chunks()
    levels = to_series(pa.chunked_array([whole.dictionary]))
    if levels is None or levels.dtype.is_nested():
        return None
    if values.type.ordered and (levels.dtype == pl.String or not levels.is_sorted()):
        levels = levels.cast(pl.String).cast(pl.Enum(levels.cast(pl.String).drop_nulls()))
    elif levels.dtype == pl.String:
        levels = levels.cast(pl.Categorical)
    return levels.gather(pl.Series(whole.indices))


def _find_offset(kind: Any) -> str | None:
    """The offset of a timestamp's zone, if it is one such as +05:30, which Polars refuses."""
    found = re.fullmatch(r"([+-]\d\d):?(\d\d)", getattr(kind, "tz", None) or "")
    return f"{found[1]}:{found[2]}" if found and int(found[2]) else None


def _find_frequency(field: Any) -> str | None:
    if getattr(field.type, "extension_name", None) == _PERIOD:
        return str(field.type.freq)
    metadata = field.metadata or {}
    is_period = metadata.get(b"ARROW:extension:name") == _PERIOD.encode()
    if not is_period or not importlib.util.find_spec("pandas"):
        return None
    return str(json.loads(metadata[b"ARROW:extension:metadata"])["freq"])
