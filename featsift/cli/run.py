"""`featsift run`: its flags."""

import argparse
from typing import Any

from featsift.cli import arguments as flags


def add_to(commands: Any) -> None:
    add_arguments(
        commands.add_parser("run", help="select features, evaluate them and write the results")
    )


def add_arguments(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    flags.add_table(parser)
    add_options(parser, "featsift-out")
    parser.add_argument(
        "--new-rows", metavar="FILE", help="later rows, which the report checks for drift"
    )
    parser.set_defaults(handle=run)
    return parser


def add_options(parser: argparse.ArgumentParser, out: str) -> None:
    """The flags that `demo` takes too."""
    parser.add_argument(
        "--out", default=out, metavar="DIR", help=f"where to write. Default: {out}."
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--no-evaluate", action="store_true", help="skip the held-out check, most of the time"
    )
    flags.add_outer_cv(parser, "folds of that check")
    parser.add_argument(
        "--tune",
        action="store_true",
        help="also tune LightGBM on the features, and write its parameters to tuning.json; "
        "--tune-trials or --tune-seconds implies it",
    )
    parser.add_argument(
        "--show-levels",
        action="store_true",
        help="let the report show the levels of identifiers, and of columns that have many",
    )
    flags.add_passthrough(
        parser, "columns, such as an ID, to copy into features.parquet; never features"
    )
    flags.add_settings(parser)


def run(arguments: argparse.Namespace, note: str = "") -> None:
    from featsift import reading
    from featsift.cli.job import run_job

    source = reading.Source(arguments.file, flags.read_options(arguments))
    run_job(source, arguments.target, arguments, note)
