"""Which rows a feature from other rows sees, as a timeline. The page's template draws it.

Its rows are made up, so that it shows nobody's history, and its stretches are not to scale.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from featsift.aggregates.catalog import Catalog
from featsift.aggregates.expressions import get_tick
from featsift.durations import spell_duration
from featsift.features.kinds.aggregates import Aggregate
from featsift.messages.text import joined

WIDTH, CUTOFF = 316, 250
MOST_DRAWN = 10  # of a window's times. More are drawn with a break
_WAIT = 54  # the room for the rows whose target is not yet known
_WINDOW = 150  # the room for the longest window, if there is such a wait
_WIDEST_STEP = 20
_LEAST_SHARE = 0.4  # of the longest span's room, that a shorter one gets
_ROWS_IN_A_SPAN = 4

# A row that is `unlike` has another level or season. A `break` stands for more that count.
Role = Literal["counted", "unused", "unlike", "break"]


class Mark(NamedTuple):
    x: float
    role: Role


class Timeline(NamedTuple):
    marks: list[Mark]
    start: float  # of the window
    end: float  # the cutoff, or a horizon before it
    window: str
    horizon: str | None
    caption: str
    cutoff: float = CUTOFF
    width: float = WIDTH


def must_wait(aggregate: Aggregate, catalog: Catalog) -> bool:
    """Whether it reads targets, and some earlier rows can be too new to have a known one."""
    return catalog.reads_target(aggregate) and catalog.delay.usual_ticks > get_tick(catalog.main)


def lay_out(aggregate: Aggregate, catalog: Catalog, beside: Sequence[Aggregate]) -> Timeline:
    """`beside` has all that are drawn together, among which a longer window looks longer."""
    waits = must_wait(aggregate, catalog)
    end, room = CUTOFF - _WAIT * waits, _WINDOW + _WAIT * (not waits)
    step: float = _WIDEST_STEP
    if aggregate.last:
        step = min(step, room / max(min(each.last or 1, MOST_DRAWN + 1) for each in beside))
        start = end - step * min(aggregate.last, MOST_DRAWN + 1)
    elif aggregate.ticks:
        longest = max(each.ticks or 0 for each in beside)
        start = end - room * max(aggregate.ticks / longest, _LEAST_SHARE)
        step = (end - start) / _ROWS_IN_A_SPAN
    else:
        start, step = 0, end / (end // step)
    xs = np.arange(end - step / 2, step / 3, -step)  # the latest first
    roles = _assign_roles(aggregate, int((xs > start).sum()), len(xs))
    marks = [Mark(x, role) for x, role in zip(xs.round(1).tolist(), roles, strict=True)]
    if aggregate.where or aggregate.season:
        marks += [Mark(x, "unlike") for x in (xs + step / 2).round(1).tolist()[1::2]]
    marks += [Mark(end + _WAIT * third / 3, "unused") for third in (1, 2) if waits]
    marks += [Mark(CUTOFF + (WIDTH - CUTOFF) * third // 3, "unused") for third in (1, 2)]
    horizon = spell_duration(catalog.horizon) if catalog.horizon else None
    caption = " ".join(_write_caption(aggregate, catalog, horizon))
    return Timeline(sorted(marks), round(start, 1), end, _name_window(aggregate), horizon, caption)


def _assign_roles(aggregate: Aggregate, inside: int, count: int) -> list[Role]:
    """Of the rows that are known and alike, the latest first."""
    oldest = inside - 1
    alone = {"lag": oldest, "since_first": oldest, "since_last": 0}.get(aggregate.how)
    counted = range(inside) if alone is None else [alone]
    roles: list[Role] = ["counted" if at in counted else "unused" for at in range(count)]
    if (aggregate.last or 0) > MOST_DRAWN:
        roles[inside // 2] = "break"
    return roles


def _name_window(aggregate: Aggregate) -> str:
    ends = {"since_first": "the first ever", "since_last": "the latest"}
    return aggregate.spell_window() or ends.get(aggregate.how, "any earlier time")


def _write_caption(aggregate: Aggregate, catalog: Catalog, horizon: str | None) -> Iterator[str]:
    main = catalog.main
    yield f"Cutoff: {'the start of ' * main.is_daily}the row's `{main.time}`."
    if horizon:
        yield f"Horizon: the target is known {horizon} later."
    if must_wait(aggregate, catalog):
        yield f"So the window ends {horizon} before the cutoff."
    elif catalog.tables[aggregate.table].is_daily and not main.is_daily:
        yield "A dated row counts once its day has ended."
    needs = [f"the {aggregate.describe_season()}"] if aggregate.season else []
    needs += ["`{}` = {}".format(*aggregate.where)] if aggregate.where else []
    if needs:
        yield f"Rows without {joined(needs, 'or')} (×) are skipped."
