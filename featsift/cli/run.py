"""`featsift run` and `featsift demo`: their flags."""

import argparse
from typing import Any

from featsift.cli import arguments as flags


def add_to(commands: Any) -> None:
    demo = commands.add_parser(
        "demo", help="run with --max-features 6 on data that installs with scikit-learn"
    )
    run = commands.add_parser("run", help="select features, evaluate them and write the results")
    flags.add_table(run)
    for parser, out, handle in ((demo, "featsift-demo", _demo), (run, "featsift-out", _run)):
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
        parser.set_defaults(handle=handle, new_rows=None)
    run.add_argument(
        "--new-rows", metavar="FILE", help="later rows, which the report checks for drift"
    )
    demo.set_defaults(max_features=6)


def _run(arguments: argparse.Namespace) -> None:
    from featsift import reading
    from featsift.cli.job import run_job

    source = reading.Source(arguments.file, flags.read_options(arguments))
    run_job(source, arguments.target, arguments)


def _demo(arguments: argparse.Namespace) -> None:
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    from featsift import reading
    from featsift.cli.job import run_job

    # Wolberg, Street and Mangasarian's measurements of cell nuclei, in the original units.
    biopsies = load_breast_cancer()
    table = pl.DataFrame(biopsies.data, [name.replace(" ", "_") for name in biopsies.feature_names])
    table = table.with_columns(diagnosis=biopsies.target_names[biopsies.target])
    run_job(reading.Source(table), ["diagnosis"], arguments)
