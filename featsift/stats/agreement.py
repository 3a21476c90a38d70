"""How far selections made on different rows agree."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np


def nogueira(chosen: Sequence[Collection[str]], total: int) -> float | None:
    """Nogueira, Sechidis and Brown's index: 1 for identical sets, about 0 for random ones.

    Each set is drawn from the same `total` columns. Fewer than two, or only empty ones, have none.
    """
    counts = Counter(name for names in chosen for name in names)
    if len(chosen) < 2 or not counts:
        return None
    shares = np.array(list(counts.values())) / len(chosen)
    variance = (shares * (1 - shares)).sum() * len(chosen) / (len(chosen) - 1)
    by_chance = shares.sum() * (1 - shares.sum() / total)
    return float(1 - variance / by_chance) if variance else 1.0
