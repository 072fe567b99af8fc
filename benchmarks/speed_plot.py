"""The README's plot of BLEU against speed."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure


def plot(path: Path, systems: dict[str, tuple[float, float, float]]) -> None:
    """Each system has its BLEU, and its milliseconds a sentence alone and in batches. The first is ours."""
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for column, (axes, title) in enumerate(zip(panels, ("one sentence at a time", "in batches"), strict=True), 1):
        for index, (name, figures) in enumerate(systems.items()):
            marker = "*" if not index else "o" if "greedy" in name else "s"
            axes.plot(1000 / figures[column], figures[0], marker, markersize=8 if index else 15, label=name)
        axes.set(title=title, xlabel="sentences a second", xlim=(0, None))
        axes.margins(y=0.15)
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("BLEU")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "hf-nat"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
