"""One row of the results: a method on one split of a dataset."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from dmckp.fitting.auto.method import AutoTrained
from dmckp.fitting.folds import Fold, Split
from dmckp.fitting.kernel_method import KernelMethod
from dmckp.fitting.method import GridMethod, Method, Sweep
from dmckp.fitting.problem import Problem
from dmckp.fitting.radius_margin import ratio_job
from dmckp.fitting.selection import estimated_work, refit_job, select_and_refit
from dmckp.runtime.jobs import Job, Steps
from dmckp.settings.base import fingerprint
from dmckp.tasks import Metric
from dmckp.tasks.calibration import Calibration
from dmckp.tasks.class_metrics import log_loss
from dmckp.views.dataset import Dataset

UNVALIDATED = "no validation score: the first candidate"
ALGORITHMS = 1  # raise this when a change alters results, so that stored ones are not reused


@dataclass(eq=False)
class Cell:
    dataset: Dataset
    label: str  # the method's name in the results
    decomposition: str
    index: int
    split: Split
    metric: str
    method: Method
    problem: Problem
    settings: list[Any]  # all else that the result depends on
    calibrates: bool = False  # whether to keep the log loss
    cube_jobs: Callable[[], list[Job]] = list
    measures: bool = False  # whether to keep the chosen model's training score and radius-margin ratio

    @property
    def name(self) -> dict[str, Any]:
        values = self.dataset.name, self.label, self.decomposition, self.index
        return dict(zip(("dataset", "method", "decomposition", "split"), values, strict=True))

    @cached_property
    def key(self) -> str:
        """A hash of all that the result depends on, so that a changed setting never meets a stale one."""
        rows = [part for fold in (*self.split.validation, self.split.final) for part in fold]
        return fingerprint(ALGORITHMS, self.label, self.decomposition, self.metric, *self.settings, *rows)

    @cached_property
    def work(self) -> tuple[float, int]:
        """Estimated seconds and tasks."""
        return estimated_work(self.method, self.split)

    def steps(self) -> Steps:
        """Search, select, refit and score. Returns the record that docs/formats.md describes."""
        yield self.cube_jobs()
        metric = self.dataset.task.metric(self.metric)
        finish = partial(_tested, self.split.final.held_out, metric, self.calibrates, self.index == 0)
        if not isinstance(self.method, GridMethod):
            (test,) = yield [refit_job(self.method, self.problem, self.split.final, finish, f"{self.key}-refit")]
            none: dict[str, list[float]] = {"params": [], "C": [], "scores": [], "converged": []}
            return test | {"metric": self.metric, "validation_score": np.nan, "candidates": none, "ratios": None}
        folds = self.split.validation * self.calibrates
        steps = select_and_refit(self.method, self.problem, self.split, metric, finish, self.key, calibrating=folds)
        method, choice, best, test, notes = yield from steps
        measured = (yield from self._measure(best, metric)) if self.measures else {}
        params = [candidate.params for candidate in method.candidates]
        unvalidated = [UNVALIDATED] if method.is_validated and np.isnan(choice.means).all() else []
        return {
            **test,
            **measured,
            "flags": test["flags"] + unvalidated,
            "metric": self.metric,
            "params": params[choice.candidate] | {"C": best.Cs[0]} | test["params"],
            "converged": bool(test["converged"] and choice.converged.all() and notes.get("converged", True)),
            "validation_score": choice.means[choice.candidate, choice.C],
            "candidates": {"params": params, "C": method.Cs, "scores": choice.means, "converged": choice.converged},
            "ratios": notes.get("ratios"),
        }

    def _measure(self, best: KernelMethod, metric: Metric) -> Steps:
        train = self.split.final.train
        trained, measured = yield [
            refit_job(best, self.problem, Fold(train, train), partial(_score, train, metric), f"{self.key}-own-rows"),
            ratio_job(best, self.problem, self.split.final, f"{self.key}-ratio"),
        ]
        return {"training_score": trained, "ratio": measured["ratios"][0]}


def _score(rows: np.ndarray, metric: Metric, problem: Problem, sweep: Sweep) -> float:
    return float(metric.score(sweep.outputs, problem.labels[rows])[0, 0])


def _chances(votes: Any, calibration: Calibration | None, test: dict[str, Any], keeps: bool) -> dict[str, float]:
    """Gives the votes their probabilities, and `test` too if it `keeps` them. The predictions stay as they are."""
    if calibration:
        votes.probabilities = calibration.probabilities(votes.margins()[0, 0])[None, None]
    if keeps:
        test["probabilities"] = votes.probabilities[0, 0].round(5)
    return {"log_loss": float(log_loss(votes, test["labels"])[0, 0])}


def _of_views(trained: Any, labels: np.ndarray, metric: Metric, draws: bool) -> dict[str, Any]:
    if not isinstance(trained, AutoTrained) or len(trained.kernels.views) < 2:
        return {}
    from dmckp.models.auto_model import AutoModel
    from dmckp.models.view_findings import findings

    model = AutoModel(trained.kernels, trained.predictor, trained.rows)
    return {"views": findings(model, trained.held_out, labels, metric, draws)}


def _tested(
    rows: np.ndarray, metric: Metric, calibrates: bool, draws: bool, problem: Problem, sweep: Sweep
) -> dict[str, Any]:
    """The part of a record that the refitted model gives."""
    outputs, labels = sweep.outputs, problem.labels[rows]
    scores = None if (found := outputs.scores()) is None else found[0, 0]
    test = {"rows": rows, "labels": labels, "predictions": outputs.predictions()[0, 0], "scores": scores}
    return {
        **(_chances(sweep.outputs, sweep.calibration, test, problem.data.is_own) if calibrates else {}),
        **_of_views(sweep.trained, labels, metric, draws),
        "score": _score(rows, metric, problem, sweep),
        "flags": sorted([*sweep.flags, *metric.flags(outputs, labels)]),
        "converged": bool(sweep.converged.all()),
        "params": {name: value for machine in sweep.machines for name, value in machine.estimates.items()},
        "test": test,
        "kernels": sweep.kernel_names,
        "tasks": [machine.subproblem for machine in sweep.machines],
        "weights": [machine.weights for machine in sweep.machines],
    }
