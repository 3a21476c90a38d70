"""What a selection's document must hold. Keys that are not named here are let through."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    ValidationError,
    model_validator,
)

from featsift.aggregates.catalog import Catalog
from featsift.drift.profile import Profile, Share
from featsift.features.expression import ExpressionError
from featsift.features.feature import Feature, from_record
from featsift.features.kinds import ALL_KINDS
from featsift.features.kinds.aggregates import OWN
from featsift.features.kinds.times import require_zone
from featsift.features.types import DTYPES
from featsift.reading.options import ReadOptions
from featsift.reading.table import find_format_fault


class _Record(BaseModel):
    model_config = ConfigDict(strict=True)


class _Feature(_Record):
    name: str
    kind: str
    inputs: list[str] = Field(min_length=1)
    parameters: dict[str, Any]


class _Passed(_Record):
    feature: str
    stage: str
    reason: str


class _Decision(_Passed):
    kept: bool
    code: str
    related: str | None


class _Evidence(_Record):
    reason: str
    similarity: float | None = None


class _Entry(_Record):
    feature: str
    size: int = Field(ge=1)


class _Point(_Record):
    size: int
    score: float
    spread: float | None


class _WithheldSet(_Record):
    size: int = Field(ge=1)
    features: list[str]
    cost: float
    columns: list[str]


class _Frontier(_Record):
    metric: str
    entries: list[_Entry]
    points: list[_Point]
    others: list[_Feature]
    inputs: dict[str, str]
    costs: dict[str, float]
    sources: dict[str, list[str]] = {}
    sets: list[list[_Feature]] = []
    withheld: list[_WithheldSet] = []


class _Spelling(_Record):
    from_text: bool = False
    decimal: Literal[".", ","] | None = None
    both_marks: bool = False
    notation: str | None = None
    date_format: str | None = None
    zone: str | None = None
    offsets: list[int] = []
    missing: list[str] = []
    codes: list[str] = []
    missing_level: str | None = None


class _Layout(_Record):
    encoding: str | None = None
    separator: str | None = None
    quotes: bool | None = None
    sheet: str | None = None
    header_row: int | None = Field(default=None, ge=1, lt=10**15)
    width: int | None = None
    labels_above: list[str] = []
    label_below: str | None = None
    repeats_header: bool = False

    @model_validator(mode="after")
    def _check_options(self) -> "_Layout":
        ReadOptions(separator=self.separator, encoding=self.encoding)
        return self


class _Table(_Record):
    keys: list[str]
    time: str | None
    is_daily: bool
    longest_pause: NonNegativeInt
    matched: Share | None
    numeric_keys: list[str]
    types: dict[str, str]
    reading: dict[str, _Spelling]
    layout: _Layout | None


class _OtherRows(_Record):
    tables: dict[str, _Table]
    targets: list[str]
    horizon: str | None


class _Checksum(_Record):
    bucket: NonNegativeInt
    rows: NonNegativeInt
    value: NonNegativeInt
    chance: Share


class _Sketch(_Record):
    keys: list[str]
    number: str | None
    buckets: int = Field(ge=1, lt=2**63)
    checksums: list[_Checksum]


class _FittedRows(_Record):
    rows: list[NonNegativeInt]
    digests: dict[str, str]
    sketches: list[_Sketch] = []


class _Target(_Record):
    name: str
    task: Literal["regression", "classification", "count"]
    classes: list[bool | int | float | str]


def _require_distinct(levels: list[str]) -> list[str]:
    if len(set(levels)) < len(levels):
        raise ValueError("levels must not repeat")
    return levels


_Levels = dict[str, Annotated[list[str], AfterValidator(_require_distinct)]]


class _Data(_Record):
    target: str
    task: Literal["regression", "classification", "count", "survival", "multioutput"]
    event: str | None = None
    targets: list[_Target] = []
    classes: list[bool | int | float | str]
    columns: NonNegativeInt
    rows: NonNegativeInt
    rows_used: NonNegativeInt
    types: dict[str, NonNegativeInt]
    fingerprint: str
    sampled: bool = False
    screened_out: NonNegativeInt = 0
    associated: list[str] = []
    identifying: list[str] = []
    levels: _Levels = {}
    level_digests: _Levels = {}
    enrichment: list[float] = []
    fitted_rows: _FittedRows = _FittedRows(rows=[], digests={})
    reading: dict[str, _Spelling] = {}
    layout: _Layout = _Layout()
    other_rows: _OtherRows | None = None


class _Document(_Record):
    format: Literal["featsift selection"]
    format_version: int = Field(ge=1)
    features: list[_Feature]
    inputs: dict[str, str]
    warnings: list[str]
    cut_short: bool = False
    frontier: _Frontier | None = None
    data: _Data
    settings: dict[str, Any]
    versions: dict[str, str]
    decisions: list[_Decision]
    evidence: dict[str, _Evidence] | None = None
    candidates: list[_Feature]
    passed: list[_Passed]
    profile: dict[str, Profile] | None = None


def first_fault(document: dict[str, Any]) -> str | None:
    """What is wrong with the document, in words, if anything is."""
    try:
        checked = _Document.model_validate(document)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        if problem["type"] == "missing":
            return f"{place} is missing"
        cause = "should be an object" if problem["type"] == "model_type" else problem["msg"]
        cause = cause.removeprefix("Value error, ")
        return f"{place} {cause.removeprefix('Input ').removeprefix('List ')}"
    return next(_faults(checked), None)


def _faults(document: _Document) -> Iterator[str]:
    for name, kind in document.inputs.items():
        if kind not in DTYPES:
            yield f"the input {name!r} has the unknown type {kind!r}"
    for name, spelling in document.data.reading.items():
        if fault := _check_spelling(spelling):
            yield f"in data.reading, for {name!r}, {fault}"
    for name, count in Counter(feature.name for feature in document.features).items():
        if count > 1:
            yield f"{count} features are named {name!r}"
    for feature in (*document.features, *document.candidates):
        if fault := _check_definition(feature):
            yield f"the feature {feature.name!r} {fault}"
    for feature in document.features:
        if fault := _check_inputs(feature, document.inputs):
            yield fault
    yield from _check_other_rows(document)
    if document.frontier:
        yield from _check_frontier(document.frontier, document)
    related = {each.feature: each.related for each in document.decisions}
    for name, evidence in (document.evidence or {}).items():
        if name not in related:
            yield f"there is evidence on {name!r}, which has no decision"
        elif evidence.similarity is not None and related[name] not in related:
            yield f"the evidence on {name!r} has a similarity to no known feature"


def _check_other_rows(document: _Document) -> Iterator[str]:
    records = (each.model_dump() for each in document.candidates)
    defined = {each["name"]: from_record(each) for each in records}
    used = [*document.inputs, *(document.frontier.inputs if document.frontier else ())]
    if (saved := document.data.other_rows) is None:
        if any(defined[name].kind == "aggregate" for name in used if name in defined):
            yield "data.other_rows is missing"
        return
    if OWN not in saved.tables:
        yield "data.other_rows has no main table"
    catalog = Catalog.from_saved(saved.model_dump(exclude_unset=True))
    for name, table in saved.tables.items():
        faults = [*map(_check_spelling, table.reading.values())]
        faults += [f"{kind!r} is no type" for kind in table.types.values() if kind not in DTYPES]
        if fault := next(filter(None, faults), None):
            yield f"in data.other_rows, for {name or 'the main table'!r}, {fault}"
    try:
        _ = saved.horizon is None or catalog.delay
    except ValueError:
        yield f"the horizon {saved.horizon!r:.60} is not a duration"
    for name in filter(defined.__contains__, used):
        if fault := catalog.find_fault(defined[name], defined):
            yield f"the feature {name!r} cannot be made: {fault}"


def _check_frontier(frontier: _Frontier, document: _Document) -> Iterator[str]:
    defined = {each.name: each for each in (*document.features, *frontier.others)}
    decided = {each.feature for each in document.decisions}
    for name, kind in frontier.inputs.items():
        if kind not in DTYPES:
            yield f"the frontier's input {name!r} has the unknown type {kind!r}"
    listed = [(entry.feature, defined.get(entry.feature)) for entry in frontier.entries]
    listed += [(each.name, each) for subset in frontier.sets for each in subset]
    for name, feature in listed:
        if feature is None or name not in decided:
            yield f"the frontier's feature {name!r} has no definition or no decision"
        elif fault := _check_definition(feature):
            yield f"the frontier's feature {name!r} {fault}"
        elif fault := _check_inputs(feature, frontier.inputs):
            yield fault


def _check_spelling(spelling: _Spelling) -> str | None:
    if spelling.date_format is not None and find_format_fault(spelling.date_format):
        return f"{spelling.date_format!r:.60} is not a date format"
    try:
        require_zone(spelling.zone)
    except ValueError as error:
        return str(error)
    return None


def _check_definition(feature: _Feature) -> str | None:
    if feature.kind not in ALL_KINDS:
        return f"has the kind {feature.kind!r}, which this version of featsift does not know"
    try:
        ALL_KINDS[feature.kind].check(len(feature.inputs), feature.parameters)
    except ValueError as error:
        return f"is not a valid {feature.kind} ({str(error).rstrip('.')})"
    return None


def _check_inputs(feature: _Feature, types: dict[str, str]) -> str | None:
    for name in feature.inputs:
        if name not in types:
            return f"the feature {feature.name!r} needs {name!r}, which is not among the inputs"
    try:
        Feature(feature.name, feature.kind, tuple(feature.inputs), feature.parameters).build(types)
    except ExpressionError as error:
        return str(error)
    return None
