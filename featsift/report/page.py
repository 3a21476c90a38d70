"""The HTML report: one file, which opens with the answer."""

from collections.abc import Mapping
from typing import Any

import jinja2
import polars as pl
from markupsafe import Markup, escape

import featsift
from featsift.errors import FeatsiftError
from featsift.evaluation import Evaluation
from featsift.messages.text import counted, printable, stage_name, width
from featsift.model_selection import nested
from featsift.report import colours, gallery
from featsift.selection import Selection
from featsift.settings import Settings

LISTED_FEATURES = 12  # before the rest are folded away
MOST_FEATURES = 200  # the rest are in the table of decisions
PAGE_ROWS = 50
LONG_NAME = 45
_OF_THE_MACHINE = ("n_jobs", "scheduler", "cache_dir")


def page(artifacts: Mapping[str, Any], evaluation: Evaluation | None) -> str:
    """The report on `selection`, with whatever plots the other artifacts allow."""
    selection: Selection = artifacts["selection"]
    data = artifacts["checked_data"]
    decisions = [
        [printable(name), kept, stage_name(stage), printable(reason)]
        for name, kept, stage, reason in selection.decisions.select(
            "feature", "kept", "stage", "reason"
        ).iter_rows()
    ]
    return _template().render(
        selection=selection,
        data=selection._data,
        rows_used=data.height,
        features=_features(selection, evaluation),
        computed=sum(feature.kind != "column" for feature in selection._chosen),
        evaluation=evaluation,
        scores=evaluation and _mean_scores(evaluation),
        target_scores=evaluation and _list_target_scores(evaluation),
        described=data.target_kind.describe(data),
        assumptions=[str(each) for each in data.assumptions if not each.is_doubtful],
        pictures=gallery.pictures(artifacts, evaluation),
        equation=artifacts.get("linear_equation"),
        decisions=decisions,
        marked=not any("`" in name for name, *_ in decisions),
        long_names=any(width(name) > LONG_NAME for name in selection.features),
        stages=list(dict.fromkeys(stage for _, _, stage, _ in decisions)),
        settings=_notable(selection._settings),
        **_sql(selection),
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
    environment.filters |= {"counted": counted, "printable": printable, "prose": _prose}
    known = {
        "colours": colours,
        "version": featsift.__version__,
        "listed": LISTED_FEATURES,
        "page_rows": PAGE_ROWS,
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


def _features(selection: Selection, evaluation: Evaluation | None) -> list[dict[str, Any]]:
    shares = dict(evaluation.frequencies.iter_rows()) if evaluation else {}
    rows = evaluation.families.iter_rows(named=True) if evaluation else ()
    family_shares = {row["feature"]: row["family_frequency"] for row in rows}
    reasons = dict(selection.decisions.filter("kept").select("feature", "reason").iter_rows())
    return [
        {
            "name": feature.name,
            "kind": feature.kind.replace("_", " "),
            "reason": reasons[feature.name],
            "share": shares.get(feature.name, 0.0),
            "family_share": family_shares.get(feature.name, 0.0),
        }
        for feature in selection._chosen[:MOST_FEATURES]
    ]


def _mean_scores(evaluation: Evaluation) -> dict[str, str]:
    means = dict(evaluation.scores.group_by("model").agg(pl.mean("score")).iter_rows())
    return _show_scores(means, evaluation.metric)


def _list_target_scores(evaluation: Evaluation) -> list[dict[str, Any]]:
    """Nothing for a single target, whose scores head the page."""
    rows = evaluation.target_scores.to_dicts()
    return [row | _show_scores(row, row["metric"]) for row in rows if len(rows) > 1]


def _show_scores(means: Mapping[str, Any], metric: str) -> dict[str, str]:
    better = "lower" if metric.startswith("neg_") else "higher"
    return nested.show_scores(means, metric) | {
        "metric": nested.plain_name(metric),
        "better": better,
    }


def _notable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The preset, the seed, and whatever differs from the preset."""
    usual = Settings(preset=settings["preset"]).described()
    return {
        name: ", ".join(value) if isinstance(value, list) else value
        for name, value in settings.items()
        if name in ("preset", "seed") or (value != usual.get(name) and name not in _OF_THE_MACHINE)
    }


def _sql(selection: Selection) -> dict[str, Any]:
    try:
        query, notes = selection._write_sql("your_table")
    except FeatsiftError as error:
        return {"sql": None, "sql_notes": [f"There is no SQL for this selection: {error}"]}
    exact = escape(query).replace("\r", Markup("&#13;"))  # or HTML would make it a line feed
    return {"sql": exact, "sql_notes": notes}
