"""A matrix of correlations, drawn in colour."""

import numpy as np
from matplotlib.axes import Axes

from featsift.report import colours
from featsift.report.plot import canvas

_CELL_WIDTH = 0.32  # inches that a cell needs for its value
_DARK = 0.6  # a cell beyond this takes white text


def draw_heat_map(figure: canvas.Plot, axes: Axes, matrix: np.ndarray, room: float) -> None:
    """From −1 to 1, with its scale below. Cells show their values if `room` inches allow."""
    image = axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1, interpolation="none", aspect="auto")
    axes.grid(visible=False)
    axes.tick_params(which="both", length=0)
    axes.spines[:].set_visible(False)
    figure.set_figheight(figure.get_figheight() + 0.4)
    scale = figure.colorbar(image, ticks=[-1, 0, 1], location="bottom", pad=0.02, aspect=25)
    scale.set_label("correlation", size=canvas.TEXT_SIZE, color=colours.MUTED)
    scale.ax.tick_params(length=0, labelsize=canvas.TEXT_SIZE, labelcolor=colours.MUTED)
    scale.ax.spines[:].set_visible(False)
    if matrix.shape[1] * _CELL_WIDTH <= room:
        for (row, column), value in np.ndenumerate(matrix):
            ink = "white" if abs(value) > _DARK else colours.INK
            text = f"{value:z.2f}".replace("0.", ".").replace("1.00", "1").replace("-", "−")
            axes.text(column, row, text, ha="center", va="center", size=canvas.TEXT_SIZE, color=ink)
