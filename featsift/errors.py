"""The one error that users can put right, and help with wording it."""

import contextlib
import difflib
import re
from collections.abc import Iterable, Iterator

# The credentials in an address. A password may hold `/` or `@`, and a port is no password. Only in
# HTTP is a name alone a secret: elsewhere it is a user or a container.
LOGIN = r"[^/:\s]*:(?!\d+[/\s'])[^@\n]*@(?:[^/\s]*@)?|(?:(?<=http://)|(?<=https://))[^/?\s]*@"
QUERY = r"\?[\w.%-]+="  # its start. Any other `?` is a wildcard
_CREDENTIALS = re.compile(rf"""(\w\w://?)(?:{LOGIN})?([^\s'"]*?)(?:{QUERY}[^\s'"]*|(?=[\s'"]|$))""")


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
    return _CREDENTIALS.sub(r"\1\2", text)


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
