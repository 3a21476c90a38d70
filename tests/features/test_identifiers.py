import pytest

from featsift.features.identifiers import MANY_LEVELS, may_identify, may_number_people

PLAIN = ["north", "south", "east"]


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("town", [f"town {n}" for n in range(MANY_LEVELS + 1)]),
        *((name, PLAIN) for name in ("id", "storeID", "Customer No", "patient", "uuid")),
        *((name, PLAIN) for name in ("E-mail", "lastName", "address_line1", "PHONE")),
        *((name, PLAIN) for name in ("owner", "Doctor", "sales_rep", "created_by", "driver_name")),
        ("name", PLAIN),
        ("x", ["Zelda Smithson", "Lee, J.", "Émile van der Berg", "Ann O'Neil", "nobody"]),
        ("customer_id", [3, 4, 5]),
        ("x", ["none", "ann@example.com"]),
        ("x", ["+44 20 7946 0958"]),
        ("x", ["10.0.0.1"]),
        ("x", ["f47ac10b-58cc-4372-a567-0e02b2c3d479"]),
    ],
)
def test_many_levels_or_a_telling_name_or_value_may_identify(name, levels):
    assert may_identify(name, levels)


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("town", [f"town {n}" for n in range(MANY_LEVELS)]),
        *((name, PLAIN) for name in ("region", "paid", "customer_type", "email_provider", "価格")),
        *((name, PLAIN) for name in ("day_name", "product_name", "mobile_os", "owner_type")),
        ("city", ["New York", "Los Angeles", "San Diego"]),
        ("cut", ["Fair", "Good", "Very Good"]),
        ("has_phone", ["Yes", "No"]),
        ("PhoneService", ["basic", "premium"]),
        ("month", ["2024-01-31", "2024-02-29"]),
        ("grade", [1, 2, None]),
    ],
)
def test_an_ordinary_category_does_not(name, levels):
    assert not may_identify(name, levels)


def test_a_number_is_an_identifier_by_the_last_noun_of_its_name():
    assert all(map(may_number_people, ["customer_id", "phone", "Passport Number", "account_no"]))
    assert not any(map(may_number_people, ["phone_calls", "email_count", "number", "価格", "acid"]))
