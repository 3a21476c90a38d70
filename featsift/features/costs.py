"""What the raw columns behind some features cost."""

from collections.abc import Iterable, Mapping

DEFAULT_PRICE = 1.0
_DECIMALS = 9  # so that 0.1 + 0.2 fits a budget of 0.3


def sum_prices(columns: Iterable[str], costs: Mapping[str, float]) -> float:
    """Each column is paid for once, however often it is named."""
    prices = (costs.get(name, DEFAULT_PRICE) for name in dict.fromkeys(columns))
    return round(sum(prices, 0.0), _DECIMALS)
