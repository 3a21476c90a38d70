"""The flags that commands share: the table, how to read it, and one for each setting."""

import argparse
import re
from typing import TYPE_CHECKING, Any, Literal, NoReturn, get_args, get_origin

from featsift.errors import FeatsiftError, did_you_mean
from featsift.settings import Settings
from featsift.settings.other_rows import Related
from featsift.settings.shared import READING, ReadingSettings

if TYPE_CHECKING:
    from featsift.reading import ReadOptions
    from featsift.selection.other_rows import OtherRows

PYTHON_ONLY = frozenset({"estimator"})


class Parser(argparse.ArgumentParser):
    """Reports a slip as any other mistake is reported, with the nearest flag or command."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.allow_abbrev = False  # or a new flag could break a script that shortens an old one
        # Lets `--operators -+` through, which would otherwise be read as an unknown flag.
        self._negative_number_matcher = re.compile(r"^-\d+$|^-\d*\.\d+$|^-[-/*+]+$")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        arguments, unknown = super().parse_known_args(args, namespace)
        vars(arguments).setdefault("words", args)  # those after the command, which is parsed first
        if flags := [word.partition("=")[0] for word in unknown if word.startswith("--")]:
            hint = did_you_mean(flags[0], self._option_string_actions)
            raise FeatsiftError(f"no flag named {flags[0]}.{hint or f' See {self.prog} --help.'}")
        return arguments, unknown

    def error(self, message: str) -> NoReturn:
        names = re.findall(r"'([^']+)'", message) if "invalid choice" in message else []
        hint = did_you_mean(names[0], names[1:]) if names else ""
        raise FeatsiftError(f"{message}.{hint or f' See {self.prog} --help.'}")


def add_table(parser: argparse.ArgumentParser, *, target: bool = True) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="CSV, TSV, xlsx, xls, Arrow IPC, or Parquet (folder, glob): a path or an address",
    )
    if target:
        parser.add_argument(
            "--target",
            required=True,
            action="append",
            metavar="COLUMN",
            help="what to predict; give it again for each further target",
        )
    group = parser.add_argument_group("reading (worked out from the file when not given)")
    actions: dict[str, Any] = dict.fromkeys(("header", "quotes"), argparse.BooleanOptionalAction)
    actions["date_format"] = _DateFormats
    for name, field in ReadingSettings.model_fields.items():
        text = str(field.description).replace("%", "%%").replace("`", "")
        group.add_argument(
            f"--{name.replace('_', '-')}", help=text, action=actions.get(name, "store")
        )


class _DateFormats(argparse.Action):
    """One format for all columns, or COLUMN=FORMAT once for each."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.metavar = "[COLUMN=]FORMAT"

    def __call__(self, parser: Any, arguments: Any, word: Any, flag: Any = None) -> None:
        earlier = getattr(arguments, self.dest)
        name, has_name, date_format = word.rpartition("=")
        if earlier is not None and not (has_name and isinstance(earlier, dict)):
            raise FeatsiftError(f"to give {flag} several times, write each as COLUMN=FORMAT.")
        setattr(arguments, self.dest, {**(earlier or {}), name: date_format} if has_name else word)


class _RelatedTables(argparse.Action):
    """NAME=FILE, and then the arguments of `Related` as words. Given once for each table."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.metavar = ("NAME=FILE", "key=COLUMN time=COLUMN")

    def __call__(self, parser: Any, arguments: Any, words: Any, flag: Any = None) -> None:
        (name, file), *pairs = (_split_pair(word, flag) for word in words)
        given = {key: value for key, value in pairs if key != "key"}
        table = Related(file, [value for key, value in pairs if key == "key"], **given)
        setattr(arguments, self.dest, {**(getattr(arguments, self.dest) or {}), name: table})


def _split_pair(word: str, flag: str) -> tuple[str, str]:
    name, _, value = word.partition("=")
    if not (name and value):
        raise FeatsiftError(f"{flag} takes words such as orders=orders.csv, and not {word!r}.")
    return name, value


def add_other_rows(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--history", metavar="FILE", help="the earlier rows, with their targets")
    parser.add_argument(
        "--related",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=FILE",
        help="the related tables that the features need",
    )


def other_rows(arguments: argparse.Namespace) -> "OtherRows":
    from featsift.selection.other_rows import OtherRows

    related = dict(_split_pair(word, "--related") for word in arguments.related)
    return OtherRows(arguments.history, related)


def read_options(arguments: argparse.Namespace) -> "ReadOptions":
    from featsift.reading import ReadOptions

    return ReadOptions(**{name: getattr(arguments, name) for name in READING})


def add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings")
    for name, field in Settings.model_fields.items():
        if name in PYTHON_ONLY | READING:  # `add_table` has the latter
            continue
        kinds = (field.annotation, *get_args(field.annotation))
        choices = [c for kind in kinds if get_origin(kind) is Literal for c in get_args(kind)]
        options: dict[str, Any] = {"metavar": "|".join(choices) or "VALUE"}
        if name == "formulas":
            options = {"nargs": "+", "action": "extend", "metavar": "NAME=FORMULA"}
        elif name == "related":
            options = {"nargs": "+", "action": _RelatedTables}
        elif name == "costs":
            options = {"nargs": "+", "action": "extend", "metavar": "COLUMN=PRICE"}
        elif name == "monotone":
            options = {"nargs": "+", "action": "extend", "metavar": "COLUMN=1|-1"}
        elif any(get_origin(kind) is tuple for kind in kinds):
            options = {"nargs": "+", "action": "extend", "metavar": "NAME"}
        elif bool in kinds:
            options = {"action": argparse.BooleanOptionalAction}
        elif name == "cv":
            options = {"type": int, "metavar": "FOLDS"}
        usual = "" if field.default in (None, ()) else f" Default: {field.default}."
        text = f"{field.description}{usual}".replace("%", "%%").replace("`", "")
        group.add_argument(f"--{name.replace('_', '-')}", help=text, **options)


def add_outer_cv(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--outer-cv",
        type=int,
        metavar="FOLDS",
        help=f"{meaning}. Default: 5, or 3 of a long table.",
    )


def add_passthrough(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--passthrough", nargs="+", action="extend", default=[], metavar="COLUMN", help=meaning
    )


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(arguments, name, None) for name in Settings.model_fields}
    return {name: value for name, value in given.items() if value is not None}
