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
# A name that ends in one of these sorts people into kinds, as `email_provider` does.
_KIND_WORDS = frozenset({"type", "kind", "category", "status", "provider", "service", "brand"})
_NUMBER_WORDS = frozenset({"no", "nr", "nbr", "num", "number"})
_ANSWERS = frozenset({"yes", "no", "y", "n", "true", "false", "0", "1", "none", "unknown"})
_ADDRESS = re.compile(
    r"[^\s@]@[^\s@]+\.\w"  # e-mail
    r"|\d(?:[ .()-]{0,2}\d){8}"  # a telephone's or an account's number
    r"|\b\d{1,3}(?:\.\d{1,3}){3}\b"  # IPv4
    r"|\b[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}"  # a UUID or a hash
)


def is_named_as_id(name: str) -> bool:
    """Whether the name is one such as `id`, `storeID`, `patient` or `customer_no`."""
    return bool(_NAMED_AS_ID.search(name) or _NAMED_AS_SUBJECT.search("".join(_list_words(name))))


def may_identify(name: str, levels: Collection[object]) -> bool:
    """Whether a category has many levels, or looks like an identifier by its name or its values."""
    if len(levels) > MANY_LEVELS:
        return True
    if len(levels) and all(str(level).lower() in _ANSWERS for level in levels):
        return False  # as in `has_phone`
    words = _list_words(name)
    if is_named_as_id(name) or (
        _PERSONAL_WORDS.intersection(words) and words[-1] not in _KIND_WORDS
    ):
        return True
    return any(isinstance(level, str) and is_address(level) for level in levels)


def may_number_people(name: str) -> bool:
    """Whether whole numbers of this name are identifiers: `phone_no` is, `phone_calls` is not."""
    nouns = [word for word in _list_words(name) if word not in _NUMBER_WORDS]
    return is_named_as_id(name) or not _PERSONAL_WORDS.isdisjoint(nouns[-1:])


def is_address(text: str) -> bool:
    """Whether the text holds an e-mail or IP address, a long number or a UUID."""
    return bool(_ADDRESS.search(text))


def _list_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
