"""Heat maps of a stack's kernels."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from dmckp.cube import survey
from dmckp.errors import InputError
from dmckp.report import canvas
from dmckp.runtime import files
from dmckp.stack import KernelStack

_BY_DEFAULT = 8


def chosen_kernels(numbers: list[str] | None, count: int) -> list[int]:
    """By default low degrees lie closer together, since high ones all look like the identity."""
    if numbers is None:
        return sorted(
            {*range(min(count, 4)), *(np.geomspace(min(4, count), count, _BY_DEFAULT - 3).round() - 1).astype(int)}
        )
    if not all(each.isdecimal() and 1 <= int(each) <= count for each in numbers):
        raise InputError(f"--degrees takes numbers from 1 to {count}, such as 1,2, not {','.join(numbers)}.")
    return sorted({int(each) - 1 for each in numbers})


def draw(stack: KernelStack, classes: list[str], labels: np.ndarray | None, pixels: int, title: str, out: Path) -> None:
    order = np.arange(len(stack)) if labels is None else np.argsort(labels, kind="stable")
    maps = survey.thumbnails(stack, order, pixels)
    rows, columns = canvas.grid_shape(len(maps), 4)
    with canvas.styled():
        figure = Figure((3.1 * columns + 0.3, 2.6 * rows + 0.4), layout="constrained")
        figure.suptitle(f"{canvas.short(title)}: {len(stack):,} rows" + ", ordered by class" * bool(classes))
        for k, (name, values) in enumerate(zip(stack.names, maps, strict=True)):
            axes = figure.add_subplot(rows, columns, k + 1, title=canvas.short(name))
            # The diagonal, and a few duplicate rows, would take up the whole scale.
            low, high = np.quantile(values[~np.eye(len(values), dtype=bool)], [0.005, 0.995])
            high = high if high > low else values.max()
            image = axes.imshow(values, vmin=low, vmax=high, extent=(0, len(stack), len(stack), 0), cmap="magma")
            figure.colorbar(image, shrink=0.8, extend="max", format="%.2g")
            if labels is not None:
                ends = np.cumsum(np.bincount(labels))
                middles, names = ends - np.bincount(labels) / 2, [canvas.short(label, 8) for label in classes]
                axes.set_xticks(middles, names, rotation=90 if len("".join(names)) > 24 else 0)
                axes.set_yticks(middles, names)
                axes.hlines(ends[:-1], 0, len(stack), "white", linewidth=0.5)
                axes.vlines(ends[:-1], 0, len(stack), "white", linewidth=0.5)
        files.write_bytes(out, canvas.rendered(figure, out.suffix[1:].lower()))
