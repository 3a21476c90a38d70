"""The main job: select, evaluate, write the outputs and sum up."""

import argparse
import os
import sys
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import polars as pl

from featsift import evaluation, reading
from featsift.cli import arguments as flags
from featsift.cli import console
from featsift.cli.progress import Progress
from featsift.data.checking import column_named
from featsift.data.dataset import CheckedData
from featsift.driver import driver_for
from featsift.errors import FeatsiftError
from featsift.features.types import column
from featsift.files import replacing
from featsift.report.page import page
from featsift.report.run import gathered
from featsift.selection import Selection
from featsift.settings import Settings

OUTPUTS = ("selection.json", "features.parquet", "report.html")
LISTED_FEATURES = 30


def run_job(source: reading.Source, target: str, arguments: argparse.Namespace) -> None:
    given = flags.given_settings(arguments)
    Settings(**given)  # a slip in a flag is reported before a long read
    out = _writable(Path(arguments.out).expanduser(), source.data)
    table = reading.load(source.data, source.options)
    names = table.frame.columns
    target = column_named(target, names, "the target")
    beside = [column_named(name, names, "--passthrough") for name in arguments.passthrough]
    hidden = [name for name in beside if name not in given.get("keep", ())]
    settings = Settings(**given | {"exclude": [*given.get("exclude", ()), *hidden]})
    with Progress() as progress:
        driver = driver_for(settings, adapters=[progress])
        inputs = {"data": table, "target": target}
        data: CheckedData = driver.execute(["checked_data"], inputs=inputs)["checked_data"]
        folds = []
        if not arguments.no_evaluate:
            folds = evaluation.outer_folds(data, arguments.outer_cv, settings)
        progress.expect(1 + len(folds))
        artifacts = gathered(driver, data)
        selection: Selection = artifacts["selection"]
        proof = None
        if folds:
            proof = evaluation.in_folds(
                driver,
                data,
                folds,
                lambda fold: progress.next_pass(f"evaluating, fold {fold + 1} of {len(folds)}"),
            )
    copied = [name for name in dict.fromkeys([target, *beside]) if name not in selection.features]
    with ExitStack() as stack:  # no output is replaced until all are written
        paths = {name: stack.enter_context(replacing(out / name)) for name in OUTPUTS}
        selection.save(paths["selection.json"])
        rows = table.frame.lazy().select(*selection.expressions(), *map(column, copied))
        rows.sink_parquet(paths["features.parquet"])
        paths["report.html"].write_text(page(artifacts, proof), encoding="utf-8")
    console.warn(selection.warnings)
    written = [str(out / name) for name in OUTPUTS]
    if arguments.json:
        print(console.what_was_read(data), file=sys.stderr)
        _print_json(data, selection, proof, written)
    else:
        _print_summary(data, selection, proof, written)


def _writable(out: Path, source: object) -> Path:
    """The folder, unless writing there is sure to fail or would replace the input."""
    nearest = next(path for path in (out, *out.absolute().parents) if os.path.exists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        cause = "is read-only" if nearest.is_dir() else "is a file, not a folder"
        raise FeatsiftError(f"cannot write to {out}: {nearest} {cause}. Pass another --out.")
    for path in (out / name for name in OUTPUTS):
        if path.is_dir():
            raise FeatsiftError(f"cannot write {path}: it is a folder. Pass another --out.")
        if isinstance(source, str) and path.resolve() == Path(source).expanduser().resolve():
            raise FeatsiftError(f"{path} is the input, and would be replaced. Pass another --out.")
    return out


def _print_json(
    data: CheckedData, selection: Selection, proof: evaluation.Evaluation | None, written: list[str]
) -> None:
    console.print_json(
        {
            "target": data.target,
            "task": data.task,
            "rows": data.table["rows"],
            "rows_used": data.height,
            "features": selection.features,
            "inputs": selection.inputs,
            "warnings": selection.warnings,
            "evaluation": proof and asdict(proof),
            "decisions": selection.decisions,
            "outputs": written,
        }
    )


def _print_summary(
    data: CheckedData, selection: Selection, proof: evaluation.Evaluation | None, written: list[str]
) -> None:
    print(console.what_was_read(data))
    count = len(selection.features)
    print(f"\nKept {count:,} feature{'s' * (count != 1)}, from {len(selection.inputs):,} columns.")
    if count:
        kept = selection.decisions.head(min(count, LISTED_FEATURES)).select("feature", "reason")
        if proof:
            shares = dict(proof.frequencies.iter_rows())
            chosen = [f"{shares.get(name, 0):.0%} of folds" for name in kept["feature"]]
            kept.insert_column(1, pl.Series("chosen in", chosen))
        console.print_frame(kept)
        if count > LISTED_FEATURES:
            print(f"... and {count - LISTED_FEATURES:,} more")
    drops = selection.decisions.filter(~pl.col("kept"))["code"].value_counts().sort("code")
    if drops.height:
        causes = ", ".join(f"{n:,} {code.replace('_', ' ')}" for code, n in drops.iter_rows())
        print(f"Dropped: {causes}.")
    print(f"\n{proof.verdict if proof else 'Not evaluated, so the held-out effect is unknown.'}")
    print(f"\nWrote {', '.join(written)}.")
