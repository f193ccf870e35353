"""One row of the results: a method on one split of a dataset."""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dmckp.experiments.protocols import Split
from dmckp.fitting.search import Choice
from dmckp.runtime.jobs import Job
from dmckp.settings import fingerprint
from dmckp.stack import Resources
from dmckp.tasks.decomposition import Tally
from dmckp.tasks.metrics import METRICS, UNRESOLVED, is_unresolved
from dmckp.views.dataset import Dataset

ALGORITHMS = 1  # raise this when a change alters results, so that stored ones are not reused
Steps = Generator[list[Job], list[Any], Any]  # yields jobs, and is sent their values


@dataclass(eq=False)
class Cell(ABC):
    dataset: Dataset
    label: str  # the method's name in the results
    decomposition: str
    index: int
    split: Split
    metric: str

    @property
    def name(self) -> dict[str, Any]:
        values = self.dataset.name, self.label, self.decomposition, self.index
        return dict(zip(("dataset", "method", "decomposition", "split"), values, strict=True))

    @property
    def classes(self) -> int:
        return len(self.dataset.classes)

    @property
    @abstractmethod
    def key(self) -> str:
        """A hash of all that the result depends on, so that a changed setting never meets a stale one."""

    @property
    @abstractmethod
    def cost(self) -> float:
        """Estimated seconds."""

    @property
    @abstractmethod
    def task_count(self) -> int: ...

    @abstractmethod
    def steps(self, resources: Resources) -> Steps:
        """Search, select, refit and score. Returns the record that docs/formats.md describes."""

    def _record(self, test: dict[str, Any], choice: Choice, params: list[Any], costs: list[Any]) -> dict[str, Any]:
        return test | {
            "flags": test["flags"] + ["no validation score: the first candidate"] * bool(np.isnan(choice.means).all()),
            "metric": self.metric,
            "params": params[choice.recipe] | {"C": costs[choice.cost]},
            "converged": bool(test["converged"] and choice.converged.all()),
            "validation_score": choice.means[choice.recipe, choice.cost],
            "candidates": {"params": params, "C": costs, "scores": choice.means, "converged": choice.converged},
        }

    def _key_of(self, *settings: Any) -> str:
        rows = [part for fold in (*self.split.validation, self.split.final) for part in fold]
        return fingerprint(ALGORITHMS, self.label, self.decomposition, self.metric, *settings, *rows)


def tested(tally: Tally, rows: np.ndarray, labels: np.ndarray, metric: str) -> dict[str, Any]:
    """The part of a record that one model's tally of the test rows gives."""
    score = float(METRICS[metric](tally, labels[rows])[0, 0])
    unresolved = bool(metric == "auc" and is_unresolved(tally, labels[rows]))
    return {
        "score": score,
        "flags": ["the test rows lack a class"] if math.isnan(score) else [UNRESOLVED] * unresolved,
        "test": {
            "rows": rows,
            "labels": labels[rows],
            "predictions": tally.predictions()[0, 0],
            "scores": tally.decisions()[0, 0] if tally.classes == 2 else None,
        },
    }
