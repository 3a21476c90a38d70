"""The one error that users can put right, and help with wording it."""

import contextlib
import difflib
import re
from collections.abc import Iterable, Iterator, Mapping

MASK = "***@"  # stands for what may be a login, or may be a host and folders
# A name alone before `@` may be a token, except in the schemes where it is a container or a bucket.
_NO_CONTAINER = "".join(
    f"(?<!(?i:{scheme})://)" for scheme in ("abfs", "abfss", "az", "wasb", "wasbs", "oci")
)
# The credentials in an address. A password may hold `/` or `@`, and a port is no password.
LOGIN = rf"[^/:\s]*:(?!\d+[/\s'])[^@\n]*@(?:[^/\s]*@)?|{_NO_CONTAINER}(?!\*\*\*@)[^/?\s]*@"
# The start of a query. Unless a key follows, `?` is a wildcard near the end of a name, or before
# more of a pattern: one that ends in a suffix or in another wildcard.
_REST_OF_PATTERN = r"""/|(?:[^\s'"]{0,3}|[^\s'"=&]*\.[a-z]{2,7}|\S*(?:\.parquet|[*?]))"""
QUERY = rf"""\?(?:[\w.%-][\w.%\[\]-]*=|(?!{_REST_OF_PATTERN}[.,:;)]?(?:[\s'"]|$)))"""
# An `@` further on than a login or a port: all before it could be a password such as `12/a@b`.
_DOUBTFUL_LOGIN = rf"(?>{LOGIN}|[^/:\s]*:\d+/)(?:(?!{QUERY})\S)*@"
_CREDENTIALS = re.compile(
    rf"(?P<scheme>\w\w://?)(?:(?P<doubtful>{_DOUBTFUL_LOGIN})|{LOGIN})?"
    rf"""(?P<path>[^\s'"]*?)(?:{QUERY}[^\s'"]*|(?=[\s'"]|$))"""
)


class FeatsiftError(ValueError):
    """A mistake in the data, a setting or a file that the user can put right.

    It is a `ValueError`. The message names the cause and, where there is one, the fix. The command
    line prints it without a traceback, and exits with status 2.

    Parameters
    ----------
    *args
        The message. The password and the query of any address in it are dropped.

    Examples
    --------
    >>> import featsift
    >>> try:
    ...     featsift.Settings(max_feature=5)
    ... except featsift.FeatsiftError as error:
    ...     print(error)
    no setting named 'max_feature'. Did you mean 'max_features'?
    """

    def __init__(self, *args: object) -> None:
        super().__init__(*(hide_credentials(each) if type(each) is str else each for each in args))


def hide_credentials(text: str) -> str:
    """The text, without the login and the query of any address in it."""
    return _CREDENTIALS.sub(
        lambda found: found["scheme"] + (MASK if found["doubtful"] else "") + found["path"], text
    )


class SecretText(str):
    """Text that equals the original, and whose `repr` has no credentials."""

    def __repr__(self) -> str:
        return repr(hide_credentials(str(self)))


def with_safe_repr(value: object) -> object:
    """An equal value that shows no credentials, in dicts too. If it shows none, the same object."""
    if type(value) is str and hide_credentials(value) != value:
        return SecretText(value)
    if isinstance(value, Mapping):
        safe = {key: with_safe_repr(each) for key, each in value.items()}
        return safe if any(safe[key] is not each for key, each in value.items()) else value
    return value


@contextlib.contextmanager
def prefixing(place: str) -> Iterator[None]:
    """Say in which of several tables a mistake was found."""
    try:
        yield
    except FeatsiftError as error:
        raise FeatsiftError(f"{place}, {error}") from error.__cause__


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest known name, if any is near."""
    by_folded = {other.casefold(): other for other in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.6)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def listed(names: Iterable[object], most: int = 5) -> str:
    """The first few names, quoted, and a count of the rest."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
