"""A fitted model, apart from the estimator that made it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dmckp.stack import Resources
from dmckp.tasks import TASKS, Task
from dmckp.tasks.calibration import Calibration
from dmckp.tasks.trained import Trained
from dmckp.views.matrix_kernels import MatrixKernels
from dmckp.views.spec import FittedKernels
from dmckp.views.table_kernels import TableKernels

_KERNELS: dict[str, type[FittedKernels]] = {kernels.kind: kernels for kernels in (TableKernels, MatrixKernels)}


@dataclass
class FittedModel:
    task: Task
    kernels: FittedKernels
    trained: Trained
    row_weights: np.ndarray | None = None  # of the support, where deviations need them
    calibration: Calibration | None = None

    def outputs(self, new: Any, resources: Resources, diagonals: Any, name: str) -> Iterator[Any]:
        """The machines' answers, batch by batch."""
        subproblems, biases = self.trained.subproblems, self.trained.biases
        for across in self.kernels.against(new, resources, diagonals, name):
            outputs = self.task.outputs(with_margins=True)
            for subproblem, products, bias in zip(subproblems, self.trained.products(across), biases, strict=True):
                outputs.add(subproblem, products, np.array(bias))
            yield outputs

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        (kernels, arrays), (trained, more) = self.kernels.describe(), self.trained.describe()
        calibration: Any = self.calibration._asdict() if self.calibration else dict.fromkeys(Calibration._fields)
        document = {"task": self.task.kind, "input": {"kind": self.kernels.kind, **kernels}, "trained": trained}
        document |= self.task.describe() | calibration
        return document, arrays | more | ({} if self.row_weights is None else {"row_weights": self.row_weights})

    @classmethod
    def from_description(cls, document: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        task = TASKS[document.get("task", "classification")].from_description(document)
        trained = Trained.from_description(task, document["trained"], arrays)
        described = document["input"] | {"kernel_names": trained.kernel_names}
        kernels = _KERNELS[described["kind"]].from_description(described, arrays)
        calibration = None
        if temperatures := document.get("temperatures"):
            calibration = Calibration(np.array(temperatures), np.array(document.get("offsets") or [0.0] * task.width))
        return cls(task, kernels, trained, arrays.get("row_weights"), calibration)
