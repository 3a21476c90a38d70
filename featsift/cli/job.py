"""The main job: select, evaluate, write the outputs and sum up."""

import argparse
import json
import sys
from collections.abc import Sequence
from typing import Any

from featsift import reading
from featsift.cli import arguments as flags
from featsift.cli import console, summary, tune
from featsift.cli.progress import Progress
from featsift.data.checking import column_named, named_targets
from featsift.data.dataset import CheckedData
from featsift.driver import driver_for
from featsift.evaluation import scenarios
from featsift.evaluation.plan import Plan
from featsift.execution.budget import ending_by, start_budget
from featsift.files import check_outputs, locate, replacing_all
from featsift.messages.cautions import find_new_warnings
from featsift.messages.text import printable
from featsift.model_selection import leaks
from featsift.report.contents import check_drift, require_readable
from featsift.report.page import page
from featsift.report.run import REPORTING
from featsift.report.usage import locate_files
from featsift.selection import Selection
from featsift.selection.monitoring import list_warnings
from featsift.selection.other_rows import OtherRows
from featsift.selection.writing import write_features
from featsift.settings import Settings
from featsift.settings.auto import AutoConfig

OUTPUTS = ("selection.json", "features.parquet", "report.html")


def list_outputs(arguments: argparse.Namespace) -> list[str]:
    tunes = arguments.tune or {"tune_trials", "tune_seconds"} & set(flags.given_settings(arguments))
    return [*OUTPUTS, *[tune.OUTPUT] * bool(tunes)]


@reading.copying_once()
def run_job(
    source: reading.Source, targets: Sequence[str], arguments: argparse.Namespace, note: str
) -> None:
    """A `note` heads the report."""
    given = flags.given_settings(arguments)
    # A slip in a flag is reported before a long read.
    deadline = start_budget((asked := Settings(**given)).time_budget)
    outputs = list_outputs(arguments)
    tuning = tune.OUTPUT in outputs
    new_rows = arguments.new_rows and reading.Source(
        arguments.new_rows, source.options.without_lines()
    )
    out = locate(arguments.out)
    check_outputs(
        [out / name for name in outputs], [source.data, arguments.new_rows, *asked._list_sources()]
    )
    require_readable(new_rows)
    table: reading.Source | reading.Table = source  # unread if it can be, as it may not fit
    expected = reading.Expected(
        given.get("categorical", ()),
        [*arguments.passthrough, *asked._list_keys()],
        targets,
        given.get("time"),
    )
    if not reading.can_scan(source):
        table = reading.load(source, expected=expected)
    names = reading.scan(table, expected).rows.collect_schema().names()
    targets = named_targets(names, targets)
    beside = [column_named(name, names, "--passthrough") for name in arguments.passthrough]
    hidden = [name for name in beside if name not in given.get("keep", ())]
    settings = Settings(**given | {"exclude": [*given.get("exclude", ()), *hidden]})
    with ending_by(deadline), Progress(tunes=tuning) as progress:
        driver = driver_for(settings, adapters=[progress], further=REPORTING)
        inputs = {"data": table, "target": targets, "outer_cv": arguments.outer_cv}
        data: CheckedData = driver.execute(["checked_data"], inputs=inputs)["checked_data"]
        overrides: dict[str, Any] = {"checked_data": data}
        if arguments.no_evaluate:
            overrides["evaluation"] = None
        else:
            plan = driver.execute(["evaluation_plan"], overrides, inputs=inputs)["evaluation_plan"]
            overrides["evaluation_plan"] = _show_folds(plan, progress)
        wanted = ["report_contents", "out_of_fold", *["tuned_model"] * tuning]
        wanted += ["evaluation"] * arguments.json  # which then has its frontier
        made = driver.execute(wanted, overrides, inputs=inputs)
    artifacts = dict(made["report_contents"].artifacts)
    evaluated = artifacts.pop("evaluation")
    selection: Selection = artifacts["selection"]
    artifacts |= check_drift(selection, new_rows)
    tuned_lines, tuned = tune.summed_up(made["tuned_model"]) if tuning else ([], None)
    with replacing_all(out / name for name in outputs) as scratches:
        paths = dict(zip(outputs, scratches, strict=True))
        selection.save(paths["selection.json"])
        copied = [*targets, *filter(None, [settings.event]), *beside]
        write_features(
            selection,
            table,
            paths["features.parquet"],
            copied,
            made["out_of_fold"],
            OtherRows.of(data.record),
        )
        options = vars(source.options.without_lines())
        files = locate_files(out / "selection.json", arguments.file, options, settings.related)
        files = files._replace(passthrough=beside)
        report = page(artifacts, evaluated, files, show_levels=arguments.show_levels, note=note)
        paths["report.html"].write_text(report, encoding="utf-8")
        if tuned:
            paths[tune.OUTPUT].write_text(json.dumps(tuned, indent=2) + "\n", encoding="utf-8")
    console.warn(dict.fromkeys([*selection.warnings, *(tuned["warnings"] if tuned else [])]))
    if evaluated:
        console.warn(find_new_warnings(evaluated.warnings, selection.warnings))
    console.warn(artifacts.get("drift_notes", ()))
    if "drift" in artifacts:
        console.warn(list_warnings(artifacts["drift"]))
    written = [str(out / name) for name in outputs]
    if settings.preset == "auto" and not settings.method and data.height > AutoConfig.max_rows:
        print(f"auto searched a seeded sample of {AutoConfig.max_rows:,} rows.", file=sys.stderr)
    if arguments.json:
        print(console.what_was_read(data), file=sys.stderr)
        console.print_json(
            summary.as_json(data, selection, evaluated) | {"tuning": tuned, "outputs": written}
        )
    else:
        print(console.what_was_read(data))
        summary.print_summary(artifacts["checked_data"], selection, evaluated)
        if tuned_lines:
            print("", *tuned_lines, sep="\n")
        print(f"\nWrote {printable(', '.join(written))}.")


def _show_folds(plan: Plan, progress: Progress) -> Plan:
    found = leaks.find_in_columns(plan.data)
    further = scenarios.foresee(plan.data, plan.folds, found)
    progress.expect_folds(len(plan.folds) + scenarios.count_folds(further))
    return plan._replace(on_fold=progress.show_fold, leaks=found)
