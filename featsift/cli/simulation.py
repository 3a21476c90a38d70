"""The demo's data: the customers of an online shop and their orders, simulated.

It is a buy-till-you-die model. Each customer orders at a pace of their own, and after any order may
leave for good, which no table shows. A long wait for it makes that likelier. Members order more
often and leave less often. No other column has any effect.
"""

from datetime import date

import numpy as np
import polars as pl
from scipy.special import expit

CUSTOMERS = 16_000  # of whom about half are still active at their cutoff
ACTIVE_DAYS = 90  # a customer is active who ordered this shortly before the cutoff
HORIZON_DAYS = 60  # and has churned who orders nothing for this long from the cutoff on
HORIZON = f"{HORIZON_DAYS}d"


def simulate_shop(seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The active customers, each at one cutoff and with whether they then churned; their orders.

    The orders go on past the cutoff, as those in a shop's database would.
    """
    rng = np.random.default_rng(seed)
    customers = _draw_customers(rng)
    orders = _draw_orders(customers, rng)
    day = pl.col("day")
    outcomes = (
        orders.group_by("customer")
        .agg(
            is_active=day.is_between(-ACTIVE_DAYS, -1).any(),
            churned=~day.is_between(0, HORIZON_DAYS - 1).any(),
        )
        .filter("is_active")
    )
    customers = customers.join(outcomes.drop("is_active"), on="customer")
    ordered = (pl.col("cutoff") + pl.duration(days=day)).alias("ordered")
    orders = orders.join(customers, on="customer")
    orders = orders.select("customer", ordered, "amount", "promised_days")
    return customers.sort("cutoff", "customer"), orders.sort("ordered", pl.exclude("ordered"))


def _draw_customers(rng: np.random.Generator) -> pl.DataFrame:
    months = pl.date_range(date(2024, 1, 1), date(2025, 12, 1), "1mo", eager=True)
    return pl.DataFrame(
        {
            "customer": np.arange(1, CUSTOMERS + 1),
            "cutoff": rng.choice(months.to_numpy(), CUSTOMERS),
            "plan": rng.choice(["basic", "member"], CUSTOMERS, p=[0.6, 0.4]),
            "age": rng.integers(18, 80, CUSTOMERS),
            "region": rng.choice(["north", "east", "south", "west"], CUSTOMERS),
            "newsletter": rng.random(CUSTOMERS) < 0.5,
        }
    )


def _draw_orders(customers: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Everyone's first order, then the second of those who stay, and so on until the horizon.

    `day` is counted from the customer's cutoff. `promised_days` is the delivery time quoted at the
    checkout. The actual one would leak, as it is not known when the order is.
    """
    is_member = (customers["plan"] == "member").to_numpy()
    usual_gap = rng.lognormal(np.log(np.where(is_member, 25, 40)), 0.8)
    usual_amount = rng.lognormal(np.log(40), 0.4, CUSTOMERS)
    day = -rng.integers(180, 540, CUSTOMERS)
    staying = np.arange(CUSTOMERS)
    rounds = []
    while count := len(staying):
        promised_days = rng.geometric(0.3, count)
        placed = {
            "customer": customers["customer"].gather(staying),
            "day": day[staying],
            "amount": (usual_amount[staying] * rng.lognormal(0, 0.4, count)).round(2),
            "promised_days": promised_days,
        }
        rounds.append(pl.DataFrame(placed))
        leaves = rng.random(count) < expit(-4.5 + 0.5 * promised_days - 3 * is_member[staying])
        day[staying] += rng.geometric(1 / (1 + usual_gap[staying]))
        staying = staying[~leaves & (day[staying] < HORIZON_DAYS)]
    return pl.concat(rounds)
