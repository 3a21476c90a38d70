"""The HTML report: one file, which opens with the answer."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import jinja2
import polars as pl

import featsift
from featsift.aggregates.catalog import describe_related
from featsift.evaluation import Evaluation
from featsift.messages.text import counted, printable
from featsift.report import (
    answer,
    colours,
    features,
    gallery,
    prose,
    scorecard,
    sparkline,
)
from featsift.report.certainty import describe_certainty
from featsift.report.redaction import redact
from featsift.report.usage import Files, write_usage
from featsift.selection import Selection, story
from featsift.selectors.substitutes import REPORTED_FEATURES
from featsift.settings import Settings

PAGE_ROWS = 50
PRINTED_ROWS = 40  # of any list
PRINTED_LINES, PRINTED_LETTERS = 120, 88  # of an equation: two pages, and the width of one
MENTIONED_NAMES = 3  # of a list on the first screen
GRID_COLUMNS = 9  # of a table of points, which fit side by side on paper
_OF_THE_MACHINE = ("n_jobs", "scheduler", "cache_dir")


def page(
    artifacts: Mapping[str, Any],
    evaluation: Evaluation | None,
    files: Files | None = None,
    *,
    show_levels: bool = False,
    note: str = "",
) -> str:
    """The report on `selection`, with whatever plots and sections the other artifacts allow."""
    artifacts, evaluation, redaction = redact(artifacts, evaluation, show_levels)
    selection: Selection = artifacts["selection"]
    data = artifacts["checked_data"]
    columns = data.summary.columns
    marked = prose.list_marked(selection, data)
    decisions = list(_list_decisions(selection, marked))
    tests = artifacts.get("discoveries")
    alarms, warnings = answer.list_cautions(selection, evaluation)
    drift = answer.summarize_drift(artifacts)
    equation, points = artifacts.get("linear_equation", ""), artifacts.get("scorecard")
    return _template().render(
        note=note,
        selection=selection,
        flags=list(answer.list_flags(selection, evaluation, drift)),
        alarms=alarms,
        warnings=warnings,
        data=selection._data,
        rows_used=data.height,
        is_screened=data.is_screened,
        features=features.explain_features(artifacts, evaluation, redaction),
        hidden=" ".join(redaction.describe_limits(selection, data.targets)),
        computed=sum(f.kind != "column" or f.name in data.derived for f in selection._chosen),
        reads_other_rows=selection._derived is not None,
        sizes=list(features.list_sizes(selection)),
        size_metric=answer.describe_metric(selection._get_frontier().metric),
        evaluation=evaluation,
        scores=evaluation and answer.summarize_scores(evaluation),
        certainty=evaluation and list(describe_certainty(selection.features, evaluation, columns)),
        target_scores=evaluation and answer.list_target_scores(evaluation),
        described=data.target_kind.describe(data),
        classes=[] if data.target in redaction.counts else [str(each) for each in data.classes],
        assumptions=[
            *(str(each) for each in data.summary.assumptions if not each.is_doubtful),
            *describe_related(data.summary.catalog),
        ],
        pictures=gallery.pictures(artifacts, evaluation),
        equation=equation,
        prints_equation=points is None and _fits_on_paper(equation),
        card=None if points is None else scorecard.lay_out(points, selection._chosen, data),
        discoveries=tests,
        discovered=None if tests is None else tests.filter(pl.col("kept") | pl.col("family_kept")),
        drift=drift,
        decisions=decisions,
        marked=marked,
        stages=list(dict.fromkeys(stage for _, _, stage, _ in decisions)),
        settings=_notable(selection._settings),
        usage=write_usage(selection, files or Files(), redaction),
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("featsift.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "counted": counted,
        "printable": printable,
        "join_names": prose.join_names,
        "prose": prose.prose,
        "typed": prose.typed,
        "verbatim": prose.verbatim,
    }
    known = {
        "colours": colours,
        "version": featsift.__version__,
        "listed": REPORTED_FEATURES,
        "grid_columns": GRID_COLUMNS,
        "mentioned": MENTIONED_NAMES,
        "page_rows": PAGE_ROWS,
        "printed_rows": PRINTED_ROWS,
        "sparkline": sparkline,
    }
    return environment.get_template("report.html", globals=known)


def _list_decisions(selection: Selection, marked: Collection[str]) -> Iterator[list[Any]]:
    for row in story.with_outcomes(selection).iter_rows(named=True):
        reason = prose.split_names(row["reason"], marked)
        yield [printable(row["feature"]), row["outcome"], story.name_last_stage(row), reason]


def _fits_on_paper(equation: str) -> bool:
    """Its sentences may wrap, but the rows of its tables, which are indented, may not."""
    lines = equation.splitlines()
    rows = (line for line in lines if line.startswith(" "))
    return len(lines) <= PRINTED_LINES and all(len(row) <= PRINTED_LETTERS for row in rows)


def _notable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The preset, the seed, and whatever differs from the preset."""
    usual = Settings(preset=settings["preset"]).described()
    return {
        name: ", ".join(value) if isinstance(value, list) else value
        for name, value in settings.items()
        if name in ("preset", "seed") or (value != usual.get(name) and name not in _OF_THE_MACHINE)
    }
