from hypothesis import example, given
from hypothesis import strategies as st

from featsift.messages.text import width
from featsift.report.labels import shortened_apart, wrapped
from featsift.report.plot.canvas import fit_names


@given(st.lists(st.text("ab /価", max_size=6), unique=True), st.text("ab /価", min_size=30))
@example(["", "/", "a価", "aa/", "a/a"], "a" * 21 + "/aaaaaaa価")
def test_shortened_names_fit_and_stay_apart(middles, padding):
    labels = shortened_apart([padding + middle + padding for middle in middles], 26)
    assert len(set(labels)) == len(middles)
    assert all(width(label) <= 39 for label in labels)


def test_names_that_differ_in_the_middle_keep_their_start_and_the_words_around_the_difference():
    a, b, c = (
        f"customer lifetime value over the trailing {days} days excluding refunds and chargebacks"
        for days in (30, 60, 90)
    )
    assert shortened_apart([a, f"{a}/{b}"], 54, [a, b, c]) == [
        "customer lifetime…trailing 30 days…and chargebacks",
        "customer lifetime…30…/customer lifetime…trailing 60…",
    ]


def test_a_feature_from_other_rows_keeps_its_summary_its_filter_and_its_window():
    text = "product description as entered by the seller on the form"
    names = [
        "sum(orders.amount_including_tax where channel = web, last 180d)",
        "(mean(units_sold_net_of_returns, last 3 times) - lag(units_sold_net_of_returns, 8))",
        f"has({text}, with water)",
    ]
    assert shortened_apart(names, 54, [text]) == [
        "sum(orders.amount… where channel = web, last 180d)",
        "(mean(units…, last 3 times) - lag(units…, 8))",
        "has(product description as entered by…, with water)",
    ]


def test_each_column_in_a_formula_keeps_its_first_words():
    a, b = "Cement (kg/m^3 of the dry mixture)", "Water-reducer (kg/m^3 of the dry mixture)"
    assert shortened_apart([f"table({a}, {b}/age)"], 44, [a, b, "age"]) == [
        "table(Cement…, Water-reducer…/age)"
    ]


def test_a_label_is_wrapped_at_an_operator_or_else_between_words():
    assert wrapped("net income/total assets", 15) == "net income\n/total assets"
    assert wrapped("fly ash (kg in a mix)", 15) == "fly ash\n(kg in a mix)"
    assert wrapped("a" * 20, 15) == f"{'a' * 10}\n{'a' * 10}"
    assert wrapped("net income/total assets/staff count", 15).count("\n") == 2
    assert wrapped("short", 15) == "short"


def test_a_drawing_cannot_collapse_the_spaces_in_a_name():
    assert [label.split(" ") for label in fit_names(["a b", "a  b"])] == [
        ["a", "b"],
        ["a\N{NO-BREAK SPACE}", "b"],
    ]
