"""Compiling once, on the client, so that workers find the code on disk instead of each compiling it."""

from collections.abc import Callable

import numpy as np

from dmckp.compiling import has_cached_code
from dmckp.kernels import Conjunctive, Features, Polynomial
from dmckp.learners import EasyMKL
from dmckp.stack import FeatureSource, KernelStack


def warm_up(say: Callable[[str], None]) -> None:
    if has_cached_code("follow_path"):
        return
    say("Compiling the solver. This happens once for each installation.")
    rows, y = np.eye(2), np.array([1.0, -1.0])
    for family, features in (
        (Conjunctive(1), Features.from_bits(rows)),
        (Polynomial(1), Features.from_reals(rows)),
    ):
        stack = KernelStack([FeatureSource(family, features)])
        stack.product(EasyMKL().learn(stack, y, 1.0, {}).weights, y[None])


if __name__ == "__main__":
    warm_up(print)
