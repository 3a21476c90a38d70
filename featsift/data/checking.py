"""The door: a table is checked once, here, and leaves as `CheckedData`."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from featsift.data.columns import Column, encode
from featsift.data.copies import Answer, find_copied_target, with_copies
from featsift.data.dataset import CheckedData, Verdict
from featsift.data.formulas import parse_formulas
from featsift.data.missing_codes import find_missing_codes
from featsift.data.subjects import choose_subjects
from featsift.data.summary import InputSummary
from featsift.data.target import is_present
from featsift.data.target_checking import FEWEST_ROWS, check_target
from featsift.data.target_kinds import Classes, Several, Survival, Target
from featsift.data.text import is_free_text
from featsift.errors import FeatsiftError, did_you_mean
from featsift.features.costs import Costs
from featsift.features.feature import inputs_of
from featsift.features.identifiers import is_named_as_id
from featsift.features.levels import require_exact_codes, with_levels
from featsift.features.types import ARITHMETIC, as_floats, type_of
from featsift.memory import require_memory
from featsift.messages import cautions, reasons
from featsift.messages.cautions import Caution
from featsift.messages.reasons import Reason
from featsift.reading import Spelling, Table, find_column
from featsift.reading.fitted import settle
from featsift.reading.order import rank_times
from featsift.schemas.frames import Roles
from featsift.schemas.validation import validated
from featsift.settings.shared import BASIC_TASKS

MIN_RECURRING = 0.25  # of the rows; text whose levels recur less is an identifier
STAGE = "input"
_NEVER_A_FEATURE = {
    "excluded": reasons.Excluded(),
    "index": reasons.PandasIndex(),
    "groups": reasons.UsedAsGroups(),
    "entity": reasons.UsedAsEntity(),
    "time": reasons.UsedAsTime(),
    "weights": reasons.UsedAsWeights(),
    "event": reasons.UsedAsEvent(),
}


def column_named(name: object, columns: Collection[str], setting: str) -> str:
    """The column meant by a name, which may differ in letter case if only one column fits."""
    wanted = str(name)
    if (found := find_column(wanted, columns)) is not None:
        return found
    hint = did_you_mean(wanted, columns) or f" The columns start {list(columns)[:5]}."
    raise FeatsiftError(f"no column named {wanted!r} for {setting}.{hint}")


def list_targets(target: Any) -> list[str]:
    """One name or several, as a list."""
    if isinstance(target, list | tuple) or np.ndim(target) == 1:
        return [str(name) for name in target]
    return [str(target)]


def named_targets(columns: Sequence[str], target: object) -> list[str]:
    """The real columns behind one name, or behind a list of names."""
    names = [target] if str(target) in columns else list_targets(target)  # a tuple may be a label
    if not names:
        raise FeatsiftError("the list of targets is empty. Name a column to predict.")
    return list(dict.fromkeys(column_named(name, columns, "the target") for name in names))


def named_roles(
    columns: Sequence[str], target: object, roles: Mapping[str, str | None]
) -> dict[str, str]:
    """The real column behind the first target, and behind each other role that is set."""
    targets = named_targets(columns, target)
    named = {"target": targets[0]}
    for role, name in roles.items():
        if name is not None:
            named[role] = column_named(name, columns, role)
            if named[role] in targets:
                raise FeatsiftError(f"{name!r} is both the target and {role}. Name another column.")
    return named


def list_required(targets: Sequence[str], roles: Mapping[str, str]) -> list[Sequence[str]]:
    """A row is left out unless it has a value in at least one column of each of these lists."""
    return [targets, *([[roles["event"]]] if "event" in roles else [])]


def check(
    table: Table,
    target: object,
    *,
    task: str | None = None,
    keep: Sequence[str] = (),
    exclude: Sequence[str] = (),
    groups: str | None = None,
    time: str | None = None,
    weights: str | None = None,
    event: str | None = None,
    categorical: Sequence[str] = (),
    formulas: Mapping[str, str] | None = None,
    time_features: bool = True,
    costs: Mapping[str, float] | None = None,
    entity: str | None = None,
    related_columns: Collection[str] | None = None,
) -> CheckedData:
    """The usable rows and columns, and a verdict on each column that is not.

    An `entity` gives way to its history. `related_columns` is set if other rows will give further
    columns. `exclude` and `costs` may name those too.
    """
    frame, names = table.frame, table.frame.columns
    every_name = dict.fromkeys([*names, *(related_columns or ())])
    targets = named_targets(names, target)
    given = {"groups": groups, "time": time, "weights": weights, "event": event}
    roles = named_roles(names, targets, given)
    left_out = [column_named(name, every_name, "exclude") for name in exclude]
    hidden = {name: "excluded" for name in left_out if name in frame.schema}
    hidden |= {name: role for role, name in roles.items() if role != "time" or not time_features}
    hidden |= dict.fromkeys(targets, "target")
    codes = {column_named(name, names, "categorical") for name in categorical} - hidden.keys()
    codes |= table.categories - hidden.keys() - set(roles.values())
    frame = _with_categories(frame, codes, roles)
    parsed = parse_formulas(formulas or {}, frame.schema, hidden)
    kept_formulas = frozenset(keep) & {formula.name for formula in parsed}
    kept = frozenset(column_named(n, names, "keep") for n in keep if n not in kept_formulas)
    if clash := sorted(kept & hidden.keys()):
        raise FeatsiftError(
            f"{clash[0]!r} is never a feature ({hidden[clash[0]]}). Remove it from keep."
        )
    needed = kept.union(inputs_of(parsed))
    if (clock := roles.get("time")) and clock not in needed and not _has_order(frame[clock]):
        hidden.setdefault(clock, "time")
    if (entity := entity and column_named(entity, names, "entity")) and entity not in needed:
        hidden.setdefault(entity, "entity")
    for name in set(table.index).intersection(names) - needed - codes - set(roles.values()):
        hidden.setdefault(name, "index")
    prices = Costs(
        {column_named(n, every_name, "costs"): price for n, price in (costs or {}).items()}
    )
    used, notes = _usable_rows(frame, targets, roles)
    rows, mask = np.flatnonzero(used), pl.Series(used)

    def on_used_rows(series: pl.Series) -> pl.Series:
        return series if len(rows) == frame.height else series.filter(mask)

    kind, y, classes, observed, assumptions = check_target(
        [on_used_rows(frame[name]) for name in targets],
        task,
        on_used_rows(frame[roles["event"]]) if "event" in roles else None,
        is_weighted="weights" in roles,
    )
    offsets = {name: on_used_rows(each) for name, each in table.offsets.items()}
    beside = {
        role: _role_values(on_used_rows(frame[name]), role, offsets.get(name))
        for role, name in roles.items()
        if role not in ("target", "event")
    }
    present = np.fmax.reduce(y.reshape(len(rows), -1), axis=1)  # any one of the row's targets
    validated(pl.DataFrame({"target": present, **beside}).cast(pl.Float64), Roles, "the input")
    width = frame.width - len(hidden)
    require_memory(
        8 * len(rows) * width,
        f"a table of {len(rows):,} rows and {width:,} columns",
        "Set max_rows, or leave columns out with exclude.",
    )
    digest = hashlib.sha256(repr((roles, classes)).encode())
    if kind.task not in BASIC_TASKS:  # whose fingerprints are in released files
        digest.update(repr(kind).encode())
    for values in (y, rows, *beside.values(), *([] if observed is None else [observed])):
        digest.update(np.ascontiguousarray(values, float).data)
    matrix = np.empty((width, len(rows)))
    columns: list[Column] = []
    set_aside = [Verdict.of(n, STAGE, reasons.Excluded()) for n in left_out if n not in hidden]
    candidates = (on_used_rows(series) for series in frame if series.name not in targets)
    answers = list_answers(targets, kind, y, observed)
    for outcome in sort_out(candidates, hidden, needed, prices, answers):
        if isinstance(outcome, Verdict):
            set_aside.append(outcome)
            digest.update(repr(outcome.in_words()).encode())
        else:
            column, matrix[len(columns)], content = outcome
            columns.append(column)
            digest.update(f"{column!r}{column.zone or ''}".encode() + content)
    unread = list_free_text(set_aside, lambda name: on_used_rows(frame[name]))
    for column, values in unread:
        digest.update(repr(column).encode() + values.tobytes())
    if not columns and not unread and related_columns is None:
        why = f" ({set_aside[0].feature!r}: {set_aside[0].reason})" if set_aside else ""
        raise FeatsiftError(f"no column is left to select from{why}. Add one that varies.")
    copied = (each for each in set_aside if each.code == reasons.TargetCopy.code)
    notes += [cautions.TargetCopy(each.feature) for each in copied]
    measured = [*targets, *(column.name for column in columns)]
    notes += find_missing_codes(on_used_rows(frame[name]) for name in measured)
    summary = InputSummary(
        rows=frame.height,
        rows_used=len(rows),
        columns=names,
        types=dict(Counter(column.type for column in columns)),
        fingerprint=digest.hexdigest(),
        reading=_settle_spellings(table, [*columns, *(column for column, _ in unread)]),
        layout=table.layout.to_saved() if table.layout else None,
        set_aside=tuple(set_aside),
        assumptions=assumptions,
        cautions=(*table.notes, *notes),
    )
    data = CheckedData(
        columns=tuple(columns),
        X=matrix[: len(columns)].T,
        y=y,
        target=", ".join(targets),
        classes=classes,
        target_kind=kind,
        event=observed,
        weights=beside.get("weights"),
        groups=beside.get("groups"),
        time=beside.get("time"),
        entity=encode(on_used_rows(frame[entity]))[1] if entity else None,
        rows=rows,
        keep=kept,
        formulas=parsed,
        kept_formulas=kept_formulas,
        costs=prices,
        summary=summary,
    ).with_unread(unread)
    excluded = (name for name in names if hidden.get(name) in ("excluded", "index"))
    return _with_excluded_id(with_copies(data), (on_used_rows(frame[name]) for name in excluded))


def list_free_text(
    set_aside: Iterable[Verdict], get: Callable[[str], pl.Series]
) -> list[tuple[Column, np.ndarray]]:
    """Of the columns whose values hardly recur, those that are no identifiers."""
    names = (each.feature for each in set_aside if each.code == reasons.FreeText.code)
    return [encode(each) for each in map(get, names) if is_free_text(each)]


def list_answers(
    targets: Sequence[str], kind: Target, y: np.ndarray, event: np.ndarray | None
) -> list[Answer]:
    kinds = [each.kind for each in kind.members] if isinstance(kind, Several) else [kind]
    answers = [
        Answer(name, values, isinstance(own, Classes))
        for name, values, own in zip(targets, y.reshape(len(y), -1).T, kinds, strict=True)
    ]
    if isinstance(kind, Survival) and event is not None:
        answers.append(Answer(kind.event, event, is_classes=True))
    return answers


def _has_order(times: pl.Series) -> bool:
    """Whether later times can be compared with these. As text, each would be an unseen level."""
    return type_of(times.dtype) != "text"


def _with_excluded_id(data: CheckedData, excluded: Iterable[pl.Series]) -> CheckedData:
    """Other columns may give a subject away, so its ID matters even if it is no feature."""
    columns = {each.name: encode(each) for each in excluded if type_of(each.dtype)}
    if (subjects := choose_subjects(data, columns.values())) is None:
        return data
    column, codes = columns[subjects.column]
    return replace(data, excluded_id_codes=codes).with_summary(
        excluded_id=replace(column, levels=())
    )


def _settle_spellings(table: Table, columns: Sequence[Column]) -> dict[str, dict[str, Any]]:
    """How each column is to be read in new rows, where there is anything to say."""
    settled = {}
    for column in columns:
        read = table.spellings.get(column.name, Spelling())
        has_missing = table.frame[column.name].has_nulls()
        saved = settle(read, column.type, column.zone, column.levels, has_missing).to_saved()
        if saved or column.type == "datetime":  # that it had no zone is worth knowing too
            settled[column.name] = saved
    return settled


def _with_categories(
    frame: pl.DataFrame, names: set[str], roles: Mapping[str, str]
) -> pl.DataFrame:
    """The frame with the columns that `categorical` names as text."""
    for name in sorted(names):
        if name == roles.get("time") or type_of(frame.schema[name]) not in {*ARITHMETIC, "text"}:
            raise FeatsiftError(
                f"{name!r} holds times or other values that are not codes. "
                "Remove it from categorical."
            )
    return with_levels(frame, names)


def _usable_rows(
    frame: pl.DataFrame, targets: Sequence[str], roles: Mapping[str, str]
) -> tuple[np.ndarray, list[Caution]]:
    if not frame.height:
        raise FeatsiftError("the table has no rows. Pass one with data in it.")
    used = np.ones(frame.height, bool)
    notes: list[Caution] = []
    for required in list_required(targets, roles):
        used &= (present := np.any([is_present(frame[name]) for name in required], axis=0))
        if missing := int((~present).sum()):
            notes.append(cautions.MissingTarget(required, missing, frame.height))
    for role in ("weights", "groups", "time"):
        if role not in roles:
            continue
        series = frame[roles[role]]
        if (absent := np.flatnonzero(used & ~is_present(series))).size:
            raise FeatsiftError(
                f"{role} column {series.name!r} is missing in {absent.size:,} rows, first in row "
                f"{absent[0] + 1:,}. Fill those in, or remove the rows."
            )
        if role == "weights":
            values = as_floats(series).to_numpy() if type_of(series.dtype) != "text" else None
            if values is None or series.dtype.is_temporal() or (values[used] < 0).any():
                raise FeatsiftError(f"weights column {series.name!r} must hold numbers, 0 or more.")
            used &= values > 0
    if (count := int(used.sum())) < FEWEST_ROWS:
        raise FeatsiftError(
            f"only {count} rows have a target{' and a weight above 0' * ('weights' in roles)}, "
            "too few to learn from. Pass more."
        )
    return used, notes


def _role_values(series: pl.Series, role: str, offsets: pl.Series | None) -> np.ndarray:
    if role == "weights":
        return as_floats(series.alias("")).to_numpy()
    if role == "time":
        return rank_times(series, offsets).to_numpy().astype(np.intp) - 1
    require_exact_codes(series)
    values = series.alias("")
    if type_of(values.dtype) == "text":
        # By first appearance, so that renaming the groups leaves the folds as they are.
        codes = values.cast(pl.String).rank("dense").to_numpy() - 1
        values = pl.Series(np.unique(codes, return_index=True)[1][codes])
    return values.rank("dense").to_numpy().astype(np.intp) - 1


def sort_out(
    candidates: Iterator[pl.Series],
    hidden: Mapping[str, str],
    kept: frozenset[str],
    costs: Costs,
    answers: Sequence[Answer],
) -> Iterator[Verdict | tuple[Column, np.ndarray, bytes]]:
    """Each column with its codes and their digest, or the verdict that sets it aside."""
    first_with: dict[tuple[Any, ...], str] = {}
    for series in candidates:
        name = series.name
        if role := hidden.get(name):
            yield Verdict.of(name, STAGE, _NEVER_A_FEATURE[role])
        elif type_of(series.dtype) is None:
            if name in kept:
                raise FeatsiftError(f"{name!r} holds {series.dtype} values. Remove it from keep.")
            yield Verdict.of(name, STAGE, reasons.UnusableType(str(series.dtype.base_type())))
        else:
            column, codes = encode(series)
            content = hashlib.sha256(np.ascontiguousarray(codes).data).digest()
            # A copy at another price is no duplicate, so that the cheaper one can win.
            key = (content, column.levels, column.scale, column.offset, costs.sum([name]))
            twin = first_with.setdefault(key, name)
            flaw = None if name in kept else _find_flaw(column, codes, twin, answers)
            yield Verdict.of(name, STAGE, flaw) if flaw else (column, codes, content)


def _find_flaw(
    column: Column, codes: np.ndarray, twin: str, answers: Sequence[Answer]
) -> Reason | None:
    present = int(np.isfinite(codes).sum())
    if not present:
        return reasons.AllMissing()
    if present == len(codes) and codes.min() == codes.max():
        return reasons.Constant()
    if copied := find_copied_target(column, codes, answers):
        return reasons.TargetCopy(copied)
    if too_many := check_recurrence(column, codes):
        return too_many
    if twin != column.name:
        return reasons.Duplicate(twin)
    return None


def check_recurrence(column: Column, codes: np.ndarray) -> reasons.FreeText | None:
    """Why text, or a number that is named as an ID, is no category: its values hardly recur."""
    if column.type == "text" or (column.type == "integer" and is_named_as_id(column.name)):
        sizes = np.unique(codes[np.isfinite(codes)], return_counts=True)[1]
        present = int(sizes.sum())
        # By Good and Turing, new rows have a level that was seen as often as these rows' recurs.
        if len(sizes) > max(20, present // 2) and sizes[sizes > 1].sum() < MIN_RECURRING * present:
            return reasons.FreeText(len(sizes), present)
    return None
