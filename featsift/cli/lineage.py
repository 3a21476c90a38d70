"""`featsift lineage`: the graph of the artifacts, or of a saved selection's features."""

import argparse
from typing import Any

from featsift.cli import arguments as flags
from featsift.files import check_outputs, locate


def add_to(commands: Any) -> None:
    parser = commands.add_parser("lineage", help="draw what each artifact or feature comes from")
    parser.add_argument(
        "artifacts",
        nargs="*",
        metavar="ARTIFACT",
        help="draw only what these need; or a selection.json, to draw its features",
    )
    parser.add_argument("--out", metavar="FILE", help=".svg, .png or .dot. Default: print DOT.")
    parser.add_argument(
        "--everything", action="store_true", help="also settings, internal nodes and every edge"
    )
    flags.add_settings(parser)
    parser.set_defaults(handle=_lineage)


def _lineage(arguments: argparse.Namespace) -> None:
    from featsift.report.graph import lineage
    from featsift.selection import load

    files = [name for name in arguments.artifacts if locate(name).suffix.lower() == ".json"]
    if arguments.out is not None:
        check_outputs([arguments.out], [*files, arguments.previous])
    subjects = [load(name) if name in files else name for name in arguments.artifacts]
    graph = lineage(*subjects, everything=arguments.everything, **flags.given_settings(arguments))
    if arguments.out is None:
        print(graph.source, end="")
    else:
        graph.save(arguments.out)
        print(f"Wrote {locate(arguments.out)}.")
