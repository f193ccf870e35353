"""What a cube's kernels look like: figures and small pictures, all made tile by tile."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from dmckp.learners.measures import Moments, geometry, simplex
from dmckp.stack import KernelStack


def statistics(stack: KernelStack, labels: np.ndarray | None, with_geometry: bool) -> list[dict[str, Any]]:
    traces, moments = stack.diagonals().sum(axis=1), Moments.of(stack, None if labels is None else simplex(labels))
    columns = {"kernel": stack.names, "trace": traces, "spectral_ratio": moments.spectral_ratios(traces)}
    if labels is not None:
        columns["alignment"] = moments.alignments()
        columns["centred_alignment"] = moments.alignments(centred=True)
        columns |= geometry(stack, labels) if with_geometry else {}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def thumbnails(stack: KernelStack, order: np.ndarray, most_pixels: int) -> np.ndarray:
    """(kernels, pixels, pixels): each the mean over its rows and columns, which are put in the given order."""
    pixels = min(most_pixels, len(stack))
    pixel_of = np.argsort(order) * pixels // len(stack)
    share = 1 / np.bincount(pixel_of)[pixel_of]
    pooling = sparse.csc_array((share, (pixel_of, np.arange(len(stack)))))
    return stack.map_reduce(partial(_pooled, pooling))


def _pooled(pooling: sparse.csc_array, planes: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    return np.array([pooling[:, rows] @ plane @ pooling[:, cols].T for plane in planes])
