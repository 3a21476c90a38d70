"""Each line of a text file becomes a row or part of one, is reported as skipped, or is an error."""

import re

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsift import FeatsiftError
from featsift.reading import Expected, ReadOptions, delimited, load

# As written and as meant. `|` stands for the separator.
SOUND = {
    "plain": "plain",
    '"a|b"': "a|b",
    '"say ""hi"""': 'say "hi"',
    '"two\nlines"': "two\nlines",
    '"a\n\nb|c"': "a\n\nb|c",
    '27" wide': '27" wide',
    r'"say \"hi\"| then \\ go"': r'say "hi"| then \ go',
    r'"C:\dir\"': "C:\\dir\\",
    "": None,
}
STRAY = ['"left open', 'a screen of 27"', '"', '"a \\"b\\" c"', '"a \\" b"', '"a" b', '"""']
NOTES = ["Figures are provisional", "Source: a survey| of 2024", "Whole years||", "id|note|score"]


def row(note):
    return f"{{id}}|{note}|{{score}}"


sound_rows = st.sampled_from(list(SOUND)).map(row)
empty_lines = st.sampled_from(["", " ", "||"])
faults = st.one_of(
    st.sampled_from(STRAY).map(row),
    st.sampled_from(NOTES),
    st.sampled_from(["{id}", "{id}|short", "{id}|long|{score}|1", '"{id}|x|{score}', '{id}|x|"1']),
)
forms = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t"),
        "newline": st.sampled_from(["\n", "\r\n"]),
        "titles": st.sampled_from([[], ["Orders"], ["Orders", ""]]),
        "part": st.sampled_from([1, 10**6]),
    }
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("lines") / "table.txt"


def write(path, records, form):
    """Returns the lines of each record below the header. A row's id is its first line."""
    lines, spans = [*form["titles"], "id|note|score"], []
    for record in [row("first"), row("second"), *records, row("last")]:
        own = record.format(id=len(lines) + 1, score=len(lines) % 7).split("\n")
        spans.append((record, range(len(lines) + 1, len(lines) + len(own) + 1)))
        lines += own
    text = form["newline"].join(lines).replace("|", form["separator"])
    path.write_bytes(text.encode())
    return spans


def read(path, form, **options):
    """With small parts, so that quoted cells lie across their ends."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "PART_CHARACTERS", form["part"])
        patch.setattr(delimited, "PART_CHARACTERS_PER_COLUMN", 10)
        return load(path, ReadOptions(**options), Expected(text=["id", "note"]))


def list_lines(notes, start):
    """The lines that the notes name after these words."""
    texts = re.findall(rf"{start} lines? ([-\d, ]+) of", " ".join(notes))
    ends = (each.partition("-") for text in texts for each in text.split(", "))
    return [line for first, _, last in ends for line in range(int(first), int(last or first) + 1)]


def assert_accounted_for(table, spans, form):
    """The rows' lines and the skipped ones are all but the header, and none is there twice."""
    by_first_line = {str(lines[0]): lines for _, lines in spans}
    ids = table.frame["id"].str.strip_chars('"')
    in_rows = [line for id in ids if id in by_first_line for line in by_first_line[id]]
    notes = [lines[0] for record, lines in spans if record.split("|")[0] in set(ids)]
    found = [*in_rows, *list_lines(table.notes, "Skipped"), len(form["titles"]) + 1]
    joined = set(list_lines(table.notes, "Quotes join")) - set(found)
    assert sorted([*found, *joined, *(set(notes) - set(found) - joined)]) == list(
        range(1, spans[-1][1].stop)
    )


@settings(max_examples=60)
@given(st.lists(st.one_of(sound_rows, sound_rows, empty_lines), max_size=15), forms)
def test_a_sound_file_gives_every_row_as_it_was_meant(path, records, form):
    spans = write(path, records, form)
    table = read(path, form)
    meant = {row(written): value for written, value in SOUND.items()}
    notes = [meant[each] for each in records if each in meant]
    expected = [each and each.replace("|", form["separator"]) for each in notes]
    assert table.frame["note"].to_list() == ["first", "second", *expected, "last"]
    assert_accounted_for(table, spans, form)


@settings(max_examples=200)
@given(st.lists(st.one_of(sound_rows, sound_rows, empty_lines, faults), max_size=15), forms)
def test_no_line_of_a_faulty_file_is_lost_in_silence(path, records, form):
    spans = write(path, records, form)
    try:
        table = read(path, form)
    except FeatsiftError as error:
        assert set(records) - set(map(row, SOUND)), error
        assert int(re.search(r"lines? (\d+)", str(error))[1]) < spans[-1][1].stop, error
        assert re.search(r"--(data-rows|no-quotes|header)", str(error)), error
    else:
        assert_accounted_for(table, spans, form)


@settings(max_examples=40)
@given(st.lists(st.sampled_from([*STRAY, "plain"]), max_size=15), forms)
def test_without_quotes_each_line_is_a_row_as_written(path, notes, form):
    write(path, list(map(row, notes)), form)
    assert read(path, form, quotes=False).frame["note"].to_list()[2:-1] == notes


def test_two_stray_quotes_are_refused_unless_the_user_says_what_they_mean(path):
    form = {"separator": "\t", "newline": "\n", "titles": [], "part": 10**6}
    write(path, [row('"left open'), *[row("plain")] * 30, row('a screen of 27"')], form)
    with pytest.raises(FeatsiftError, match=r"quotes join lines 4-35 .* --no-quotes .* --quotes"):
        read(path, form)
    assert [read(path, form, quotes=each).frame.height for each in (False, True)] == [35, 4]


def test_text_with_line_breaks_is_not_refused_for_a_line_that_could_be_a_row(path):
    texts = ["Good,\\nbut late", *["Fine\\nso far"] * 4]
    rows = "".join(f'"{text}",{("up", "down")[n % 2]}\n' for n, text in enumerate(texts))
    path.write_text("text,label\n" + rows.replace("\\n", "\n"))
    table = load(path)
    assert table.frame.height == 5
    assert list_lines(table.notes, "Quotes join") == [2, 3]


@pytest.mark.parametrize(
    "row",
    [("Hi Ann,\n\nSee you.\nThanks,\nBob", "0"), ("Ann", "12 Main St\nSpringfield, IL"), ("a\nb",)],
)
def test_what_a_csv_writer_makes_of_letters_and_addresses_is_read(path, row):
    written = pl.DataFrame([row] * 20, ["a", "b"][: len(row)], orient="row")
    written.write_csv(path)
    assert load(path, expected=Expected(text=["b"])).frame.equals(written)
