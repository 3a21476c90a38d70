"""Every split and subsample is made here, so groups, time, copies and classes hold at any depth."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import scipy

from featsift.data.dataset import CheckedData
from featsift.errors import FeatsiftError
from featsift.messages.text import counted
from featsift.process import ignoring_warnings

Split = tuple[np.ndarray, np.ndarray]  # positions of the training rows and of the test rows

_SORTED = 0.99  # the rank correlation of the target with its own sorted values
_FEWEST_SORTED_ROWS = 10
# A sample would keep few of a sparse column's non-zero rows. So for the columns that a screen has
# left, the large samples, on which models are compared, have up to this many rows.
SCREENED_ROWS = 200_000
_LARGE_SAMPLE = 5000


def make_folds(
    data: CheckedData,
    cv: Any,
    *,
    default: int = 5,
    seed: int = 0,
    gap: int = 0,
    shuffle: bool = True,
    setting: str = "cv",
) -> list[Split]:
    """The folds that `cv` asks for. A default count, or any count in a part, shrinks to fit.

    Rows that are sorted by the target are shuffled, whatever `shuffle` says.
    """

    def cut(rows: CheckedData) -> list[Split]:
        return _cut_folds(rows, cv, default, seed, gap, shuffle, setting)

    return _keeping_copies_together(data, cut)


def _keeping_copies_together(
    data: CheckedData, cut: Callable[[CheckedData], list[Split]]
) -> list[Split]:
    """The splits that `cut` makes, in which no row has a copy on the other side.

    A copy follows the first of its rows. It cannot leave its time, or a group that the user named,
    so there it is left out of the first side.
    """
    if (copies := data.copies) is None:
        return cut(data)
    if data.has_named_groups or data.time is not None:
        splits = [(a[~np.isin(copies[a], copies[b])], b) for a, b in cut(data)]
        if data.time is not None:
            if usable := [(train, test) for train, test in splits if len(train) >= 2]:
                return usable
            raise FeatsiftError(
                "the same rows recur at other times, so no fold has another row to train on. "
                "Remove the copies, or leave time unset if it only says when rows were loaded."
            )
        if not all(len(train) for train, _ in splits):
            raise FeatsiftError(
                "the groups hold copies of each other's rows, so a fold has no other row to train "
                "on. Remove the copies, or name as groups a column that they share."
            )
        return splits
    firsts = np.sort(np.unique(copies, return_index=True)[1])
    originals = data.take(firsts, np.arange(min(data.width, 1)))  # a splitter wants some column

    def expand(side: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(copies, copies[firsts[side]]))

    splits = cut(replace(originals, copies=None, groups=None, groups_are_copies=False))
    return [(expand(first), expand(second)) for first, second in splits]


def _cut_folds(
    data: CheckedData, cv: Any, default: int, seed: int, gap: int, shuffle: bool, setting: str
) -> list[Split]:
    from sklearn.model_selection import KFold, StratifiedKFold

    if isinstance(cv, tuple):
        return _verified(data, _carried(data, cv, setting), setting, gap)
    if cv is not None and not isinstance(cv, int):
        return _verified(data, _from_splitter(data, cv, setting), setting, gap)
    count = _fold_count(data, cv, default, setting)
    if data.time is not None:
        return _in_time(data, count, gap)
    shuffle = shuffle or is_sorted_by_target(data)
    state = seed if shuffle else None
    if data.groups is not None:
        return _by_group(data, count, seed)
    strata = _find_strata(data, count)
    splitter = (KFold if strata is None else StratifiedKFold)(
        count, shuffle=shuffle, random_state=state
    )
    with ignoring_warnings():  # a rare class was dealt with above
        return list(splitter.split(data.y, strata))


def _find_strata(data: CheckedData, count: int) -> np.ndarray | None:
    """The classes or the events, unless each has too few rows for so many folds."""
    strata = data.target_kind.strata(data)
    return strata if strata is not None and np.bincount(strata).max() >= count else None


def keep_divisible(data: CheckedData, folds: list[Split], cv: Any, gap: int) -> list[Split]:
    """The outer folds whose training rows `cv` can split again.

    In time, the earliest may have too few moments, and are left out. Other folds are all needed.
    """
    if (data.time is None and not data.has_named_groups) or not isinstance(cv, int | None):
        return folds
    roles = data.take(columns=[])

    def is_divisible(train: np.ndarray) -> bool:
        try:
            return bool(make_folds(roles.take(train), cv, gap=gap))
        except FeatsiftError:
            return False

    usable = [fold for fold in folds if is_divisible(fold[0])]
    if len(usable) == len(folds) or (usable and data.time is not None):
        return usable
    make_folds(roles, cv, gap=gap)  # a fault of the whole table has its own advice
    fix = "more groups" if data.time is None else "more distinct times"
    if data.time is None and len(np.unique(np.asarray(data.groups))) > len(folds):
        fix += ", or more outer folds"
    raise FeatsiftError(
        "the training rows of an outer fold are too few to be split again, so the selection "
        f"cannot be evaluated. Use {fix}{', or a smaller gap' * (gap > 0)}."
    )


def order_by_priority(data: CheckedData, folds: Sequence[Split]) -> list[int]:
    """The folds' numbers, in the order in which to run them if time may not allow all.

    Test rows of one class, or with no event, may have no score, so those come last. With `time`,
    the latest folds say most about the future.
    """
    numbers = range(len(folds))[:: 1 if data.time is None else -1]
    return sorted(numbers, key=lambda number: not data.take(folds[number][1], []).varies)


def is_sorted_by_target(data: CheckedData) -> bool:
    """Whether the rows are all but in the order of a numeric target, rising or falling.

    Folds in row order would then each test a range of the target that their model never saw.
    """
    if not data.target_kind.is_number or data.height < _FEWEST_SORTED_ROWS or not np.ptp(data.y):
        return False
    ranks = scipy.stats.rankdata(data.y)
    rising = np.sort(ranks)
    return any(np.corrcoef(ranks, each)[0, 1] > _SORTED for each in (rising, rising[::-1]))


def holdout(data: CheckedData, test_share: float, rng: np.random.Generator, gap: int = 0) -> Split:
    """One random split. With `time`, the test rows are the latest, from a cut that varies."""
    if data.time is None:
        test, train = partition(data, test_share, rng)
        return train, test
    times = np.unique(data.time)
    share = test_share * rng.uniform(0.75, 1.25)
    cut = int(
        np.clip(
            round(len(times) * (1 - share)), _count_skipped(data, times, gap) + 1, len(times) - 1
        )
    )
    splits = _usable_in_time(data, [_around(data, times, cut, len(times), gap)])
    return _keeping_copies_together(data, lambda _: splits)[0]


def split_off_test(data: CheckedData, first_test_row: int, gap: int) -> Split:
    """The split of two tables that were joined. The gap is taken from the end of the first."""
    in_test = data.rows >= first_test_row
    train, test = np.flatnonzero(~in_test), np.flatnonzero(in_test)
    if len(train) < 2 or not len(test):
        lacking = "data has fewer than 2 rows" if len(test) else "test has no row"
        weighted = "" if data.weights is None else " and a weight above 0"
        raise FeatsiftError(f"{lacking} with a target{weighted}. Pass more rows.")
    groups = data.groups if data.has_named_groups else None
    if groups is not None and (both := np.isin(groups[test], groups[train])).any():
        raise FeatsiftError(
            f"data and test have a group on both sides, first in row "
            f"{data.rows[test[both][0]] - first_test_row + 1:,} of test. Remove from test the "
            "groups that data has, or pass all the rows as data and leave test unset."
        )
    if data.time is None:
        return train, test
    if (early := data.time[test] < data.time[train].max()).any():
        raise FeatsiftError(
            f"data has rows later than {counted(int(early.sum()), 'row')} of test. Keep in test "
            "only what follows data's last time, or pass all the rows as data and leave test unset."
        )
    if gap:
        train = train[data.time[train] < data.time[test].min() - gap]
    if len(train) < 2:
        raise FeatsiftError(f"gap={gap} leaves data no rows to train on. Use a smaller gap.")
    if len(train := train[_is_known(data, train, test)]) < 2:
        raise FeatsiftError("no target in data is known when test begins. Pass earlier rows too.")
    return train, test


def partition(data: CheckedData, share: float, rng: np.random.Generator) -> Split:
    """A random share of the rows, and the rest: whole groups, or else the same share of each class.

    For subsamples of which neither is tested on the other, so time order does not bind.
    """
    timeless = replace(data, time=None)
    return _keeping_copies_together(timeless, lambda rows: [_partition(rows, share, rng)])[0]


def _partition(data: CheckedData, share: float, rng: np.random.Generator) -> Split:
    if data.groups is not None:
        units = rng.permutation(np.unique(data.groups))
        count = int(np.clip(round(share * len(units)), 1, max(1, len(units) - 1)))
        inside = np.isin(data.groups, units[:count])
    else:
        inside = np.zeros(data.height, bool)
        strata = data.target_kind.strata(data)
        strata = np.zeros(data.height, int) if strata is None else strata
        for stratum in np.unique(strata):
            members = rng.permutation(np.flatnonzero(strata == stratum))
            count = int(np.clip(round(share * len(members)), 1, max(1, len(members) - 1)))
            inside[members[:count]] = True
    return np.flatnonzero(inside), np.flatnonzero(~inside)


def subsample_rows(data: CheckedData, rows: np.ndarray, max_samples: int, seed: int) -> np.ndarray:
    """About `max_samples` of these rows, which are all on one side of a split.

    A rare class keeps a larger share. The same seed gives nested samples as `max_samples` grows.
    """
    if data.is_screened and max_samples >= _LARGE_SAMPLE:
        max_samples = max(max_samples, SCREENED_ROWS)
    if len(rows) <= max_samples:
        return rows
    order = np.random.default_rng(seed).permutation(rows)
    if not data.classes:
        return np.sort(order[:max_samples])
    floor = max_samples // (10 * len(data.classes)) + 2
    members = [order[data.y[order] == label] for label in range(len(data.classes))]
    shares = [each[: max(floor, len(each) * max_samples // len(rows))] for each in members]
    return np.sort(np.concatenate(shares))


def subsample(data: CheckedData, max_samples: int, seed: int = 0) -> CheckedData:
    """The data, or about `max_samples` of its rows."""
    return data.take(subsample_rows(data, np.arange(data.height), max_samples, seed))


def iter_shuffles(
    data: CheckedData, rng: np.random.Generator, *, within_groups: bool = False
) -> Iterator[np.ndarray]:
    """Permutations that move groups whole and rotate time, without end.

    A column that is shuffled so keeps its structure, and can be as lucky as the real one. Of a few
    groups, one often stays in its place, so `within_groups` moves the rows inside each too.
    """
    while data.groups is None and data.time is None:
        yield rng.permutation(data.height)
    time = np.zeros(data.height) if data.time is None else data.time
    places = np.lexsort((time,) if data.groups is None else (time, data.groups))
    ranks = np.argsort(places)
    while data.groups is None:
        yield np.roll(places, max(1, round(rng.uniform(0.1, 0.9) * data.height)))[ranks]
    while within_groups and data.time is None:  # one key sorts many times as fast as two
        within = rng.random(data.height)
        yield np.argsort(rng.permutation(data.groups.max() + 1)[data.groups] + within)[ranks]
    while True:
        turn = round(rng.uniform(0.1, 0.9) * time.max()) if within_groups else 0
        turned = (time + turn) % (time.max() + 1)
        yield np.lexsort((turned, rng.permutation(data.groups.max() + 1)[data.groups]))[ranks]


def time_blocks(time: np.ndarray, count: int) -> np.ndarray:
    """Each row's number among `count` consecutive blocks, with equally many distinct times."""
    ranks = np.unique(time, return_inverse=True)[1]
    return ranks * count // (ranks.max() + 1)


def _fold_count(data: CheckedData, asked: int | None, default: int, setting: str) -> int:
    room = data.height // (1 if asked and data.height > 3 else 2)
    cause = f"the table has {data.height} rows"
    if data.time is not None:
        times = len(np.unique(data.time))
        may_shrink = not asked or data.is_part
        if times == 2 and room >= 2 and not may_shrink:
            raise FeatsiftError(
                f"time has 2 values, too few for {asked} folds. Leave {setting} unset to train on "
                "the first and test on the second."
            )
        room = min(room, max(2, times - 1) if may_shrink else times - 1)
        cause = f"time has {counted(times, 'value')}"
    elif data.groups is not None:
        room = len(np.unique(data.groups))
        cause = f"groups has {counted(room, 'value')}"
    fix = f"Pass {setting} {room}." if room >= 2 else "Use more data."
    if data.classes and not data.is_part:
        sizes = np.bincount(data.y, minlength=len(data.classes))
        if (fewest := int(sizes.min())) < room:
            label = data.classes[int(sizes.argmin())]
            room, cause = fewest, f"class {label!r} has {counted(fewest, 'row')}"
            start = f"Pass {setting} {room}" if room >= 2 else "Remove it"
            fix = f"{start}, or merge it with another class."
    if room < 2 or (asked and asked > room and not data.is_part):
        raise FeatsiftError(f"{cause}, too few for {asked or 2} folds. {fix}")
    return min(asked or default, room)


def _by_group(data: CheckedData, count: int, seed: int) -> list[Split]:
    from sklearn.model_selection import StratifiedGroupKFold

    assert data.groups is not None
    units, unit_of_row = np.unique(data.groups, return_inverse=True)
    if len(units) <= 2000 and (strata := _find_strata(data, count)) is not None:
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        with ignoring_warnings():
            folds = list(splitter.split(data.y, strata, data.groups))
        if all(len(train) and len(test) for train, test in folds):
            return folds
    fold_of_row = (np.random.default_rng(seed).permutation(len(units)) % count)[unit_of_row]
    return [
        (np.flatnonzero(fold_of_row != k), np.flatnonzero(fold_of_row == k)) for k in range(count)
    ]


def _in_time(data: CheckedData, count: int, gap: int) -> list[Split]:
    """Expanding windows over distinct times, so that rows of one moment stay together."""
    assert data.time is not None
    times = np.unique(data.time)
    edges = np.linspace(_count_skipped(data, times, gap), len(times), count + 2).round().astype(int)
    windows = pairwise(edges[1:])
    return _usable_in_time(data, [_around(data, times, start, end, gap) for start, end in windows])


def _count_skipped(data: CheckedData, times: np.ndarray, gap: int) -> int:
    """The times between the first row and the first that it may be tested on."""
    if data.revealed is None:
        return gap
    return max(gap, int(np.searchsorted(times, data.revealed.min())) - 1)


def _is_known(data: CheckedData, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Whether the horizon of each training row has passed when the first test row comes."""
    if data.revealed is None or data.time is None or not len(test):
        return np.ones(len(train), bool)
    return data.revealed[train] <= data.time[test].min()


def _around(data: CheckedData, times: np.ndarray, start: int, end: int, gap: int) -> Split:
    assert data.time is not None
    train = np.isin(data.time, times[: max(0, start - gap)])
    test = np.isin(data.time, times[start:end])
    if data.groups is not None:
        # Subjects seen on both sides are shared out: half train, and the others test.
        both = np.intersect1d(data.groups[train], data.groups[test])
        testers = both[start % 2 :: 2]
        train &= ~np.isin(data.groups, testers)
        test &= ~np.isin(data.groups, np.setdiff1d(both, testers))
    earlier, later = np.flatnonzero(train), np.flatnonzero(test)
    return earlier[_is_known(data, earlier, later)], later


def _usable_in_time(data: CheckedData, folds: list[Split]) -> list[Split]:
    if usable := [(train, test) for train, test in folds if len(train) >= 2 and len(test)]:
        return usable
    also = ", or drop groups" if data.groups is not None else ""
    also += ". The rows must span more than the horizon" * (data.revealed is not None)
    raise FeatsiftError(
        "no fold has earlier rows to train on and later rows to test. "
        f"Use a time column with more distinct values, or a smaller gap{also}."
    )


def _carried(data: CheckedData, splits: tuple[Split, ...], setting: str) -> list[Split]:
    """Splits given by row number in the input, as positions among the rows that are here."""
    sides = np.concatenate([side for split in splits for side in split])
    if sides.min() < 0 or sides.max() >= data.summary.rows:
        raise FeatsiftError(
            f"{setting} names rows from {sides.min()} to {sides.max()}, but the table's rows are "
            f"numbered 0 to {data.summary.rows - 1}. Make the splits from this table."
        )
    return [
        (np.flatnonzero(np.isin(data.rows, train)), np.flatnonzero(np.isin(data.rows, test)))
        for train, test in splits
    ]


def _from_splitter(data: CheckedData, splitter: Any, setting: str) -> list[Split]:
    order = np.arange(data.height) if data.time is None else np.argsort(data.time, kind="stable")
    groups = None if data.groups is None else data.groups[order]
    strata = data.target_kind.strata(data)
    y = data.y if strata is None else strata
    try:
        with ignoring_warnings():
            splits = list(splitter.split(data.X[order, :1], y[order], groups))
    except ValueError as error:
        raise FeatsiftError(f"{setting} cannot split this table: {error}") from error
    if data.classes and type(splitter).__name__.startswith("Stratified"):
        _fold_count(
            data, getattr(splitter, "n_splits", 2) if "KFold" in repr(splitter) else 2, 2, setting
        )
    return [(np.sort(order[train]), np.sort(order[test])) for train, test in splits]


def _verified(data: CheckedData, folds: list[Split], setting: str, gap: int) -> list[Split]:
    """The user's own folds, less the empty ones and the horizon; an error if any would leak."""
    if data.revealed is not None and data.time is not None:  # a later row is refused below
        time = data.time
        in_order = [(a, b) for a, b in folds if len(b)]
        folds = [(a[_is_known(data, a, b) | (time[a] > time[b].min())], b) for a, b in in_order]
    folds = [(train, test) for train, test in folds if len(train) >= 2 and len(test)]
    if not folds:
        raise FeatsiftError(
            f"no split of {setting} has both training and test rows here. Pass a fold count."
        )
    for train, test in folds:
        leak = None
        if np.intersect1d(train, test).size:
            leak = "has a row on both sides"
        elif data.groups is not None and np.isin(data.groups[test], data.groups[train]).any():
            leak = "has a group on both sides"
        elif (
            data.time is not None
            and data.time[train].max() + gap + (gap > 0) > data.time[test].min()
        ):
            leak = (
                f"trains on rows later than{', or within the gap of,' * (gap > 0)} those it tests"
            )
        if leak:
            raise FeatsiftError(
                f"a split of {setting} {leak}. Pass a fold count, or splits that avoid this."
            )
    return folds
