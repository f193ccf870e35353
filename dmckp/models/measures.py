"""Measures of kernels, worked out tile by tile.

Each function takes one matrix and gives a number; or a list, an array (kernels, rows, rows), .npy files or a
cube, and gives an array with a number for each kernel.
"""

from typing import Any

import numpy as np

from dmckp.errors import InputError
from dmckp.learners import measures
from dmckp.models.classifying import encode_classes
from dmckp.stack import KernelStack, Resources
from dmckp.views.matrix_kernels import checked_source

__all__ = ["alignment", "margin", "radius", "ratio", "spectral_ratio"]


def margin(kernels: Any, y: Any) -> Any:
    """ρ, the distance between the convex hulls of two classes; 0 if they overlap."""
    stack = _stack(kernels)
    return _shaped(np.sqrt(measures.squared_margins(stack, _labels(y, stack))), kernels)


def radius(kernels: Any) -> Any:
    """r, that of the least ball around all rows."""
    return _shaped(np.sqrt(measures.squared_radii(_stack(kernels), {})[0]), kernels)


def ratio(kernels: Any, y: Any) -> Any:
    """r²/ρ², which bounds the leave-one-out errors of a hard-margin SVM up to a factor; infinite if ρ is 0."""
    stack = _stack(kernels)
    return _shaped(measures.geometry(stack, _labels(y, stack))["ratio"], kernels)


def spectral_ratio(kernels: Any) -> Any:
    """trace(K) / ‖K‖_F: 1 for a kernel of rank one, and √n for the identity."""
    stack = _stack(kernels)
    return _shaped(measures.Moments.of(stack).spectral_ratios(stack.diagonals().sum(axis=1)), kernels)


def alignment(kernels: Any, y: Any, centred: bool = False) -> Any:
    """The cosine between K and yyᵀ. With more classes, the latter is −1/(classes − 1) between two of them."""
    stack = _stack(kernels)
    return _shaped(measures.Moments.of(stack, measures.simplex(_labels(y, stack))).alignments(centred), kernels)


def _stack(kernels: Any) -> KernelStack:
    return KernelStack([checked_source(kernels, False, None, Resources().for_tile_cache)])


def _labels(y: Any, stack: KernelStack) -> np.ndarray:
    if len(labels := encode_classes(y)[1]) != len(stack):
        raise InputError(f"There are {len(stack):,} rows but {len(labels):,} labels. Give one label for each row.")
    return labels


def _shaped(values: np.ndarray, kernels: Any) -> Any:
    return float(values[0]) if len(getattr(kernels, "shape", ())) == 2 else values
