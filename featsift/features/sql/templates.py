"""Each piece of SQL, as a format string, and what the dialects write in its place.

A field may say how tightly its value must bind, as `{0:sum}` does: a looser one gets parentheses.
"""

import math
import sys

from featsift.features.expression import LARGEST_EXPONENT

BREAK = "\0"  # a line break that may be indented. No name or text can hold this character
LARGEST = sys.float_info.max
# The logarithms of results that are sure to overflow, or to round to 0, less a margin for rounding.
_OVERFLOW = "709.7827128933"
_UNDERFLOW = "-745.1332191"
_ROOT = repr(2.0**512)  # its square just overflows, and scaling by it is exact
_VANISHING_ROOT = repr(math.nextafter(2.0**-537.5, 0))  # its square just rounds to 0

# sqlglot translates these for each dialect.
TRANSLATED = {
    "double": "CAST({0} AS DOUBLE PRECISION)",
    "indicator": "CAST(CAST({0} AS INTEGER) AS DOUBLE PRECISION)",
    "text": "CAST({0} AS VARCHAR)",
    "long": "CAST({0} AS BIGINT)",
    "ln": "LN(CASE WHEN {0} > 0 THEN {0} END)",
    "sqrt": "SQRT(CASE WHEN {0} >= 0 THEN {0} END)",
    "abs": "ABS({0})",
    "sign": "CAST(SIGN({0}) AS DOUBLE PRECISION)",
    "sin": "SIN({0})",
    "cos": "COS({0})",
    "floor": "FLOOR({0})",
    "ceil": "CEIL({0})",
    "nullif": "NULLIF({0}, {1})",
    "shortest": "CASE WHEN {0} LIKE '%.%' AND NOT LOWER({0}) LIKE '%e%' "
    "THEN RTRIM(RTRIM({0}, '0'), '.') ELSE NULLIF(LOWER({0}), 'nan') END",
    **{part: f"EXTRACT({part.upper()} FROM {{0}})" for part in ("year", "quarter", "month", "day")},
    **{part: f"EXTRACT({part.upper()} FROM {{0}})" for part in ("hour", "minute", "second")},
    "days_to_month_end": "EXTRACT(DAY FROM LAST_DAY({0})) - EXTRACT(DAY FROM {0})",
}
# These are the same wherever a dialect does not replace them.
COMMON = {
    # NaN fails the test too: it sorts above infinity, or compares as false.
    "finite": f"CASE WHEN ABS({{0}}) <= {LARGEST!r} THEN {{0}} END",
    "usable": f"ABS({{1}}) <= {LARGEST!r}",  # of a stored number, and the same as a double
    "sum": "{0:sum} + {1:product}",
    "difference": "{0:sum} - {1:product}",
    "product": "{0:product} * {1:atom}",
    "ratio": "{0:product} / NULLIF({1}, 0)",
    "scaled_down": "{0:product} / {1:atom}",
    "negative": "(-{0:atom})",
    "power": "POWER({0}, {1})",
    "exp": f"EXP(CASE WHEN {{0}} <= {LARGEST_EXPONENT!r}e0 THEN {{0}} END)",
    "log10": "LOG10(CASE WHEN {0} > 0 THEN {0} END)",
    "rounded": "SIGN({0}) * (FLOOR(ABS({0})) "
    "+ CASE WHEN ABS({0}) - FLOOR(ABS({0})) >= 0.5 THEN 1 ELSE 0 END)",
    "least": "CASE WHEN {0} IS NULL OR {1} < {0} THEN {1} ELSE {0} END",
    "greatest": "CASE WHEN {0} IS NULL OR {1} > {0} THEN {1} ELSE {0} END",
    "holds": "{0}",  # a condition as a value that can be cast
    "number_literal": "{0}",
    "listed_number": "{0}",  # in a table of literals
    "integer": "CAST({0} AS INTEGER)",
    "any_double": "TRY_CAST({0} AS DOUBLE)",  # of a column that need not hold numbers
    "unpadded": "LTRIM({0}, '0')",
    "spaced": "' ' || {0} || ' '",
    "shifted": "{0:sum} + {1:atom} * INTERVAL '1' SECOND",
    "exact": '{0} COLLATE "binary"',  # text, to be compared character by character
    "table": "{name} ({columns}) AS (\n  VALUES\n{rows}\n)",
    "row": "({0})",
    "time": "{0}",
    "character": "CHR({0})",
    "length": "LENGTH({0})",
    "contains": "INSTR({0}, {1}) > 0",
}
# `translate` replaces each character of {1} by that of {2}, and deletes any that {2} lacks.
# `replace_all`, of a pattern, can stand in for it. `numeral` is the first match of a pattern.
# A dialect without `numeral` has no features from text.
_TRANSLATE = {"translate": "TRANSLATE({0}, {1}, {2})"}
_PLAIN = "'abcdefghijklmnopqrstuvwxyz 0123456789'"
_DIGITS = "'0123456789'"
_FIRST_DIGIT = f"MIN({', '.join(f'INSTR({{0}} || {digit}, {digit})' for digit in range(10))})"

_EXP = (
    f"CASE WHEN {{0}} < {_UNDERFLOW} THEN 0 "
    f"WHEN {{0}} <= {LARGEST_EXPONENT!r}e0 THEN EXP({{0}}) END"
)
_NATIVE_EXTREMES = {"least": "LEAST({0}, {1})", "greatest": "GREATEST({0}, {1})"}
# For engines that would read the word as 0. {1} is the column as a number.
_TRUTH = {"truth": "CASE LOWER(TRIM({0})) WHEN 'true' THEN 1e0 WHEN 'false' THEN 0e0 ELSE {1} END"}
_DERIVED_TABLE = "{name} AS (\n  SELECT * FROM (VALUES\n{rows}\n  ) AS v ({columns})\n)"


def _guard(ln: str) -> dict[str, str]:
    """For engines that raise an error on overflow, and perhaps on underflow."""
    left = f"{ln}(ABS({{0}}))"
    right = f"{ln}(ABS({{1}}))"
    growth = "{1:product} * SIGN(ABS({0}) - 1)"

    def case(*branches: str) -> str:
        whens = "".join(f"{BREAK}  WHEN {branch}" for branch in branches)
        return f"CASE /* NULL on overflow, and never an error */{whens}{BREAK}END"

    def add(symbol: str) -> str:
        result = f"{{0:sum}} {symbol} {{1:product}}"
        halves = f"ABS({{0:atom}} / 2 {symbol} {{1:atom}} / 2)"
        return case(
            f"ABS({{0}}) < 1 OR ABS({{1}}) < 1 THEN {result}",
            f"{halves} <= {LARGEST / 2!r} THEN {result}",
        )

    return {
        "guarded_sum": add("+"),
        "guarded_difference": add("-"),
        "guarded_product": case(
            "{0} = 0 OR {1} = 0 THEN {0:product} * {1:atom}",
            f"{left} + {right} < {_UNDERFLOW} THEN 0",
            "ABS({0}) <= 1 OR ABS({1}) <= 1 THEN {0:product} * {1:atom}",
            f"ABS({{0}}) / {_ROOT} * (ABS({{1}}) / {_ROOT}) < 1 THEN {{0:product}} * {{1:atom}}",
        ),
        "guarded_square": case(
            f"ABS({{0}}) <= {_VANISHING_ROOT} THEN 0",
            f"ABS({{0}}) < {_ROOT} THEN {{0:product}} * {{0:atom}}",
        ),
        "guarded_ratio": case(
            "{0} = 0 OR {1} = 0 THEN {0:product} / NULLIF({1}, 0)",
            f"{left} - {right} < {_UNDERFLOW} THEN 0",
            "ABS({0}) < 1e-16 OR ABS({1}) >= 1 THEN {0:product} / {1:atom}",
            f"ABS({{0}}) / {_ROOT} < ABS({{1}}) * {_ROOT} THEN {{0:product}} / {{1:atom}}",
        ),
        "exp": _EXP,
        "power": case(
            "{0} = 0 THEN CASE WHEN {1} > 0 THEN 0 WHEN {1} = 0 THEN 1 END",
            "{0} < 0 AND {1} <> FLOOR({1}) THEN NULL",
            "ABS({0}) = 1 OR {1} = 1 THEN POWER({0}, {1})",
            f"{growth} < {_UNDERFLOW} / ABS({left}) THEN 0",
            f"{growth} < {_OVERFLOW} / ABS({left}) THEN POWER({{0}}, {{1}})",
        ),
    }


# In every dialect, `is_number` says whether a column is stored as numbers.
SQLITE = _TRUTH | {
    "any_double": "CAST({0} AS REAL)",
    # It would read the text 'NA' as 0.
    "usable": COMMON["usable"] + " AND (TYPEOF({0}) <> 'text' OR {0} = {1})",
    # Without the ||, the text would keep an affinity that stops SQLite from indexing a join.
    "exact": "({0} || '') COLLATE \"binary\"",
    # SQLite misjudges the size of one long list, and then scans it for each row.
    "long_table": "{name} ({columns}) AS (\n  SELECT * FROM (VALUES\n{rows}\n  ) AS v\n)",
    "between_parts": "\n  ) AS v UNION ALL SELECT * FROM (VALUES\n",
    # Text that spells a long integer differs from its double.
    "usable_integer": COMMON["usable"]
    + " AND (TYPEOF({0}) <> 'text' OR {0} = {1} OR ABS({1}) > 9e15)",
    # Some releases of SQLite give 2.9999999999999996 for 1000.
    "log10": "CASE WHEN {0} <= 0 THEN NULL WHEN {0} = POWER(10, ROUND(LOG10({0}))) "
    "THEN ROUND(LOG10({0})) ELSE LOG10({0}) END",
    "is_number": "TYPEOF({0}) IN ('integer', 'real')",
    "character": "CHAR({0})",
    # It has neither TRANSLATE nor patterns. Each step replaces one of the text's other characters.
    "translate": BREAK.join(
        [
            "(WITH RECURSIVE s (done, rest) AS (",
            f"  SELECT LOWER({{0}}), LTRIM(LOWER({{0}}), {_PLAIN})",
            "  UNION ALL SELECT",
            "    REPLACE(done, SUBSTR(rest, 1, 1), SUBSTR(SUBSTR(rest, 1, 1) || {2},",
            "    1 + INSTR({1}, SUBSTR(rest, 1, 1)), 1)),",
            f"    LTRIM(REPLACE(rest, SUBSTR(rest, 1, 1), ''), {_PLAIN})",
            "  FROM s WHERE rest <> ''",
            ") SELECT done FROM s WHERE rest = '')",
        ]
    ),
    # `rest` is what follows the numeral so far, and `part` counts its parts: 2 is after a fraction.
    "numeral": BREAK.join(
        [
            "(WITH RECURSIVE s (whole, rest, part) AS (",
            f"  SELECT whole, LTRIM(whole, {_DIGITS}), 1",
            f"  FROM (SELECT SUBSTR({{0}}, {_FIRST_DIGIT}) AS whole)",
            "  UNION ALL SELECT whole, SUBSTR(rest, 5), 1",
            "  FROM s WHERE part = 1 AND rest GLOB ',[0-9][0-9][0-9]*'",
            f"  UNION ALL SELECT whole, LTRIM(SUBSTR(rest, 2), {_DIGITS}), 2",
            "  FROM s WHERE part = 1 AND rest GLOB '.[0-9]*'",
            ") SELECT SUBSTR(whole, 1, LENGTH(whole) - MIN(LENGTH(rest))) FROM s)",
        ]
    ),
    "days": "JULIANDAY({0}) - JULIANDAY('1970-01-01')",
    "date": "DATE({0:product} * 86400, 'unixepoch')",
}
# `naive` and `time` read a column by its clock, and `utc` reads one that `has_zone`. `local` turns
# a clock in UTC into that of a zone, and `from_local` turns it back.
DUCKDB = (_NATIVE_EXTREMES | _TRANSLATE) | {
    "is_ascii": "STRLEN({0}) = LENGTH({0})",
    "numeral": "REGEXP_EXTRACT({0}, {1})",
    "rounded": "ROUND({0})",
    "is_number": "(TYPEOF({0}) SIMILAR TO '.*INT|U?INTEGER|DOUBLE|FLOAT|DECIMAL.*')",
    "naive": "MAKE_TIMESTAMP(EPOCH_US({0}))",  # a cast would round nanoseconds up
    "has_zone": "(TYPEOF({0}) SIMILAR TO '.*(ZONE|TZ).*')",
    "utc": "MAKE_TIMESTAMP(EPOCH_US({0}))",
    "local": "TIMEZONE({1}, MAKE_TIMESTAMPTZ(EPOCH_US({0})))",
    "from_local": "MAKE_TIMESTAMP(EPOCH_US(TIMEZONE({1}, {0})))",
    "day_of_year": "EXTRACT(DOY FROM {0})",
    "weekday": "EXTRACT(ISODOW FROM {0})",
    "milliseconds": "EPOCH_MS(DATE_TRUNC('millisecond', {0}))",
    "time_milliseconds": "EPOCH_US({0}) // 1000",
}
POSTGRES = (_guard("LN") | _NATIVE_EXTREMES | _TRANSLATE) | {
    "is_ascii": "OCTET_LENGTH({0}) = LENGTH({0})",
    "contains": "STRPOS({0}, {1}) > 0",
    "numeral": "SUBSTRING({0} FROM {1})",
    "number_literal": "{0}::float8",
    "any_double": "CASE WHEN PG_TYPEOF({0}) = 'real'::regtype "
    "THEN {0}::text::real::float8 ELSE {0}::text::float8 END",
    "log10": "LOG(CASE WHEN {0} > 0 THEN {0} END)",
    "exact": '{0} COLLATE "C"',
    "is_number": "PG_TYPEOF({0})::text IN "
    "('smallint', 'integer', 'bigint', 'numeric', 'real', 'double precision')",
    "naive": "CASE WHEN ISFINITE({0}) THEN CAST({0} AS TIMESTAMP) END",
    "has_zone": "PG_TYPEOF({0}) = 'timestamptz'::regtype",
    "utc": "CASE WHEN ISFINITE({0}) THEN TIMEZONE('UTC', CAST({0} AS TIMESTAMPTZ)) END",
    "local": "TIMEZONE({1}, TIMEZONE('UTC', {0}))",
    "from_local": "TIMEZONE('UTC', TIMEZONE({1}, {0}))",
    "day_of_year": "EXTRACT(DOY FROM {0})",
    "weekday": "EXTRACT(ISODOW FROM {0})",
    "second": "FLOOR(EXTRACT(SECOND FROM {0}))",
    "milliseconds": "FLOOR(EXTRACT(EPOCH FROM {0}) * 1000)",
    "time_milliseconds": "FLOOR(EXTRACT(EPOCH FROM {0}) * 1000)",
}
BIGQUERY = (_guard("LN") | _TRANSLATE) | {
    "numeral": "REGEXP_EXTRACT({0}, {1})",
    "guarded_sum": "SAFE_ADD({0}, {1})",
    "guarded_difference": "SAFE_SUBTRACT({0}, {1})",
    "guarded_product": "SAFE_MULTIPLY({0}, {1})",
    "guarded_ratio": "SAFE_DIVIDE({0}, {1})",
    "rounded": "ROUND({0})",
    "exact": "COLLATE({0}, '')",
    "is_number": "TYPEOF({0}) IN ('INT64', 'FLOAT64', 'NUMERIC', 'BIGNUMERIC')",
    "table": "{name} AS (\n  SELECT * FROM UNNEST([\n{rows}\n  ])\n)",
    "first_row": "STRUCT({0})",  # it names the columns
    "naive": "CAST({0} AS DATETIME)",
    "any_double": "SAFE_CAST(CAST({0} AS STRING) AS FLOAT64)",
    "has_zone": "TYPEOF({0}) = 'TIMESTAMP'",
    "utc": "CAST({0} AS DATETIME)",
    "local": "DATETIME(TIMESTAMP({0}), {1})",
    "from_local": "DATETIME(TIMESTAMP({0}, {1}))",
    "shifted": "DATETIME_ADD({0}, INTERVAL {1} SECOND)",
    "day_of_year": "EXTRACT(DAYOFYEAR FROM {0})",
    "weekday": "MOD(EXTRACT(DAYOFWEEK FROM {0}) + 5, 7) + 1",
    "milliseconds": "UNIX_MILLIS(TIMESTAMP({0}))",
    "time_milliseconds": "TIME_DIFF({0}, TIME '00:00:00', MILLISECOND)",
}
SNOWFLAKE = _TRANSLATE | {
    "contains": "CONTAINS({0}, {1})",
    "numeral": "REGEXP_SUBSTR({0}, REPLACE({1}, '?:', ''))",  # its groups all capture
    "number_literal": "{0}::FLOAT",
    "listed_number": "{0}::FLOAT",  # it would find one decimal type for the whole column
    "any_double": "AS_DOUBLE(TO_VARIANT({0}))",
    "power": _guard("LN")["power"],
    "log10": "LOG(10, CASE WHEN {0} > 0 THEN {0} END)",
    "exact": "COLLATE({0}, 'utf8')",
    "is_number": "TYPEOF(TO_VARIANT({0})) IN ('INTEGER', 'DECIMAL', 'DOUBLE')",
    "table": _DERIVED_TABLE,
    "naive": "CAST({0} AS TIMESTAMP_NTZ)",
    "has_zone": "TYPEOF(TO_VARIANT({0})) IN ('TIMESTAMP_TZ', 'TIMESTAMP_LTZ')",
    "utc": "CAST(CONVERT_TIMEZONE('UTC', {0}) AS TIMESTAMP_NTZ)",
    "local": "CONVERT_TIMEZONE('UTC', {1}, {0})",
    "from_local": "CONVERT_TIMEZONE({1}, 'UTC', {0})",
    "shifted": "DATEADD(SECOND, {1}, {0})",
    "day_of_year": "DAYOFYEAR({0})",
    "weekday": "DAYOFWEEKISO({0})",
    "milliseconds": "DATE_PART(EPOCH_MILLISECOND, {0})",
    "time_milliseconds": "DATEDIFF(MILLISECOND, CAST('00:00:00' AS TIME), {0})",
}
_WHOLE = f"{math.ldexp(1, 52):.0f}"  # no larger double has a fraction
_DAY_MILLISECONDS = (
    "(HOUR({0}) * 3600 + MINUTE({0}) * 60) * 1000 + FLOOR(EXTRACT(SECOND FROM {0}) * 1000)"
)
# Its TIMESTAMP is an instant, which most functions read in the session's zone.
SPARK = (_NATIVE_EXTREMES | _TRANSLATE) | {
    "numeral": "REGEXP_EXTRACT({0}, {1}, 0)",
    # It runs out of memory when it compiles a CASE for each of thousands of terms.
    "term_weights": "AGGREGATE(ARRAYS_ZIP(ARRAY({1}), ARRAY({2})), 0e0, (total, term) ->"
    f"{BREAK}  total + IF(CONTAINS({{0}}, term.`0`), term.`1`, 0e0))",
    # Its FLOOR and CEIL give 64-bit integers.
    "floor": f"CASE WHEN ABS({{0}}) < {_WHOLE} THEN CAST(FLOOR({{0}}) AS DOUBLE) ELSE {{0}} END",
    "ceil": f"CASE WHEN ABS({{0}}) < {_WHOLE} THEN CAST(CEIL({{0}}) AS DOUBLE) ELSE {{0}} END",
    "rounded": "ROUND({0})",
    "exact": "{0}",
    "is_number": "(TYPEOF({0}) RLIKE '^([a-z]*int|double|float|decimal.*)$')",
    "table": _DERIVED_TABLE,
    "unpadded": "TRIM(LEADING '0' FROM {0})",  # its LTRIM takes the characters first
    "naive": "CAST({0} AS TIMESTAMP_NTZ)",
    "time": "CAST(CONCAT('1970-01-01 ', CAST({0} AS STRING)) AS TIMESTAMP_NTZ)",
    "has_zone": "(TYPEOF({0}) = 'timestamp' "
    "OR TYPEOF({0}) = 'string' AND CAST({0} AS STRING) RLIKE ':.*[Z+-]')",
    "utc": "CAST('1970-01-01' AS TIMESTAMP_NTZ) "
    "+ UNIX_MICROS(CAST({0} AS TIMESTAMP)) * INTERVAL '0.000001' SECOND",
    "local": "CONVERT_TIMEZONE('UTC', {1}, {0})",
    "from_local": "CONVERT_TIMEZONE({1}, 'UTC', {0})",
    "day_of_year": "DAYOFYEAR({0})",
    "weekday": "EXTRACT(DAYOFWEEK_ISO FROM {0})",
    "second": "SECOND({0})",
    "milliseconds": "CAST(UNIX_DATE(CAST({0} AS DATE)) AS BIGINT) * 86400000"
    f"{BREAK}  + {_DAY_MILLISECONDS}",
    "time_milliseconds": _DAY_MILLISECONDS,
}
_ALWAYS_FINITE = {"usable": ""}
# It has no `local`: CONVERT_TZ is wrong before 1970 and after 2037, and null without its tables.
MYSQL = (_guard("LN") | _ALWAYS_FINITE | _TRUTH) | {
    "replace_all": "REGEXP_REPLACE({0}, {1}, {2})",
    "is_ascii": "LENGTH({0}) = CHAR_LENGTH({0})",
    "length": "CHAR_LENGTH({0})",
    "numeral": "REGEXP_SUBSTR({0}, {1})",
    "spaced": "CONCAT(' ', {0}, ' ')",
    "unpadded": "TRIM(LEADING '0' FROM {0})",
    "any_double": "CAST({0} AS DOUBLE)",
    "exact": "CONVERT({0} USING utf8mb4) COLLATE utf8mb4_0900_bin",  # utf8mb4_bin pads spaces
    "is_number": "CHARSET({0}) = 'binary'",
    "table": _DERIVED_TABLE,
    "row": "ROW({0})",
    "naive": "CAST({0} AS DATETIME(6))",
    "integer": "CAST({0} AS SIGNED)",
    "utc": "CAST({0} AS DATETIME(6))",
    "shifted": "TIMESTAMPADD(SECOND, {1}, {0})",
    "day_of_year": "DAYOFYEAR({0})",
    "weekday": "WEEKDAY({0}) + 1",
    "milliseconds": "FLOOR(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0}) / 1000)",
    "time_milliseconds": "(HOUR({0}) * 3600 + MINUTE({0}) * 60 + SECOND({0})) * 1000 "
    "+ FLOOR(MICROSECOND({0}) / 1000)",
}
# It knows zones by Windows' names only, so it has no `local`, and gets a table of offsets.
TSQL = (_guard("LOG") | _ALWAYS_FINITE | _NATIVE_EXTREMES) | {
    "holds": "CASE WHEN {0} THEN 1 WHEN NOT ({0}) THEN 0 END",
    "text": "CAST({0} AS NVARCHAR(4000))",
    "exact": "{0} COLLATE Latin1_General_100_BIN2",
    "compared": "{0} + N'|'",  # = ignores trailing spaces
    # SQL_VARIANT_PROPERTY would refuse a VARCHAR(MAX). This sum is the value only for a number.
    "is_number": "CAST({0} + '0' AS NVARCHAR(4000)) = CAST({0} AS NVARCHAR(4000))",
    "table": _DERIVED_TABLE,
    "any_double": "TRY_CAST({0} AS FLOAT)",
    "naive": "CAST({0} AS DATETIME2)",
    "has_zone": "SQL_VARIANT_PROPERTY({0}, 'BaseType') = 'datetimeoffset'",
    "utc": "CAST(SWITCHOFFSET(CAST({0} AS DATETIMEOFFSET), 0) AS DATETIME2)",
    "shifted": "DATEADD(SECOND, {1}, {0})",
    "day_of_year": "DATEPART(DAYOFYEAR, {0})",
    "weekday": "(DATEPART(WEEKDAY, {0}) + @@DATEFIRST + 5) % 7 + 1",
    "milliseconds": "DATEDIFF_BIG(MILLISECOND, CAST('1970-01-01' AS DATETIME2), {0})",
    "time_milliseconds": "DATEDIFF(MILLISECOND, CAST('00:00:00' AS TIME), {0})",
}
