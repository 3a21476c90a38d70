"""`featsift demo`: it writes two simulated tables, and gives `featsift run` an ordinary command."""

import argparse
import posixpath
import shlex
import sys
from typing import Any

from featsift.cli import arguments as flags
from featsift.cli import run
from featsift.errors import hide_credentials
from featsift.settings import Settings

OUT = "featsift-demo"
TABLES = ("simulated_customers.csv", "simulated_orders.csv")  # unlike any file of the user's
NOTE = (
    "The data is simulated: the customers of an online shop, and their orders.\n"
    "Which customers will order nothing in the 60 days from their cutoff date?"
)


def add_to(commands: Any) -> None:
    demo = commands.add_parser("demo", help="predict churn from simulated customers and orders")
    run.add_options(demo, OUT)
    demo.set_defaults(handle=_demo)


def _demo(arguments: argparse.Namespace) -> None:
    from featsift.cli import simulation
    from featsift.cli.job import list_outputs
    from featsift.files import check_outputs, locate, replacing_all
    from featsift.messages.text import printable

    customers, orders = (posixpath.join(arguments.out, name) for name in TABLES)
    words = [customers, "--target", "churned", "--time", "cutoff", "--horizon", simulation.HORIZON]
    words += ["--related", f"orders={orders}", "key=customer", "time=ordered"]
    words += ["--max-features", "4", *["--out", OUT] * (arguments.out == OUT)]
    words += arguments.words  # the user's flags come last, and so prevail
    job = run.add_arguments(flags.Parser(prog="featsift run")).parse_args(words)

    Settings(**flags.given_settings(job))  # a slip is reported before anything is written
    outputs = [locate(job.out) / name for name in (*TABLES, *list_outputs(job))]
    check_outputs(outputs, Settings(**flags.given_settings(arguments))._list_sources())
    with replacing_all([customers, orders]) as scratches:
        for table, scratch in zip(simulation.simulate_shop(), scratches, strict=True):
            table.write_csv(scratch)

    command = shlex.join(["featsift", "run", *map(hide_credentials, words)])
    introduction = f"{NOTE}\nThe demo wrote both tables, and now runs:\n\n  {printable(command)}\n"
    print(introduction, file=sys.stderr if job.json else sys.stdout, flush=True)
    run.run(job, note=NOTE)
