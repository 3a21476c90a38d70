"""Axes of numbers, and scores as a reader expects them."""

import math
from collections.abc import Sequence

from matplotlib import ticker
from matplotlib.axis import Axis, XAxis

from featsift.messages.text import find_sign, shortened
from featsift.model_selection.nested import plain_name

_MOST_STEPS = 5
_METRIC_LETTERS = 30
_DIGIT = 0.65  # its width, in units of the font's size


class _RoomyLocator(ticker.MaxNLocator):
    """As many round numbers as fit side by side."""

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        low, high = sorted(self.axis.get_view_interval())
        room = self.axis.axes.bbox.width * 72 / self.axis.axes.figure.dpi
        digit = _DIGIT * float(self.axis.label.get_fontsize())
        for steps in range(_MOST_STEPS, 0, -1):
            self.set_params(nbins=steps)
            ticks = self.tick_values(low, high)
            needed = digit * (1 + max(len(_write_tick(each)) for each in ticks))
            if room * (ticks[1] - ticks[0]) >= needed * (high - low):
                break
        return ticks


def plain_numbers(axis: Axis) -> None:
    """Plain numbers, with no offset or power of ten off in a corner."""
    locator = _RoomyLocator if isinstance(axis, XAxis) else ticker.MaxNLocator
    axis.set_major_locator(locator(_MOST_STEPS, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(lambda value, _: _write_tick(value))


def logarithmic(axis: XAxis, ratio: float) -> None:
    """Plain numbers on a log scale whose largest value is `ratio` times its smallest."""
    axis.axes.set_xscale("log")
    axis.set_major_locator(ticker.LogLocator(subs=(1, 3) if ratio < 300 else (1,)))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(lambda value, _: _write_tick(value))


def name_metric(metric: str) -> str:
    """The metric's plain name, and which way is better once it has its natural sign."""
    better = "lower" if find_sign(metric) < 0 else "higher"
    return f"{shortened(plain_name(metric), _METRIC_LETTERS)} ({better} is better)"


def write_score(score: float) -> str:
    """To four significant digits, or whole."""
    is_large = math.isfinite(score) and 1e3 <= abs(score) < 1e12
    return f"{score:,.0f}" if is_large else f"{score:#.4g}"


def _write_tick(value: float) -> str:
    return f"{value:z,.7g}".replace("-", "−")
