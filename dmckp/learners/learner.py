"""What a learner is."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dmckp.errors import InputError
from dmckp.settings.base import Settings
from dmckp.settings.validation import number
from dmckp.stack import KernelStack

# Flags: what a result should be read with.
OVERLAP = "hulls overlap: uniform weights"
TINY_MARGIN = "margin near rounding level"
NO_SIGNAL = "no kernel separates the classes: uniform weights"

ANY_TASK = ("classification", "regression")
Gap = Annotated[float, number(1e-8, 1)]


class Learned(NamedTuple):
    weights: np.ndarray  # non-negative, with sum 1
    converged: bool = True
    flag: str | None = None
    objective: float | None = None
    scale: float = 1.0  # the SVM's kernel is so many times the weighted sum
    nearest: np.ndarray | None = None  # the coefficients of the classes' nearest points, if they were found
    ridge: float | None = None  # of a regression, if it was learned with the weights


@dataclass
class Learner(Settings):
    """A way to weigh kernels. Derive a dataclass from it, whose fields are its settings, and write `learn`."""

    kinds: ClassVar[dict[str, Any]] = {}
    noun = "learner"
    uses_cost: ClassVar[bool] = False  # whether the weights depend on the SVM's C
    tasks: ClassVar[tuple[str, ...]] = ("classification",)  # those that it serves

    def learn(self, stack: KernelStack, y: np.ndarray, cost: float, memo: dict) -> Learned | np.ndarray:
        """Weights for the labels y = ±1, and an SVM whose C is `cost`: a `Learned`, or just a merit for each kernel.

        `memo` comes again with the next setting on the same rows and labels: keep warm starts there.
        """
        raise InputError(f"The learner {self.kind} has no method learn(self, stack, y, cost, memo). Write one.")

    def regress(self, stack: KernelStack, y: np.ndarray, ridge: float | None, row_weights: np.ndarray) -> Learned:
        """Weights for standardised numbers y. A ridge of None is still to be learned."""
        return self.checked(self.learn(stack, y, 1 / (ridge or 1), {}), stack)

    def checked(self, answer: Learned | ArrayLike, stack: KernelStack) -> Learned:
        """What `learn` or `regress` gave, which may be a user's code."""
        weights = np.asarray(answer.weights if isinstance(answer, Learned) else answer, np.float64)
        if weights.shape != (stack.count,) or not 0 <= weights.min() <= weights.max() < np.inf:
            raise InputError(
                f"The learner {self.kind} must give a finite weight of at least 0 for each of {stack.count} kernels, "
                f"but gave {np.array2string(weights, precision=3, threshold=12)}. Correct it."
            )
        return answer._replace(weights=weights) if isinstance(answer, Learned) else in_proportion(weights)

    def seconds(self, rows: float) -> float:
        """A rough time, for sizing tasks, where it takes far longer than the SVMs do."""
        return 0.0


def uniform(count: int) -> np.ndarray:
    return np.full(count, 1 / count)


def in_proportion(merits: np.ndarray, converged: bool = True, objective: float | None = None) -> Learned:
    """Weights in proportion to the positive merits."""
    merits = np.maximum(merits, 0)
    if not merits.sum() > 0:
        return Learned(uniform(len(merits)), converged, NO_SIGNAL, objective)
    return Learned(merits / merits.sum(), converged, None, objective)


def stratified(y: np.ndarray, count: int, seed: int) -> list[np.ndarray]:
    """The rows, dealt at random into parts that each have their share of every range of y."""
    order = np.random.default_rng(seed).permutation(len(y))
    order = order[np.argsort(y[order], kind="stable")]
    return [np.sort(order[k::count]) for k in range(count)]
