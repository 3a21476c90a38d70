"""Simulated tables whose true columns are known. Each breaks a textbook test in its own way."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import signal

TRUE_COUNT = 7


class Scene(NamedTuple):
    table: pl.DataFrame  # the target is `y`
    true: set[str]
    settings: dict


def correlate(rng, rows: int, columns: int, correlation: float = 0.6) -> np.ndarray:
    """Normal columns, each correlated with the next."""
    return chain(rng.normal(size=(rows, columns)), correlation, axis=1)


def chain(noise: np.ndarray, correlation: float, axis: int = 0) -> np.ndarray:
    """AR(1) series of unit variance."""
    shocks = np.moveaxis(noise * np.sqrt(1 - correlation**2), axis, 0)
    shocks[0] = np.moveaxis(noise, axis, 0)[0]
    return np.moveaxis(signal.lfilter([1], [1, -correlation], shocks, axis=0), 0, axis)


def make_signal(true: np.ndarray) -> np.ndarray:
    """Two lines, a bend, a wave, a step and a product, with a variance of 1."""
    a, b, c, d, e, f, g = ((true - true.mean(axis=0)) / true.std(axis=0)).T
    parts = [a, -b, np.abs(c - np.median(c)), np.sin(2 * d), e > np.median(e), f * g]
    total = sum((part - part.mean()) / (part.std() or 1) for part in parts)
    return total / total.std()


def plant(rng, x: np.ndarray) -> tuple[np.ndarray, set[str]]:
    true = rng.choice(x.shape[1], TRUE_COUNT, replace=False)
    return make_signal(x[:, true]), {f"x{at}" for at in true}


def frame(x: np.ndarray, **more) -> pl.DataFrame:
    names = [f"x{at}" for at in range(x.shape[1])]
    return pl.DataFrame(x, schema=names, nan_to_null=True).with_columns(**more)


def with_noise(rng, x: np.ndarray, shown: np.ndarray | None = None) -> Scene:
    mean, true = plant(rng, x)
    y = mean + rng.normal(0, 0.6, len(x))
    return Scene(frame(x if shown is None else shown, y=y), true, {})


def ten_effects(rng, rows: int, columns: int, correlation: float, noise: float) -> Scene:
    """Normal columns. Ten make the target: two lines, three curves, a step and two products."""
    x = correlate(rng, rows, columns, correlation)
    true = rng.choice(columns, 10, replace=False)
    v = x[:, true].T
    lines = v[0] + v[1] / 2
    curves = 0.7 * np.square(v[2]) + 1.4 * np.sin(2 * v[3]) + 1.5 * np.abs(v[4])
    products = 1.2 * (v[6] * v[7] + v[8] * np.sign(v[9]))
    y = lines + curves + 2 * (v[5] > 0.5) + products + rng.normal(0, noise, rows)
    return Scene(frame(x, y=y), {f"x{at}" for at in true}, {})


def two_classes(rng) -> Scene:
    scene = ten_effects(rng, 1000, 100, 0.5, 1.0)
    return scene._replace(table=scene.table.with_columns(pl.col("y") > pl.median("y")))


def missing(rng) -> Scene:
    """A neighbour predicts where a true column is missing."""
    x = correlate(rng, 3000, 40, 0.8)
    return with_noise(rng, x, np.where(rng.random(x.shape) < 0.15, np.nan, x))


def factors(rng) -> Scene:
    """Every column is a noisy view of five hidden ones."""
    shared = rng.normal(size=(400, 5)) @ rng.normal(size=(5, 500)) / np.sqrt(5)
    return with_noise(rng, shared + rng.normal(0, 0.7, shared.shape))


def curved_relatives(rng) -> Scene:
    """Null columns are noisy curves and products of the true ones."""
    x = rng.normal(size=(3000, TRUE_COUNT))
    pairs = x * np.roll(x, 1, axis=1)
    relatives = np.c_[np.abs(x), np.sin(2 * x), x > 0, pairs, np.sign(pairs)]
    relatives += rng.normal(0, 0.5, relatives.shape) * relatives.std(axis=0)
    y = make_signal(x) + rng.normal(0, 0.6, len(x))
    return Scene(frame(np.c_[x, relatives], y=y), {f"x{at}" for at in range(TRUE_COUNT)}, {})


def heavy_tails(rng) -> Scene:
    """Log-normal columns, and a log-normal target whose spread grows with its mean."""
    x = correlate(rng, 1000, 60)
    mean, true = plant(rng, x)
    y = np.exp(1.5 * mean + 0.5 * rng.standard_t(3, len(x)))
    return Scene(frame(np.exp(1.5 * x), y=y), true, {})


def rare_class(rng) -> Scene:
    """3% of the rows are positive, beside rare yes-or-no columns."""
    x = correlate(rng, 4000, 30)
    mean, true = plant(rng, x)
    score = mean + rng.normal(0, 0.4, len(x))
    flags = rng.random((len(x), 100)) < rng.uniform(0.001, 0.03, 100)
    return Scene(frame(np.c_[x, flags], y=score > np.quantile(score, 0.97)), true, {})


def five_classes(rng) -> Scene:
    x = correlate(rng, 1500, 50)
    mean, true = plant(rng, x)
    y = np.digitize(mean + rng.normal(0, 0.5, len(x)), [-1, -0.3, 0.3, 1])
    return Scene(frame(x, y=y), true, {})


def categories(rng) -> Scene:
    """Text columns of 3 to 200 levels, and null numbers that follow the true ones' levels."""
    rows, y, columns = 3000, 0, {}
    for at, count in enumerate([3, 10, 40, 200] * 4):
        codes = rng.choice(count, rows, p=rng.dirichlet(np.full(count, 2)))
        effects = rng.normal(size=count)
        columns[f"text{at}"] = pl.Series([f"level {code}" for code in codes])
        columns[f"follower{at}"] = effects[codes] + rng.normal(0, 0.7, rows)
        y = y + effects[codes] * (at < 4)
    x = correlate(rng, rows, 10)
    y = y + x[:, 0] * np.where(columns["text4"] == "level 0", 1.5, -0.5) + rng.normal(0, 1.5, rows)
    return Scene(frame(x, y=y, **columns), {"x0", *(f"text{at}" for at in range(5))}, {})


def groups(rng) -> Scene:
    """120 subjects of unequal size. Half the columns are a subject's traits."""
    subject = np.repeat(np.arange(120), rng.integers(3, 30, 120))
    traits = correlate(rng, 120, 60)[subject]
    x = np.c_[traits[:, :30], 0.6 * traits[:, 30:] + 0.8 * correlate(rng, len(subject), 30)]
    mean, true = plant(rng, x)
    y = mean + rng.normal(0, 0.5, 120)[subject] + rng.normal(0, 0.4, len(x))
    return Scene(frame(x, y=y, subject=subject), true, {"groups": "subject"})


def drift(rng) -> Scene:
    """The columns and the noise persist, from AR(0.5) to random walks."""
    rows = 2000
    shocks = correlate(rng, rows, 60)
    x = np.hstack([chain(shocks[:, at::3], rho) for at, rho in enumerate([0.5, 0.9, 0.999])])
    mean, true = plant(rng, x)
    noise = 0.4 * chain(rng.normal(size=rows), 0.8) + chain(rng.normal(size=rows), 0.999)
    return Scene(frame(x, y=mean + noise, day=np.arange(rows)), true, {"time": "day"})


def panel(rng) -> Scene:
    """80 subjects on 25 days, with shocks of a subject and of a day in everything."""
    subject, day = np.divmod(np.arange(80 * 25), 25)

    def draw(count: int) -> np.ndarray:
        parts = (correlate(rng, size, count) for size in (80, 25, len(day)))
        return sum(part[at] for part, at in zip(parts, (subject, day, ...), strict=True))

    x = draw(50)
    mean, true = plant(rng, x)
    table = frame(x, y=mean + 0.4 * draw(1)[:, 0], subject=subject, day=day)
    return Scene(table, true, {"groups": "subject", "time": "day"})


def near_copies(rng) -> Scene:
    """A third of the columns have a copy, and some are the sum of two others."""
    x = correlate(rng, 1000, 30)
    copies = x[:, :10] + rng.normal(0, 0.05, (len(x), 10))
    return with_noise(rng, np.c_[x, copies, x[:, 10:14] + x[:, 14:18]])


def weights(rng) -> Scene:
    scene = with_noise(rng, correlate(rng, 1500, 50))
    table = scene.table.with_columns(weight=rng.lognormal(0, 1, scene.table.height))
    return Scene(table, scene.true, {"weights": "weight"})


def counts(rng) -> Scene:
    x = correlate(rng, 1000, 50)
    mean, true = plant(rng, x)
    y = rng.poisson(np.exp(mean) * rng.gamma(5, 0.2, len(x)))
    return Scene(frame(x, y=y), true, {"task": "count"})


def survival(rng) -> Scene:
    """Half the times are censored, by columns that say nothing of the event."""
    x = correlate(rng, 1500, 50)
    mean, true = plant(rng, x[:, 5:])
    event = rng.weibull(1.5, len(x)) * np.exp(-mean)
    censoring = rng.exponential(size=len(x)) * np.exp(x[:, 0] + np.abs(x[:, 3]) - 0.5)
    table = frame(x, y=np.minimum(event, censoring), seen=event <= censoring)
    names = {f"x{int(name[1:]) + 5}" for name in true}
    return Scene(table, names, {"task": "survival", "event": "seen"})


def without_signal(make: Callable) -> Callable:
    """The scene with the columns of another draw, so that its target depends on none."""

    def draw(rng) -> Scene:
        scene, other = make(rng), make(rng)
        kept = ["y", *(name for name in scene.settings.values() if name in scene.table.columns)]
        return Scene(other.table.with_columns(scene.table.select(kept)), set(), scene.settings)

    return draw


# These need no setting and have no missing value, so a peer can run on them too.
PLAIN_SCENES: dict[str, Callable] = {
    "curved": partial(ten_effects, rows=500, columns=200, correlation=0.5, noise=1.5),
    "narrow": partial(ten_effects, rows=500, columns=20, correlation=0.5, noise=1.5),
    "wide": partial(ten_effects, rows=300, columns=2000, correlation=0.3, noise=1.0),
    "correlated": partial(ten_effects, rows=2000, columns=100, correlation=0.85, noise=1.5),
    "classes": two_classes,
    "nothing": without_signal(
        partial(ten_effects, rows=500, columns=100, correlation=0.5, noise=1)
    ),
}
SCENES = {
    make.__name__: make
    for make in (
        *(missing, factors, curved_relatives, heavy_tails, rare_class, five_classes, categories),
        *(groups, drift, panel, near_copies, weights, counts, survival),
    )
}
SCENES |= {
    f"{make.__name__}_null": without_signal(make)
    for make in (heavy_tails, rare_class, categories, drift, panel)
}
