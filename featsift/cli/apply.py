"""`featsift apply`: a saved selection's features for new rows."""

import argparse
import os
from typing import Any

from featsift.cli import arguments as flags
from featsift.errors import FeatsiftError
from featsift.messages.text import counted


def add_to(commands: Any) -> None:
    parser = commands.add_parser("apply", help="compute a saved selection's features for new rows")
    parser.add_argument("selection", metavar="SELECTION", help="the selection.json of a run")
    flags.add_table(parser, target=False)
    parser.add_argument(
        "--out", required=True, metavar="FILE", help="a .parquet, .csv, .tsv or .arrow file"
    )
    flags.add_passthrough(parser, "columns, such as an ID, to copy after the features")
    parser.set_defaults(handle=_apply)


def _apply(arguments: argparse.Namespace) -> None:
    from featsift import reading
    from featsift.cli import console
    from featsift.selection import load
    from featsift.selection.writing import write_features

    selection = load(arguments.selection)
    out = os.path.expanduser(arguments.out)
    if os.path.exists(out) and os.path.samefile(out, os.path.expanduser(arguments.selection)):
        raise FeatsiftError(f"{out} is the selection, and would be replaced. Pass another --out.")
    source = reading.Source(arguments.file, flags.read_options(arguments))
    console.warn(write_features(selection, source, out, arguments.passthrough))
    features = counted(len(selection.features), "feature")
    print(f"Wrote {features} to {console.printable(arguments.out)}.")
