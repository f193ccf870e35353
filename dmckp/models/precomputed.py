"""How a model reads kernels that are given as matrices."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from dmckp.cube.opening import cube_behind, finished_cube
from dmckp.cube.sources import stored_source
from dmckp.errors import InputError
from dmckp.fitting.problem import FixedKernels
from dmckp.io.matrices import check_finite, checked_kernels, open_matrices
from dmckp.kernels.arrays import inverse_root
from dmckp.models.diagonals import Diagonal
from dmckp.models.machines import Trained
from dmckp.settings import Settings, check_choice
from dmckp.stack import ArraySource, Resources, Source
from dmckp.stack.sources import NormalisedSource, numbered

_BATCH_ENTRIES = 1 << 22


@dataclass
class Precomputed(Settings):
    """Kernels that are passed to `fit` and `predict` as matrices. "precomputed" is short for the defaults.

    Parameters
    ----------
    normalise : divide each kernel by √(k(x, x) k(z, z)). `predict` then needs the new rows' `diagonals`.
        scikit-learn's splitters cannot pass them, so for the layouts that those slice they are worked out.
    identity : add the identity kernel.
    names : one for each kernel.
    layout : of a three-axis array: "first" is (kernels, rows, rows), "last" is (rows, rows, kernels), which
        scikit-learn's splitters slice correctly, and "auto" tells by the shape.
    repair : take the nearest kernel in place of one that is not quite symmetric or positive semi-definite.
    """

    kinds: ClassVar[dict[str, Any]] = {}
    noun = "kind of kernels"
    kind = "precomputed"
    normalise: bool = False
    identity: bool = False
    names: Sequence[str] | None = None
    layout: str = "auto"
    repair: bool = False

    def check(self) -> None:
        check_choice("layout", self.layout, ("auto", "first", "last"))


def checked_source(
    given: Any, kernels_last: bool, names: Sequence[str] | None, cache_bytes: int, repair: bool = False
) -> Source:
    """A cube is read where it lies, and was checked when it was made. Anything else is checked now."""
    is_folder = isinstance(given, str | os.PathLike) and (Path(given).is_dir() or "://" in str(given))
    cube = finished_cube(given) if is_folder else cube_behind(given)
    if cube:
        source = stored_source(cube, cache_bytes)
        source.names = _named(names, source.names)
        return source
    matrices, own_names = open_matrices(given, kernels_last)
    names = _named(names, own_names or numbered(len(matrices)))
    return ArraySource(checked_kernels([np.asarray(matrix) for matrix in matrices], names, repair), names)


def _named(names: Sequence[str] | None, own: list[str]) -> list[str]:
    if names is not None and (len(names) != len(own) or len(set(names)) != len(own)):
        raise InputError(f"There are {len(own)} kernels, so give {len(own)} different names, not {list(names)}.")
    return own if names is None else list(map(str, names))


@dataclass
class MatrixInput:
    chosen: Precomputed
    kernels_last: bool
    width: int  # the number of training rows
    scales: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # 1/√diagonal, if it normalises
    diagonals: list[Diagonal] | None = None  # for splitters, and so in no model file
    names: ClassVar[None] = None
    reason: ClassVar[str] = "precomputed kernels, as asked"

    @classmethod
    def plan(cls, settings: Precomputed, given: Any, resources: Resources) -> tuple[Self, Source]:
        shape: tuple[int, ...] = getattr(given, "shape", ())
        looks_last = len(shape) == 3 and shape[0] == shape[1] != shape[2]
        kernels_last = settings.layout == "last" or (settings.layout == "auto" and looks_last)
        source = checked_source(given, kernels_last, settings.names, resources.for_tile_cache, settings.repair)
        planned = cls(settings, kernels_last, source.size)
        if settings.normalise and (kernels_last or len(shape) == 2):
            planned.diagonals = [Diagonal.of(np.asarray(matrix)) for matrix in open_matrices(given, kernels_last)[0]]
        return planned, source

    @property
    def declared(self) -> Precomputed:
        return self.chosen

    def kernels(self, source: Source, rows: np.ndarray, resources: Resources) -> tuple[FixedKernels, FixedKernels]:
        if self.chosen.normalise:
            source = NormalisedSource(source)
            self.scales = source.scales
        fixed = FixedKernels([source], self.chosen.identity)
        return fixed, fixed

    def keep_only(self, support: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> None:
        self.scales = self.scales[:, support] if self.chosen.normalise else self.scales

    def products(
        self, given: Any, trained: Trained, resources: Resources, diagonals: Any, model: str
    ) -> Iterator[np.ndarray]:
        names = trained.kernel_names[: len(trained.kernel_names) - self.chosen.identity]
        if isinstance(given, Mapping) and set(map(str, given)) == set(names):
            given = dict(sorted(given.items(), key=lambda item: names.index(str(item[0]))))
        matrices = self._checked(open_matrices(given, self.kernels_last)[0], names)
        count = len(matrices[0])
        if diagonals is None and self.diagonals:
            diagonals = _worked_out(self.diagonals, matrices, names)
        row_scales = self._row_scales(diagonals, (len(names), count))
        step = max(min(_BATCH_ENTRIES, resources.memory // 32) // max(self.width, len(trained.tasks)), 1)
        for first in range(0, count, step):
            rows = np.arange(first, min(first + step, count))
            products = np.zeros((len(trained.tasks), len(rows)))
            for r, matrix in enumerate(matrices):
                values = np.asarray(matrix[first : first + step])[:, trained.support].astype(np.float64)
                check_finite(values, names[r], rows, trained.support)
                if row_scales is not None:
                    values *= row_scales[r, rows, None] * self.scales[r]
                products += trained.weights[:, r, None] * (trained.coefficients @ values.T)
            yield products

    def _checked(self, matrices: list[Any], names: list[str]) -> list[Any]:
        shapes = sorted({matrix.shape for matrix in matrices})
        if len(matrices) == len(names) and len(shapes) == 1 and shapes[0][1] == self.width and shapes[0][0]:
            return matrices
        rows = shapes[0][1] if shapes[0][0] == self.width else shapes[0][0]
        right = (rows, self.width, len(names)) if self.kernels_last else (len(names), rows, self.width)
        raise InputError(
            f"The test kernels are {len(matrices)} of the shape {' and '.join(map(str, shapes))}. They must be "
            f"{len(names)} of the shape {(rows, self.width)}, or one array {right}: each new row against all "
            f"{self.width} training rows."
        )

    def _row_scales(self, diagonals: Any, shape: tuple[int, int]) -> np.ndarray | None:
        if not self.chosen.normalise:
            return None
        values = np.atleast_2d(np.asarray(np.nan if diagonals is None else diagonals, np.float64))
        if values.shape != shape or not (np.isfinite(values) & (values >= 0)).all():
            raise InputError(
                f"Normalising needs k(x, x) for each kernel and new row: pass diagonals= of the shape {shape}, "
                "finite and not negative. Or normalise the kernels before you fit."
            )
        return inverse_root(values)

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {"chosen": self.chosen, "kernels_last": self.kernels_last, "width": self.width}, {"scales": self.scales}

    @classmethod
    def from_description(cls, described: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        chosen = Precomputed.from_description(described["chosen"])
        return cls(chosen, described["kernels_last"], described["width"], arrays["scales"])


def _worked_out(diagonals: list[Diagonal], matrices: list[Any], names: list[str]) -> np.ndarray:
    if estimated := [name for name, each in zip(names, diagonals, strict=True) if each.is_estimate]:
        warnings.warn(
            f"k(x, x) of the new rows is only estimated for {', '.join(map(repr, estimated))}. For exact results pass "
            "diagonals=, normalise the kernels beforehand, or cross-validate by MKLClassifierCV.",
            stacklevel=2,
        )
    return np.array([each.of_rows(matrix) for each, matrix in zip(diagonals, matrices, strict=True)])
