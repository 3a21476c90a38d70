"""A run's results, less what a page that is passed on must not hold: people's data, and paths.

`redact` is the door: whatever it returns may be shown. Only the table and the features keep their
levels, since the plots are computed from them, so their readers ask the `Redaction` first.
"""

import copy
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import polars as pl

from featsift.data.dataset import CheckedData
from featsift.data.target_kinds import Several
from featsift.evaluation import Evaluation
from featsift.features.feature import Feature, inputs_of
from featsift.features.identifiers import (
    are_long_and_unique,
    is_address,
    may_identify,
    may_number_people,
    names_things,
)
from featsift.features.types import ARITHMETIC
from featsift.messages.text import counted, joined, printable, quoted
from featsift.models.equation import write_additive
from featsift.selection import Selection
from featsift.selection.result import _from_document

HIDDEN = "(hidden)"
# A name in backticks, or a value as `repr` writes it, which a message may have cut at 60 letters.
_QUOTED = re.compile(r"""`[^`]*`|(?<!\w)(?:(['"])(?:(?!\1)[^\\]|\\.)*\1(?!\w)|['"].{59})""")
_SEVERAL_HIDDEN = re.compile(rf"{re.escape(HIDDEN)}(, {re.escape(HIDDEN)})+")
_DATE_FORMAT = re.compile(r"%[bBdmyY][ ./-]?%[bBdmyY]")
_QUOTED_PATH = re.compile(r"""(['"])((?:/|[A-Za-z]:[/\\])(?:(?!\1).)+)\1""")
_CHANGES = {
    "missing": "more missing values",
    "unseen": "unseen levels",
    "units": "likely changed units",
    "distribution": "changed distribution",
}


@dataclass(frozen=True)
class Redaction:
    """The columns whose values the page leaves out, with how many each has."""

    counts: Mapping[str, int] = field(default_factory=dict)
    numbers: frozenset[str] = frozenset()  # those that were used as numbers, not as categories
    things: frozenset[str] = frozenset()  # those whose commonest levels a plot names all the same
    renames_features: bool = False  # since their names held a hidden class

    def find_hidden(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self.counts]

    def summarize(self, names: Iterable[str]) -> str:
        """The hidden ones among these columns, as in "`email` (149 levels)"; or else nothing."""
        parts = [
            f"`{name}` ({counted(self.counts[name], 'value' if name in self.numbers else 'level')})"
            for name in self.find_hidden(names)
        ]
        return joined(parts) if parts else ""

    def describe_limits(self, selection: Selection, targets: Iterable[str]) -> Iterator[str]:
        """What the page hides of the columns that matter, and what it shows of them after all."""
        used = [*targets, *selection._list_used()]
        if hidden := self.summarize(name for name in used if name not in self.things):
            yield f"This page hides the values of {hidden}, which may identify people."
        if partly := self.summarize(name for name in used if name in self.things):
            yield f"Of {partly}, only the commonest levels are named."
        worded = (each for each in selection._candidates if each.kind in ("has_term", "word_score"))
        if texts := self.find_hidden(inputs_of(worded)):
            yield (
                f"Words that recur in {quoted(texts)} are shown, and one could be a person's "
                "name: read them before you pass this page on."
            )

    def hides_values(self, feature: Feature) -> bool:
        """Whether a plot must hide them, as it need not for a count or a mean by level."""
        hidden = set(self.find_hidden(feature.inputs)) - self.things
        is_direct = feature.kind in ("column", "formula")
        return any(is_direct or name in self.numbers for name in hidden)

    def hides_sql(self, selection: Selection) -> bool:
        """SQL spells out the levels of a lookup, a formula's constants and a column's codes."""
        spellings = selection._data.get("reading", {})
        return self.renames_features or any(
            feature.kind != "column" or spellings.get(name, {}).get("codes")
            for feature in selection._chosen
            for name in self.find_hidden(feature.inputs)
        )

    def describe(self, feature: Feature) -> str:
        """As `Feature.describe`, less any formula that may compare a column with a hidden level."""
        parts = [feature.kind, *(axis.get("kind") for axis in feature.parameters.get("axes", ()))]
        if "formula" not in parts or not self.find_hidden(feature.inputs):
            return feature.describe()
        what = "a formula" if feature.kind == "formula" else "a fitted function of a formula"
        return f"{what} of {joined([f'`{name}`' for name in feature.inputs])}"


def redact(
    artifacts: Mapping[str, Any], evaluation: Evaluation | None, show_levels: bool
) -> tuple[dict[str, Any], Evaluation | None, Redaction]:
    """Copies of the results that may be shown, and what they leave out. Paths always go."""
    shown = dict(artifacts)
    redaction = Redaction()
    if not show_levels:
        redaction = _find_hidden(shown["checked_data"])
        if labels := _list_hidden_classes(shown["checked_data"], redaction):
            shown, evaluation = _number_classes(shown, evaluation, labels)
            is_renamed = shown["selection"].features != artifacts["selection"].features
            redaction = replace(redaction, renames_features=is_renamed)
        shown, evaluation = _hide_levels(shown, evaluation, redaction)
    selection = shown["selection"] = copy.copy(shown["selection"])
    selection._settings = {k: _hide_paths(k, value) for k, value in selection._settings.items()}
    return shown, evaluation, redaction


def _find_hidden(data: CheckedData) -> Redaction:
    counts, numbers, things = {}, set(), set()
    for column, codes in zip(data.columns, data.X.T, strict=True):
        if column.type == "text" and may_identify(column.name, column.levels):
            counts[column.name] = len(column.levels)
            if names_things(column.name, column.levels):
                things.add(column.name)
        elif column.type in ARITHMETIC and (
            may_number_people(column.name) or are_long_and_unique(column.numbers(codes))
        ):
            values = column.numbers(np.unique(codes[~np.isnan(codes)]))
            if len(values) > 2 and (values % 1 == 0).all():  # neither a flag nor a measurement
                counts[column.name] = len(values)
                numbers.add(column.name)
    for target in data.target_kind.split(data):
        if target.classes and may_identify(target.target, target.classes):
            counts[target.target] = len(target.classes)
    return Redaction(counts, frozenset(numbers), frozenset(things))


def _list_hidden_classes(data: CheckedData, redaction: Redaction) -> dict[str, tuple[Any, ...]]:
    targets = data.target_kind.split(data)
    return {each.target: each.classes for each in targets if each.target in redaction.counts}


def _number_classes(
    artifacts: Mapping[str, Any],
    evaluation: Evaluation | None,
    labels: Mapping[str, tuple[Any, ...]],
) -> tuple[dict[str, Any], Evaluation | None]:
    """Each hidden class becomes a number, also in the names of features and in the equation."""
    numbered = {name: tuple(f"#{n + 1}" for n in range(len(each))) for name, each in labels.items()}
    phrases = {}
    for name, classes in labels.items():
        for label, number in zip(classes, numbered[name], strict=True):
            phrases[f"{name}={label} by "] = f"{name}={number} by "
            phrases[printable(f" is {label}) = ")] = f" is {number}) = "
            phrases |= {f"{word} {label!r}": f"{word} {number}" for word in ("Class", " class")}
    pattern = re.compile(rf"(?:{'|'.join(map(re.escape, phrases))})(?:(?<= )|(?!\w))")

    def rename(text: str) -> str:
        return pattern.sub(lambda found: phrases[found[0]], text)

    data: CheckedData = artifacts["checked_data"]
    if isinstance(kind := data.target_kind, Several):
        members = (m._replace(classes=numbered.get(m.name, m.classes)) for m in kind.members)
        data = replace(data, target_kind=replace(kind, members=tuple(members)))
    else:
        data = replace(data, classes=numbered[data.target])
    return _rewrite(dict(artifacts), rename) | {"checked_data": data}, _rewrite(evaluation, rename)


def _rewrite(value: Any, change: Callable[[str], str]) -> Any:
    """A copy in which all text is changed, at any depth."""
    match value:
        case str():
            return change(value)
        case dict():
            return {_rewrite(key, change): _rewrite(each, change) for key, each in value.items()}
        case list():
            return [_rewrite(each, change) for each in value]
        case tuple():
            items = [_rewrite(each, change) for each in value]
            return getattr(value, "_make", type(value))(items)
        case pl.DataFrame():
            return value.with_columns(
                pl.Series(each.name, _rewrite(each.to_list(), change), each.dtype)
                for each in value
                if each.dtype in (pl.String, pl.List(pl.String))
            )
        case Selection():
            return _from_document(_rewrite(value._document(), change))
        case Evaluation():
            parts = {each.name: getattr(value, each.name) for each in fields(value)}
            return replace(value, **{k: _rewrite(each, change) for k, each in parts.items()})
    return value


def _hide_levels(
    artifacts: Mapping[str, Any], evaluation: Evaluation | None, redaction: Redaction
) -> tuple[dict[str, Any], Evaluation | None]:
    shown = dict(artifacts)
    data: CheckedData = shown["checked_data"]
    selection = shown["selection"] = copy.copy(shown["selection"])
    names = {*selection.decisions["feature"], *data.summary.columns}
    # The levels of a column that no stage saw, such as `groups` or free text, are unknown here.
    unseen = set(data.summary.columns) - {*data.names, *data.targets}
    secret = {*redaction.counts, *unseen}
    hide = _Quotations(names, secret).hide
    selection.warnings = _rewrite(selection.warnings, hide)
    selection.decisions = selection.decisions.with_columns(
        _rewrite(selection.decisions.select("reason"), hide)
    )
    if formulas := selection._settings.get("formulas"):
        harmless = {each.name for each in data.formulas if secret.isdisjoint(each.inputs)}
        written = {name: text if name in harmless else HIDDEN for name, text in formulas.items()}
        selection._settings = selection._settings | {"formulas": written}
    if "drift_notes" in shown:
        shown["drift_notes"] = _rewrite(shown["drift_notes"], hide)
    if "drift" in shown:
        reasons = [_describe_drift(row, redaction, hide) for row in shown["drift"].to_dicts()]
        shown["drift"] = shown["drift"].with_columns(reason=pl.Series(reasons, dtype=pl.String))
    if "linear_equation" in shown:
        shown["linear_equation"] = _write_equation(shown, redaction)
    if "scorecard" in shown:
        hidden = [each.name for each in selection._chosen if redaction.find_hidden(each.inputs)]
        shown["scorecard"] = (
            shown["scorecard"].filter(~pl.col("feature").is_in(hidden)).drop("event")
        )
    if evaluation is not None:
        parts = {each.name: getattr(evaluation, each.name) for each in fields(evaluation)}
        sentences = {k: v for k, v in parts.items() if not isinstance(v, pl.DataFrame)}
        evaluation = replace(evaluation, **_rewrite(sentences, hide))
    return shown, evaluation


class _Quotations:
    """Hides the values that a message quotes. New rows may have levels that nobody has listed.

    So in a message about a `secret` column, all that is quoted goes, except names, date formats
    and settings. In any other message, only what looks like an address goes.
    """

    def __init__(self, names: Iterable[str], secret: Iterable[str]) -> None:
        self._names, self._secret = self._quote(names), self._quote(secret)

    def hide(self, message: str) -> str:
        is_secret = any(found[0] in self._secret for found in _QUOTED.finditer(message))

        def show(found: re.Match[str]) -> str:
            text = found[0]
            if text in self._names:
                return text
            is_setting = message[: found.start()].endswith("=") or _DATE_FORMAT.search(text)
            is_level = is_secret and text[0] != "`" and not is_setting
            return HIDDEN if is_level or is_address(text) else text

        return _SEVERAL_HIDDEN.sub(HIDDEN, _QUOTED.sub(show, message))

    @staticmethod
    def _quote(names: Iterable[str]) -> set[str]:
        return {form for name in names for form in (repr(name), f"`{name}`")}


def _describe_drift(
    row: Mapping[str, Any], redaction: Redaction, hide: Callable[[str], str]
) -> str:
    if not row["drifted"] or row["column"] not in redaction.counts:
        return hide(row["reason"])
    share = f" in {row['unseen']:.0%} of the values" if row["code"] == "unseen" else ""
    return f"{_CHANGES[row['code']]}{share}"


def _write_equation(artifacts: Mapping[str, Any], redaction: Redaction) -> str:
    """The sum as it was, then the values of only those terms that read no hidden column."""
    features = artifacts["selection"]._chosen
    listed = [each for each in features if not redaction.find_hidden(each.inputs)]
    if len(listed) == len(features):
        return artifacts["linear_equation"]
    model = artifacts["linear_equation"].partition("\n\n")[0]
    summaries = [
        printable(
            f"`{each.name}` is {redaction.describe(each)}: selection.json has its values, "
            f"for {redaction.summarize(each.inputs)}."
        )
        for each in features
        if each not in listed
    ]
    listings = write_additive(artifacts["checked_data"], listed, 0).partition("\n\n")[2]
    return "\n\n".join(filter(None, [model, *summaries, listings]))


def _hide_paths(name: str, setting: Any) -> Any:
    """Only a file's name is left, also in the `repr` of an estimator that has a folder."""
    if not isinstance(setting, str):
        return setting
    if name == "previous":  # an earlier release saved its folders too
        return os.path.basename(setting)
    whole = setting.replace(" ' '", " ")  # scikit-learn breaks long text at its spaces
    return _QUOTED_PATH.sub(lambda found: repr(PureWindowsPath(found[2]).name), whole)
