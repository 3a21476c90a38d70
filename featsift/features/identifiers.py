"""Columns whose values may stand for people, and so stay out of whatever does not need them."""

import re
from collections.abc import Collection

MANY_LEVELS = 20  # with more, a level may be one person's

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NAMED_AS_ID = re.compile(r"(?i:(^|[\W_])(u|uu|gu)?id)$|[a-z]I[Dd]$|(?i:^id[\W_])")
# A column with one of these words in its name says who someone is, or how to reach them.
_PERSONAL_WORDS = frozenset(
    {"name", "firstname", "lastname", "fullname", "surname", "username", "login"}
    | {"email", "mail", "phone", "telephone", "mobile", "address", "street", "ip"}
    | {"ssn", "passport", "iban"}
)
# Such a word names a subject by itself or before a word for a number, and not in `customer_type`.
_NAMED_AS_SUBJECT = re.compile(
    r"(account|client|customer|employee|member|participant|patient|person|respondent|student"
    r"|subject|user)(id|no|nr|nbr|num|number|code|key)?$"
)
_ADDRESS = re.compile(r"[^\s@]+@[^\s@]+\.\w+|\d(?:[ .()-]{0,2}\d){8,}")  # e-mail, or a long number


def is_named_as_id(name: str) -> bool:
    """Whether the name is one such as `id`, `storeID`, `patient` or `customer_no`."""
    return bool(_NAMED_AS_ID.search(name) or _NAMED_AS_SUBJECT.search("".join(_list_words(name))))


def may_identify(name: str, levels: Collection[object]) -> bool:
    """Whether a category has many levels, or looks like an identifier by its name or its values."""
    if len(levels) > MANY_LEVELS or is_named_as_id(name):
        return True
    if not _PERSONAL_WORDS.isdisjoint(_list_words(name)):
        return True
    return any(isinstance(level, str) and _ADDRESS.search(level) for level in levels)


def _list_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
