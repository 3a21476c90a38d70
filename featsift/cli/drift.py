"""`featsift drift`: how new rows differ from those that a selection was made on."""

import argparse
from typing import Any

from featsift.cli import arguments as flags
from featsift.messages.text import counted


def add_to(commands: Any) -> None:
    parser = commands.add_parser("drift", help="compare new rows with a selection's fitted rows")
    parser.add_argument("selection", metavar="SELECTION", help="the selection.json of a run")
    flags.add_table(parser, target=False)
    parser.add_argument("--json", action="store_true", help="print every figure, as a JSON list")
    parser.add_argument("--fail", action="store_true", help="exit with 1 if a column drifted")
    flags.add_other_rows(parser)
    parser.set_defaults(handle=_drift)


def _drift(arguments: argparse.Namespace) -> int:
    from featsift import reading
    from featsift.cli import console
    from featsift.selection import load
    from featsift.selection.monitoring import measure_drift

    source = reading.Source(arguments.file, flags.read_options(arguments))
    drift, notes = measure_drift(load(arguments.selection), source, flags.other_rows(arguments))
    console.warn(notes)
    drifted = int(drift["drifted"].sum())
    if arguments.json:
        console.print_json(drift)
    else:
        shown = drift.sort("drifted", descending=True, maintain_order=True)
        rows = shown.select("column", "drifted", "reason").iter_rows()
        console.print_rows(
            ("column", "drifted", "reason"),
            ((name, "yes" if flag else "no", reason) for name, flag, reason in rows),
        )
        print(f"{drifted:,} of {counted(drift.height, 'input column')} drifted.")
    return int(arguments.fail and drifted > 0)
