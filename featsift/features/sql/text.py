"""The words of a text in SQL, by the rule in `features/words.py`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from featsift.errors import FeatsiftError
from featsift.features import words
from featsift.features.expression import Operation
from featsift.features.sql.lookups import make_exact
from featsift.features.sql.query import Binding, Query, Sql
from featsift.features.sql.templates import BREAK

TERMS_IN_A_SUM = 50  # engines limit the depth of an expression, and the columns of a step


def _normalize(query: Query, text: Sql) -> Sql:
    _require_support(query)
    start = _read_start(query, text)
    table = words.get_table()
    translated = _translate(query, start, table)
    if query.dialect.has("is_ascii"):  # the long table is many times slower
        short = _translate(query, start, {old: table[old] for old in table if old.isascii()})
        is_ascii = query.dialect.template("is_ascii").format(start)
        choice = f"CASE WHEN {is_ascii}{BREAK}  THEN {short}{BREAK}  ELSE {translated}{BREAK}END"
        translated = replace(translated, text=choice)
    # No < or > is left, so they can mark the spaces, of which all but one in a run then cancel.
    spaced = query.dialect.template("spaced")
    squeezed = f"REPLACE(REPLACE(REPLACE({spaced}, ' ', '<>'), '><', ''), '<>', ' ')"
    characters = query.compute_once(query.store(translated, "characters"))
    return query.compute_once(query.store(query.fill(squeezed, characters), "words"))


def _read_start(query: Query, text: Sql) -> Sql:
    start = query.fill(f"SUBSTR({{0}}, 1, {words.MAX_CHARACTERS})", text)
    return query.store(make_exact(query, start), "start")


def _translate(query: Query, text: Sql, table: dict[str, str]) -> Sql:
    """Line breaks are given by their codes, so that saving the query cannot change them."""
    dialect = query.dialect
    if dialect.has("replace_all"):
        return _replace_classes(query, text, table)
    codes = [dialect.template("character").format(ord(each)) for each in words.WHITE_SPACE]
    old = " || ".join([*codes, dialect.write_text("".join(table)[len(codes) :])])
    new = dialect.write_text("".join(table.values()))
    return replace(text, text=dialect.template("translate").format(text, old, new))


def _replace_classes(query: Query, text: Sql, table: dict[str, str]) -> Sql:
    """A pattern for each replacement. No replacement is replaced in turn, so any order will do."""
    dialect, classes = query.dialect, defaultdict(list)
    for old, new in table.items():
        classes[new].append(old if old.isalnum() else f"\\u{ord(old):04x}")
    written = text.text
    for new, olds in classes.items():
        pattern, replacement = map(dialect.write_text, (f"[{''.join(olds)}]", new))
        written = dialect.template("replace_all").format(written, BREAK + pattern, replacement)
    return replace(text, text=written)


def _sum_weights(query: Query, terms: Sequence[str], weights: Sequence[float], text: Sql) -> Sql:
    write = _write_loop if terms and query.dialect.has("term_weights") else _write_cases
    total = write(query, terms, weights, text)
    value = Sql(f"CASE WHEN {text} IS NOT NULL THEN {total} END", step=total.step)
    return query.store(value, query.subject)


def _write_loop(query: Query, terms: Sequence[str], weights: Sequence[float], text: Sql) -> Sql:
    listed = (
        ",".join(f"{BREAK}  {each}" for each in literals)
        for literals in (
            map(query.dialect.write_text, terms),
            map(query.dialect.write_double, weights),
        )
    )
    return replace(text, text=query.dialect.template("term_weights").format(text, *listed))


def _write_cases(query: Query, terms: Sequence[str], weights: Sequence[float], text: Sql) -> Sql:
    has_term = query.dialect.template("contains")
    cases = [
        f"CASE WHEN {has_term.format(text, query.dialect.write_text(term))} "
        f"THEN {query.number(weight)} ELSE {query.number(0)} END"
        for term, weight in zip(terms, weights, strict=True)
    ]
    sums = [
        replace(
            text, text=f"{BREAK}  + ".join(cases[at : at + TERMS_IN_A_SUM]), binding=Binding.SUM
        )
        for at in range(0, len(cases), TERMS_IN_A_SUM)
    ]
    if len(sums) > 1:
        sums = [query.compute_once(query.store(each, "weights")) for each in sums]
    total = " + ".join(each.text for each in sums) or query.number(0).text
    return Sql(total, Binding.SUM, step=max(each.step for each in (text, *sums)))


def _measure_length(query: Query, text: Sql) -> Sql:
    return query.apply("double", query.apply("length", query.fill("TRIM({0})", text)))


def _read_first_number(query: Query, text: Sql) -> Sql:
    _require_support(query)
    start = _read_start(query, text)
    pattern = query.dialect.write_text(words.NUMERAL)
    numeral = query.dialect.template("numeral").format(start, pattern)
    digits = query.store(replace(start, text=f"REPLACE({numeral}, ',', '')"), "digits")
    usable = f"CASE WHEN LENGTH({{0}}) BETWEEN 1 AND {words.LONGEST_NUMERAL} THEN {{0}} END"
    return query.apply("double", query.fill(usable, query.compute_once(digits)))


def _require_support(query: Query) -> None:
    if not query.dialect.has("numeral"):
        raise FeatsiftError(
            f"{query.dialect.name} lacks the text functions that {query.subject!r} needs. Use "
            "transform or another dialect, or select again without 'text' in generate."
        )


TEXT: dict[Operation, Callable[..., Sql]] = {
    Operation.WORDS: _normalize,
    Operation.TERM_WEIGHTS: _sum_weights,
    Operation.LENGTH: _measure_length,
    Operation.FIRST_NUMBER: _read_first_number,
}
