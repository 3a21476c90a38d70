from hypothesis import example, given
from hypothesis import strategies as st

from featsift.messages.text import width
from featsift.report.labels import shortened_apart


@given(st.lists(st.text("ab /価", max_size=6), unique=True), st.text("ab /価", min_size=30))
@example(["", "/", "a価", "aa/", "a/a"], "a" * 21 + "/aaaaaaa価")
def test_shortened_names_fit_and_stay_apart(middles, padding):
    labels = shortened_apart([padding + middle + padding for middle in middles], 26)
    assert len(set(labels)) == len(middles)
    assert all(width(label) <= 26 for label in labels)


def test_pairs_among_long_names_never_pass_for_columns():
    a, b, c = (f"the customer's lifetime {n} over the trailing twelve months" for n in "ABC")
    assert shortened_apart([a, b, f"{a}+{c}", f"{b}+{c}"], 30) == [
        "…A…",
        "…B…",
        "…A…+…C…",
        "…B…+…C…",
    ]
    assert all("+" in label for label in shortened_apart([f"{a}+{c}", f"{b}+{c}"], 30))
