"""What all figures share: a style, a grid of panels, and saving. No window is ever opened."""

import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from dmckp.report.wording import shown
from dmckp.tasks import METRICS

_STYLE = {
    "font.size": 8.5,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 3,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a $ in a user's label is a $
}
_PANEL = (2.5, 1.9)  # inches


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def grid_shape(count: int, most_columns: int) -> tuple[int, int]:
    """The fewest rows for so many panels, and the fewest columns for those."""
    rows = math.ceil(count / most_columns)
    return rows, math.ceil(count / rows)


def panels(titles: Sequence[str], across: str, up: str, columns: int | None = None) -> tuple[Figure, list[Axes]]:
    """One panel for each title. The margins are fixed, since fitting them takes longer than drawing."""
    rows, columns = grid_shape(len(titles), columns or (3 if len(titles) < 10 else 4))
    scale = 1.7 if len(titles) == 1 else 1.2 if len(titles) == 2 else 1
    width, height = scale * _PANEL[0] * columns + 0.4, scale * _PANEL[1] * rows + 0.7
    figure = Figure((width, height))
    edges = {"left": 0.75 / width, "right": 1 - 0.15 / width, "bottom": 0.5 / height, "top": 1 - 0.65 / height}
    grid = figure.add_gridspec(rows, columns, wspace=0.32, hspace=0.5, **edges)
    axes = [figure.add_subplot(grid[k]) for k in range(len(titles))]
    for k, (each, title) in enumerate(zip(axes, titles, strict=True)):
        each.set_title(short(title), y=1.0)
        each.locator_params(nbins=4)
        each.set(xlabel=across * (k + columns >= len(titles)), ylabel=up * (k % columns == 0))
    return figure, axes


def legend(figure: Figure) -> None:
    """Add one legend for all panels, above them. The figure grows to hold it."""
    labelled = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    lines = {label: line for label, line in labelled.items() if not re.fullmatch(r"_child\d+", label)}
    if not lines:
        return
    names, (width, height) = list(map(legend_label, lines)), figure.get_size_inches()
    columns = max(min(len(names), int(width / (0.6 + 0.068 * max(map(len, names))))), 1)
    taller = height + 0.18 * (math.ceil(len(names) / columns) - 1)
    figure.set_figheight(taller)
    for axes in figure.axes:
        left, bottom, across, up = axes.get_position().bounds
        axes.set_position((left, bottom * height / taller, across, up * height / taller))
    figure.legend(lines.values(), names, loc="upper center", ncols=columns, borderaxespad=0.1)


def legend_label(label: str) -> str:
    """The label, shortened. A legend would leave out one that starts with an underscore."""
    return " " * label.startswith("_") + short(label)


def dashes(column: str) -> str:
    """A method's line style. It has one colour, so its decompositions differ by this."""
    return "--" if column.endswith(" ovr") else "-"


def bound(axes: Axes, metric: str) -> None:
    """End the vertical axis where the metric does."""
    highest = shown(metric)[1] if METRICS[metric].sign > 0 else math.inf
    within(axes, -math.inf if metric == "r2" else 0, highest)


def within(axes: Axes, lowest: float, highest: float) -> None:
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, lowest), min(high, highest))
    for line in axes.lines:  # one on the very edge must not be cut in half
        line.set_clip_on(False)


def logarithmic(axes: Axes, which: str, base: int = 10) -> None:
    getattr(axes, f"set_{which}scale")("log", base=base)
    axis = getattr(axes, f"{which}axis")
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def short(text: object, most: int = 30) -> str:
    """Long names lose their middle, since their ends tell them apart: a class after its module, or a run."""
    text = " ".join(str(text).split())
    return text if len(text) <= most else text[: most // 2] + "…" + text[len(text) - (most - 1) // 2 :]


def rendered(figure: Figure, kind: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=150)
    return content.getvalue()
