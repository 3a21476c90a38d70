from hypothesis import example, given
from hypothesis import strategies as st

from featsift.messages.text import width
from featsift.report.labels import shortened_apart, wrapped


@given(st.lists(st.text("ab /価", max_size=6), unique=True), st.text("ab /価", min_size=30))
@example(["", "/", "a価", "aa/", "a/a"], "a" * 21 + "/aaaaaaa価")
def test_shortened_names_fit_and_stay_apart(middles, padding):
    labels = shortened_apart([padding + middle + padding for middle in middles], 26)
    assert len(set(labels)) == len(middles)
    assert all(width(label) <= 26 for label in labels)


def test_pairs_among_long_names_never_pass_for_columns():
    a, b, c = (f"the customer's lifetime {n} over the trailing twelve months" for n in "ABC")
    labels = shortened_apart([a, b, f"{a}+{c}", f"{b}+{c}"], 30)
    assert labels == ["…A…", "…B…", "…A…+…C…", "…B…+…C…"]


def test_each_column_in_a_formula_keeps_its_first_words():
    a, b = "Cement (kg/m^3 of the dry mixture)", "Water-reducer (kg/m^3 of the dry mixture)"
    assert shortened_apart([f"table({a}, {b}/age)"], 44, [a, b, "age"]) == [
        "table(Cement…, Water-reducer…/age)"
    ]


def test_a_label_is_wrapped_at_an_operator_or_else_between_words():
    assert wrapped("net income/total assets", 15) == "net income\n/total assets"
    assert wrapped("fly ash (kg in a mix)", 15) == "fly ash\n(kg in a mix)"
    assert wrapped("a" * 20, 15) == f"{'a' * 10}\n{'a' * 10}"
    assert wrapped("short", 15) == "short"
