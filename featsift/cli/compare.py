"""`featsift compare`: methods and presets side by side."""

import argparse
import math
import sys
from typing import TYPE_CHECKING, Any

from featsift.cli import arguments as flags
from featsift.messages.text import find_sign
from featsift.settings import Settings
from featsift.settings.registry import COMPARED

if TYPE_CHECKING:
    import polars as pl


def add_to(commands: Any) -> None:
    parser = commands.add_parser("compare", help="score methods and presets on held-out rows")
    flags.add_table(parser)
    parser.add_argument(
        "--methods",
        nargs="+",
        action="extend",
        metavar="NAME",
        help=f"methods and presets. Default: {' '.join(COMPARED)}.",
    )
    flags.add_outer_cv(parser, "folds to score on")
    parser.add_argument("--json", action="store_true", help="print a JSON object for each method")
    flags.add_settings(parser)
    parser.set_defaults(handle=_compare)


def _compare(arguments: argparse.Namespace) -> None:
    from featsift import comparison, reading
    from featsift.cli import console
    from featsift.cli.progress import Progress
    from featsift.driver import driver_for
    from featsift.evaluation import outer_folds
    from featsift.execution.budget import ending_by, start_budget

    given = flags.given_settings(arguments)
    names = arguments.methods and [n for word in arguments.methods for n in word.split(",") if n]
    variants, common = comparison.contenders(names, given), Settings(**given | {"method": None})
    source = reading.Source(arguments.file, flags.read_options(arguments))
    inputs = {"data": source, "target": arguments.target}
    with ending_by(start_budget(common.time_budget)):
        driver = driver_for(common)
        data = driver.execute(["checked_data"], inputs=inputs)["checked_data"]
        print(console.what_was_read(data), file=sys.stderr)
        variants = variants if names else comparison.keep_applicable(variants, data)
        folds = outer_folds(data, arguments.outer_cv, driver)
        with Progress() as progress:
            result = comparison.side_by_side(variants, common, data, folds, progress.show_fold)
    console.warn(_once_each(dict(result.select("method", "warnings").iter_rows())))
    if arguments.json:
        console.print_json(result)
    else:
        _print_table(result)


def _once_each(warnings: dict[str, list[str]]) -> list[str]:
    """A warning that not every method gives names those that do."""
    givers: dict[str, list[str]] = {}
    for method, messages in warnings.items():
        for message in messages:
            givers.setdefault(message, []).append(method)
    return [
        message if len(methods) == len(warnings) else f"{', '.join(methods)}: {message}"
        for message, methods in givers.items()
    ]


def _write_interval(*ends: float) -> str:
    low, high = sorted(ends)
    return f"{low:+.3g} to {high:+.3g}" if math.isfinite(high - low) else "too few rows"


def _print_table(result: "pl.DataFrame") -> None:
    import polars as pl

    from featsift.cli import console
    from featsift.model_selection.nested import plain_name

    metric = result["metric"][0]
    sign = find_sign(metric)
    result = result.sort("score", descending=True, nulls_last=True, maintain_order=True)
    intervals = [
        _write_interval(sign * low, sign * high) for low, high in result["low", "high"].iter_rows()
    ]
    console.print_frame(
        result.select(
            "method",
            pl.col("score") * sign,
            "spread",
            pl.col("size", "inputs").round(1),
            pl.col("seconds", "stability").round(2),
            pl.col("difference") * sign,
            pl.Series("95% interval", intervals, pl.String),
            pl.when(~pl.col("beats_constant"))
            .then(pl.lit("not clearly better than a constant"))
            .when("conclusive")
            .then("outcome")
            .otherwise(pl.lit("can't tell"))
            .alias("against all columns"),
        )
    )
    everything = (result["score"] - result["difference"]).mean()
    print(
        f"\nThe score is held-out {plain_name(metric)} ({'lower' if sign < 0 else 'higher'} is "
        "better), and spread is its standard deviation over the folds."
        + (f" All columns score {sign * everything:.4g}." if isinstance(everything, float) else "")
        + "\nThe difference is a method's score less that of all columns."
        + "\nStability is 1 if every fold used the same columns, and about 0 for random picks."
    )
    if (result["beats_constant"] & ~result["conclusive"]).any():
        print(
            '"Can\'t tell" means that the 95% interval holds both no difference and a large one. '
            "More rows would narrow it."
        )
