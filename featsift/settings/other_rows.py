"""The settings for features from earlier rows and related tables."""

from collections.abc import Mapping
from typing import Annotated, Any, NoReturn

from pydantic import BaseModel, Field, field_validator

from featsift.durations import Duration
from featsift.errors import FeatsiftError, did_you_mean
from featsift.files import is_path, is_stream, locate
from featsift.settings.shared import READING, as_names


class Related:
    """A further table, for the setting `related`.

    Parameters
    ----------
    data : DataFrame or path
        The table: anything that `read_table` takes.
    key : str or list of str, default=None
        The columns by which its rows are matched, which both tables have. Only events can do
        without, if they concern every row alike.
    time : str, default=None
        The column that says when each of its rows became known. With it, the rows are events, and
        each row of the main table gets summaries of the earlier ones. Without it, the table has
        one row for each key, whose columns are looked up.
    **options
        The keywords of `read_table`, such as `separator` or `sheet`.

    Raises
    ------
    FeatsiftError
        If neither `key` nor `time` is given, or an option is unknown.

    Examples
    --------
    >>> import featsift
    >>> featsift.Related("orders.parquet", key="customer", time="ordered_at")
    Related('orders.parquet', key=['customer'], time='ordered_at')
    """

    def __init__(self, data: Any, key: Any = None, time: str | None = None, **options: Any) -> None:
        if unknown := [name for name in options if name not in READING]:
            hint = did_you_mean(unknown[0], ["key", "time", *READING])
            raise FeatsiftError(f"Related takes no {unknown[0]!r}.{hint}")
        self.data, self.key, self.time, self.options = data, as_names(key), time, options
        if not self.key and time is None:
            raise FeatsiftError("Related needs key, the column that both tables have.")
        if not all(isinstance(each, str) for each in (*self.key, time or "")):
            raise FeatsiftError("Related takes the names of columns as key and time.")

    def __repr__(self) -> str:
        """Without folders, which may name a person, and without any of the table's values."""
        source = repr(locate(self.data).name) if is_path(self.data) else type(self.data).__name__
        return f"Related({source}, key={list(self.key)}, time={self.time!r})"

    def __deepcopy__(self, memo: object) -> "Related":
        """The table is shared: nothing changes it, and a stream cannot be copied."""
        return Related(self.data, self.key, self.time, **self.options)

    def __getstate__(self) -> dict[str, Any]:
        """Without a stream. A worker or a fitted transformer has the rows that it needs."""
        return vars(self) | ({"data": _UnpickledStream()} if is_stream(self.data) else {})


class _UnpickledStream:
    def __arrow_c_stream__(self, requested_schema: object = None) -> NoReturn:
        raise FeatsiftError("a stream cannot go to another process. Pass a frame or a path.")


def list_keys(entity: str | None, related: Mapping[str, Related] | None) -> list[str]:
    """The main table's columns by which rows are matched, which must be read as written."""
    keys = (key for table in (related or {}).values() for key in table.key)
    return list(dict.fromkeys(filter(None, [entity, *keys])))


class OtherRowSettings(BaseModel):
    entity: str | None = Field(
        None, description="The column that says whose history a row belongs to; else one series."
    )
    horizon: str | None = Field(
        None,
        description="How long after a row's `time` its target is known, such as `7d` or `3mo`. "
        "It turns on features from earlier rows, and leaves that gap in every fold.",
    )
    related: Annotated[Any, "dict of str to Related"] = Field(
        None, description="Other tables by name, to look rows up in or to summarise as events."
    )

    @field_validator("horizon", mode="before")
    @classmethod
    def _duration(cls, value: Any) -> Any:
        if value is not None:
            Duration.parse(value)
        return value

    @field_validator("related")
    @classmethod
    def _named_tables(cls, value: Any) -> Any:
        example = '{"orders": featsift.Related(table, key="customer", time="ordered_at")}'
        if not isinstance(value, Mapping | None):
            raise ValueError(f"give each table a name, as in {example}")
        tables = {}
        for name, table in (value or {}).items():
            if isinstance(table, Mapping) and "data" in table:  # as JSON has it
                table = Related(**table)
            if not (name and isinstance(name, str) and isinstance(table, Related)):
                raise ValueError(f"give each table a name and its key, as in {example}")
            tables[name] = table
        return tables or None
