"""Columns whose values may stand for people, and so stay out of whatever does not need them."""

import re
from collections.abc import Callable, Collection

import numpy as np

MANY_LEVELS = 20  # with more, a level may be one person's
LONG_NUMBER = 1e6  # seven digits, as the shortest telephone numbers have
NEARLY_ALL = 0.9  # of the values, distinct
_SHARE_OF_NAMES = 0.75
_MOST_NAME_PARTS = 4  # with a title and an initial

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
# A category whose name ends in one of these has a level for each person.
_ROLES = frozenset(
    {"owner", "manager", "supervisor", "agent", "rep", "representative", "salesperson", "seller"}
    | {"buyer", "broker", "adviser", "advisor", "consultant", "cashier", "clerk", "contact"}
    | {"doctor", "physician", "surgeon", "nurse", "therapist", "teacher", "instructor", "tutor"}
    | {"coach", "player", "driver", "courier", "pilot", "technician", "operator", "inspector"}
    | {"author", "reviewer", "assignee", "approver", "analyst", "officer", "interviewer", "by"}
    | {"trainer", "stylist", "barber", "dentist", "mechanic", "engineer", "waiter", "chef", "host"}
)
# A name that ends in one of these sorts people into kinds, as `email_provider` does.
_KIND_WORDS = frozenset(
    {"type", "kind", "category", "status", "provider", "service", "brand", "class", "group"}
    | {"os", "platform", "browser", "device", "carrier", "plan", "mode", "method", "level"}
)
# These are no people, so neither `product_name` nor a `city` of "Santa Clara" names one.
_THING_WORDS = _KIND_WORDS | frozenset(
    {"day", "weekday", "month", "season", "holiday", "product", "item", "model", "color", "colour"}
    | {"city", "state", "county", "country", "region", "store", "department", "channel", "segment"}
    | {"campaign", "event", "education", "occupation", "industry", "species"}
)
# Nor are these, though "Senior Data Engineer" is spelled as a name is.
_PROSE_WORDS = frozenset(
    {"title", "job", "position", "role", "division", "company", "business", "make", "dish"}
    | {"description", "desc", "text", "note", "notes", "comment", "comments", "summary", "subject"}
    | {"body", "message", "review", "reason", "answer", "listing", "label"}
    | {"designation", "profession", "headline", "course", "tags", "topic", "keywords"}
)
# Among many levels of these, one may be named for a person, as a doctor or a teacher's class is.
_DOUBTFUL_THINGS = frozenset({"provider", "carrier", "device", "group", "class", "event"})
_PLAIN_WORDS = (_THING_WORDS - _DOUBTFUL_THINGS) | {"airport", "airline", "currency", "language"}
_ROUTE_WORDS = frozenset({"origin", "destination", "dest"})  # which may also be homes or payees
_AIRPORT_CODE = re.compile("[A-Z]{3,4}")
# With many values, a column whose name ends in one of these holds people or where they live.
_PARTIES = frozenset(
    {"borrower", "applicant", "policyholder", "holder", "recipient", "sender", "passenger", "guest"}
    | {"tenant", "donor", "beneficiary", "claimant", "payee", "payer", "from", "to", "addr"}
    | {"residence"}
)
_NAME_IN_OTHER_LANGUAGES = re.compile(r"(?i)姓名|氏名|名前|^(nom|nombre|nome|naam|имя|фио)$")
_STREET = re.compile(
    r"(?i)\d+\w? .*\b(street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court)\b"
)
_NAME_PART = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*[.,]?")
_PARTICLES = frozenset({"van", "von", "de", "der", "den", "da", "di", "del", "la", "bin", "al"})
_NUMBER_WORDS = frozenset({"no", "nr", "nbr", "num", "number"})
_KEY_WORDS = _NUMBER_WORDS | {"key", "code", "barcode", "ean", "gtin", "sku", "ref", "serial"}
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


def may_identify(name: str, levels: Collection[object], fewest_names: int = 3) -> bool:
    """Whether a category has many levels, or looks like an identifier by its name or its values."""
    return len(levels) > MANY_LEVELS or looks_identifying(name, levels, fewest_names)


def looks_identifying(name: str, levels: Collection[object], fewest_names: int = 3) -> bool:
    """Whether a category's name or values are those of an ID, a person's name or an address."""
    if len(levels) and all(str(level).lower() in _ANSWERS for level in levels):
        return False  # as in `has_phone`
    texts = [level for level in levels if isinstance(level, str)]
    if is_named_as_id(name) or any(map(is_address, texts)):
        return True
    words = _list_words(name)
    nouns = [word for word in words if word != "name"]
    last = nouns[-1] if nouns else ""
    if _PERSONAL_WORDS.intersection(nouns) and last not in _KIND_WORDS:
        return True
    if last in _THING_WORDS:
        return False
    if "name" in words or (texts and last in _ROLES):
        return True
    return sum(map(_is_full_name, texts)) >= max(fewest_names, _SHARE_OF_NAMES * len(levels))


def names_things(name: str, levels: Collection[str]) -> bool:
    """Whether a category plainly lists places or things, so that its common levels are nobody's.

    That none of its levels looks like a person's is not enough: nor does a postcode or a login.
    """
    last = "".join([word for word in _list_words(name) if word != "name"][-1:])
    are_airports = last in _ROUTE_WORDS and all(map(_AIRPORT_CODE.fullmatch, levels))
    if last not in _PLAIN_WORDS and not are_airports:
        return False
    return not looks_identifying(name, levels) and not is_personal_text(name, levels)


def is_personal_text(name: str, texts: Collection[str]) -> bool:
    """Whether a column's texts are keys or say who someone is, so that no word may be shown."""

    def are_mostly(test: Callable[[str], object]) -> bool:
        return sum(map(bool, map(test, texts))) >= _SHARE_OF_NAMES * len(texts)

    words = _list_words(name)
    nouns = [word for word in words if word != "name"]
    last = nouns[-1] if nouns else ""
    if are_mostly(_STREET.match):
        return True
    if last in _THING_WORDS | _PROSE_WORDS or are_mostly(_is_sentence):
        return False
    if is_named_as_id(name) or last in _ROLES | _PARTIES | _KEY_WORDS:
        return True
    if _PERSONAL_WORDS.intersection(nouns) or _NAME_IN_OTHER_LANGUAGES.search(name):
        return True
    if "name" in words:
        return are_mostly(lambda text: len(text.split()) <= _MOST_NAME_PARTS or text.istitle())
    return are_mostly(lambda text: _is_full_name(text, _MOST_NAME_PARTS))


def _is_sentence(text: str) -> bool:
    return len(text.split()) > 2 * _MOST_NAME_PARTS and not text.istitle()


def _is_full_name(text: str, most_parts: int = 3) -> bool:
    """Whether it is two or three capitalised words, as "Ann O'Neil" and "Lee, J." are."""
    parts = [part for part in text.split(maxsplit=8) if part not in _PARTICLES]
    are_words = (part[0].isupper() and _NAME_PART.fullmatch(part) for part in parts)
    return 2 <= len(parts) <= most_parts and all(are_words) and not text.isupper()


def are_long_and_unique(values: np.ndarray) -> bool:
    """Whether the present values are whole numbers such as telephones and accounts have."""
    if np.fmin.reduce(values, initial=np.inf) < LONG_NUMBER:
        return False
    values = values[~np.isnan(values)]
    is_whole = (values % 1 == 0).all() and (values < 2**64).all()  # any huge float is whole
    return bool(is_whole and len(np.unique(values)) > max(MANY_LEVELS, NEARLY_ALL * len(values)))


def may_number_people(name: str) -> bool:
    """Whether whole numbers of this name are identifiers: `phone_no` is, `phone_calls` is not."""
    nouns = [word for word in _list_words(name) if word not in _NUMBER_WORDS]
    return is_named_as_id(name) or not _PERSONAL_WORDS.isdisjoint(nouns[-1:])


def is_named_as_key(name: str) -> bool:
    """Whether the name is one such as `id`, `order_no` or `barcode`, by which rows are matched."""
    return may_number_people(name) or not _KEY_WORDS.isdisjoint(_list_words(name)[-1:])


def is_address(text: str) -> bool:
    """Whether the text holds an e-mail or IP address, a long number or a UUID."""
    return bool(_ADDRESS.search(text))


def _list_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
