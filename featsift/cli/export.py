"""`featsift export`: a saved selection as Python source."""

import argparse
import sys
from typing import Any

from featsift.errors import FeatsiftError
from featsift.files import check_outputs, locate, replacing


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "export", help="write a saved selection as Python that needs only the standard library"
    )
    parser.add_argument("selection", metavar="SELECTION", help="the selection.json of a run")
    parser.add_argument("--out", metavar="FILE", help="a .py file. Default: print the source.")
    parser.set_defaults(handle=_export)


def _export(arguments: argparse.Namespace) -> None:
    from featsift.cli import console
    from featsift.selection import load

    if arguments.out is not None:
        check_outputs([arguments.out], [arguments.selection])
        if locate(arguments.out).suffix != ".py":
            raise FeatsiftError("export writes Python. End --out with .py.")
    source = load(arguments.selection).to_python().encode()  # Python reads source as UTF-8
    if arguments.out is None:
        sys.stdout.buffer.write(source)
        return
    with replacing(arguments.out) as scratch:
        scratch.write_bytes(source)
    print(f"Wrote {console.printable(str(locate(arguments.out)))}.")
