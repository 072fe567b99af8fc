"""The report's plots. They hold none of the user's text: the page itself says which colour is which system."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from .tables import Table


def system_colours(count: int) -> list[str]:
    colours = colormaps["tab10"](range(count)) if count <= 10 else colormaps["turbo"](np.linspace(0, 1, count))
    return [to_hex(colour) for colour in colours]


def bar_chart(table: Table, colours: Sequence[str]) -> str:
    """A bar for each system in each column of the table, as the data URL of an SVG image."""
    # The salt makes the same results give the same file. The rest overrules a user's matplotlibrc.
    with rc_context({"svg.hashsalt": "hf-nat", "svg.fonttype": "path", "text.usetex": False}):
        figure = Figure(figsize=(7.5, 2.6), layout="constrained")
        axes = figure.subplots()
        centres, width = np.arange(len(table.columns)), 0.8 / len(colours)
        for index, (values, colour) in enumerate(zip(table.series, colours, strict=True)):
            axes.bar(centres - 0.4 + (index + 0.5) * width, values, 0.92 * width, color=colour, zorder=2)
        axes.set_xticks(centres, table.columns)
        axes.set_ylim(bottom=0)
        axes.grid(axis="y", color="#e4e4e4")
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.tick_params(length=0)
        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
