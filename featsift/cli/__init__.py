"""The command line. Each command's module imports what is heavy only when the command runs."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence

from featsift.cli import apply, compare, demo, drift, export, get, lineage, run, signals
from featsift.cli.arguments import Parser
from featsift.errors import FeatsiftError

_COMMANDS = (demo, run, get, apply, export, drift, compare, lineage)


def parser() -> argparse.ArgumentParser:
    import featsift

    top = Parser(prog="featsift", description=featsift.__doc__)
    top.add_argument("--version", action="version", version=f"featsift {featsift.__version__}")
    commands = top.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True
    )
    for module in _COMMANDS:
        module.add_to(commands)
    return top


def main(argv: Sequence[str] | None = None) -> int:
    """Exit 0 on success, 2 on a mistake of the user's, 130 on Ctrl-C, 143 on SIGTERM.

    A command may return another status, as `drift --fail` does.
    """
    os.environ.setdefault("HAMILTON_AUTOLOAD_EXTENSIONS", "0")  # two seconds of unused plug-ins
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    status = 0
    try:
        arguments = parser().parse_args(argv)
        status = arguments.handle(arguments) or 0
        sys.stdout.flush()
    except FeatsiftError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("error: out of memory. Set --max-rows, or use --exclude.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return signals.TERMINATED if signals.terminated.is_set() else 130
    except BrokenPipeError:  # as in `featsift get ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return status


def run_process() -> int:
    """`main`, in a process of its own, where signals and the garbage collector are ours to set.

    By default the latter would search the libraries' objects again and again as they load, and
    at exit.
    """
    signals.interrupt_on_sigterm()
    gc.set_threshold(100_000)
    try:
        return main()
    finally:
        gc.freeze()
