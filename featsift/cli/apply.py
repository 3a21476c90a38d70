"""`featsift apply`: a saved selection's features for new rows."""

import argparse
from typing import Any

from featsift.cli import arguments as flags
from featsift.files import check_outputs, locate
from featsift.messages.text import counted


def add_to(commands: Any) -> None:
    parser = commands.add_parser("apply", help="compute a saved selection's features for new rows")
    parser.add_argument("selection", metavar="SELECTION", help="the selection.json of a run")
    flags.add_table(parser, target=False)
    parser.add_argument(
        "--out", required=True, metavar="FILE", help="a .parquet, .csv, .tsv or .arrow file"
    )
    flags.add_passthrough(parser, "columns, such as an ID, to copy after the features")
    flags.add_other_rows(parser)
    parser.set_defaults(handle=_apply)


def _apply(arguments: argparse.Namespace) -> None:
    from featsift import reading
    from featsift.cli import console
    from featsift.selection import load
    from featsift.selection.writing import write_features

    others = flags.other_rows(arguments)
    check_outputs([arguments.out], [arguments.selection, arguments.file, *others.list_sources()])
    selection = load(arguments.selection)
    source = reading.Source(arguments.file, flags.read_options(arguments))
    console.warn(
        write_features(selection, source, arguments.out, arguments.passthrough, others=others)
    )
    features = counted(len(selection.features), "feature")
    print(f"Wrote {features} to {console.printable(str(locate(arguments.out)))}.")
