"""`featsift get`: only the named artifacts."""

import argparse
import sys
from typing import Any

from featsift.cli import arguments as flags
from featsift.settings import Settings


def add_to(commands: Any) -> None:
    parser = commands.add_parser("get", help="compute only the named artifacts")
    flags.add_table(parser)
    parser.add_argument("artifacts", nargs="+", metavar="ARTIFACT", help="e.g. importance_ranking")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    flags.add_outer_cv(parser, "folds of evaluation and report")
    flags.add_settings(parser)
    parser.set_defaults(handle=_get)


def _get(arguments: argparse.Namespace) -> None:
    from featsift import reading
    from featsift.cli import console
    from featsift.cli.progress import Progress
    from featsift.driver import driver_for, name_warnings
    from featsift.messages.cautions import find_new_warnings
    from featsift.report.run import REPORTING

    settings, names = Settings(**flags.given_settings(arguments)), arguments.artifacts
    source = reading.Source(arguments.file, flags.read_options(arguments))
    warner = name_warnings(names)
    with Progress() as progress:
        results = driver_for(settings, adapters=[progress], further=REPORTING).execute(
            ["checked_data", warner, *names],
            inputs={"data": source, "target": arguments.target, "outer_cv": arguments.outer_cv},
        )
    print(console.what_was_read(results["checked_data"]), file=sys.stderr)
    values = {name: results[name] for name in names}
    _print(values, arguments.json)
    sys.stdout.flush()  # the warnings come last, where a long table does not scroll them away
    notes = values["selection"].warnings if "selection" in values else results[warner]
    console.warn(notes)
    if "evaluation" in values:
        console.warn(find_new_warnings(values["evaluation"].warnings, notes))


def _print(values: dict[str, Any], as_json: bool) -> None:
    import polars as pl

    from featsift.cli import console
    from featsift.evaluation.result import Evaluation, to_fields
    from featsift.selection import Selection

    values = {k: v.decisions if isinstance(v, Selection) else v for k, v in values.items()}
    if as_json:
        console.print_json(
            {k: to_fields(v) if isinstance(v, Evaluation) else v for k, v in values.items()}
        )
        return
    for name, value in values.items():
        if len(values) > 1:
            print(f"\n{name}")
        if isinstance(value, pl.DataFrame):
            console.print_frame(value)
        elif name == "report":  # as bytes, since the page declares UTF-8 whatever the terminal has
            sys.stdout.flush()
            sys.stdout.buffer.write(value.encode("utf-8"))
        else:
            for line in value if isinstance(value, list) else str(value).splitlines():
                print(console.printable(str(line)))
