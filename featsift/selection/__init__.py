"""A finished selection: applied, saved and loaded without Hamilton, Pandera or a booster."""

from featsift.selection.result import Selection, load

__all__ = ["Selection", "load"]
