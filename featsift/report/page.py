"""The HTML report: one file, which opens with the answer."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import jinja2
import polars as pl
from markupsafe import Markup, escape

import featsift
from featsift.aggregates.catalog import describe_related
from featsift.evaluation import Evaluation
from featsift.evaluation.verdict import describe_skill
from featsift.messages.cautions import find_new_warnings
from featsift.messages.text import counted, find_sign, printable
from featsift.model_selection import nested
from featsift.report import certainty, colours, features, gallery, sparkline
from featsift.report.redaction import redact
from featsift.report.usage import Files, write_usage
from featsift.selection import Selection, story
from featsift.selectors.substitutes import REPORTED_FEATURES
from featsift.settings import Settings

PAGE_ROWS = 50
PRINTED_ROWS = 3000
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
    decisions = list(_list_decisions(selection))
    tests = artifacts.get("discoveries")
    further = find_new_warnings(evaluation.warnings if evaluation else [], selection.warnings)
    return _template().render(
        note=note,
        selection=selection,
        warnings=[*selection.warnings, *further],
        data=selection._data,
        rows_used=data.height,
        is_screened=data.is_screened,
        features=features.explain_features(artifacts, evaluation, redaction),
        hidden=redaction.summarize([*data.targets, *selection._list_used()]),
        computed=sum(f.kind != "column" or f.name in data.derived for f in selection._chosen),
        sizes=list(features.list_sizes(selection)),
        size_metric=_describe_metric(selection._get_frontier().metric),
        evaluation=evaluation,
        scores=evaluation and _summarize(evaluation),
        certainty=evaluation and list(certainty.describe_certainty(selection.features, evaluation)),
        target_scores=evaluation and _list_target_scores(evaluation),
        described=data.target_kind.describe(data),
        classes=[] if data.target in redaction.counts else [str(each) for each in data.classes],
        assumptions=[
            *(str(each) for each in data.summary.assumptions if not each.is_doubtful),
            *describe_related(data.summary.catalog),
        ],
        pictures=gallery.pictures(artifacts, evaluation),
        equation=artifacts.get("linear_equation"),
        discoveries=tests,
        discovered=None if tests is None else tests.filter(pl.col("kept") | pl.col("family_kept")),
        drift=artifacts.get("drift"),
        drift_notes=artifacts.get("drift_notes", ()),
        decisions=decisions,
        marked=not any("`" in name for name, *_ in decisions),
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
        "prose": _prose,
        "verbatim": _verbatim,
    }
    known = {
        "colours": colours,
        "version": featsift.__version__,
        "listed": REPORTED_FEATURES,
        "page_rows": PAGE_ROWS,
        "printed_rows": PRINTED_ROWS,
        "sparkline": sparkline,
    }
    return environment.get_template("report.html", globals=known)


def _prose(sentence: str, marked: bool) -> Markup:
    """Escaped text in which each `name` is set as code, if backticks mark names alone."""
    parts = printable(sentence).split("`")
    if not marked or len(parts) % 2 == 0:
        return escape(printable(sentence))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts)
    )


def _verbatim(code: str) -> Markup:
    return escape(code).replace("\r", Markup("&#13;"))  # or HTML would make it a line feed


def _list_decisions(selection: Selection) -> Iterator[list[str]]:
    for row in story.with_outcomes(selection).iter_rows(named=True):
        stage = story.name_last_stage(row)
        yield [printable(row["feature"]), row["outcome"], stage, printable(row["reason"])]


def _summarize(evaluation: Evaluation) -> dict[str, Any]:
    means = dict(evaluation.scores.group_by("model").agg(pl.mean("score")).iter_rows())
    sign = find_sign(evaluation.metric)

    def show(difference: float) -> str:
        return f"{difference:+,.{nested.decimals(means)}f}".replace("-", "−")

    ends = sorted(sign * end for end in evaluation.interval)
    return _show_scores(means, evaluation.metric) | {
        "difference": show(sign * evaluation.difference),
        "interval": [show(end) for end in ends if math.isfinite(end)],
        "skill": describe_skill(evaluation),
        "retained": None if math.isnan(share := evaluation.retained_skill) else f"{share:z.0%}",
        "folds": certainty.count_folds(evaluation),
    }


def _list_target_scores(evaluation: Evaluation) -> list[dict[str, Any]]:
    """Nothing for a single target, whose scores head the page."""
    rows = evaluation.target_scores.to_dicts()
    return [row | _show_scores(row, row["metric"]) for row in rows if len(rows) > 1]


def _show_scores(means: Mapping[str, Any], metric: str) -> dict[str, str]:
    return nested.show_scores(means, metric) | _describe_metric(metric)


def _describe_metric(metric: str) -> dict[str, str]:
    better = "lower" if find_sign(metric) < 0 else "higher"
    return {"metric": nested.plain_name(metric), "better": better}


def _notable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The preset, the seed, and whatever differs from the preset."""
    usual = Settings(preset=settings["preset"]).described()
    return {
        name: ", ".join(value) if isinstance(value, list) else value
        for name, value in settings.items()
        if name in ("preset", "seed") or (value != usual.get(name) and name not in _OF_THE_MACHINE)
    }
