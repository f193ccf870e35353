"""The model with nothing to tune, on one set of encoded training rows: for all their views, or for some."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from dmckp.auto.blend import Views
from dmckp.auto.blending import Blender
from dmckp.auto.likelihoods import Observations, Sites
from dmckp.auto.posterior import MOST_LINKED
from dmckp.auto.process import Process
from dmckp.errors import InputError
from dmckp.kernels import ColumnWeighted, Family, Features
from dmckp.runtime.threads import one_thread
from dmckp.stack import Resources
from dmckp.tasks import Task
from dmckp.tasks.calibration import calibrate
from dmckp.tasks.class_metrics import LEAST_CHANCE
from dmckp.views.automatic import MOST_BLENDED

TRIAL_ROWS = 1500
APART = 0.5  # classes lie apart if so little of their log loss is unexplained
MARGIN = 0.75  # held-out errors flatter the regression, whose weights fit those rows more closely
_QUANTILES = 1001
_MOST_ODDS = 9  # of the commonest class against all others, on a large table
_ENOUGH_GAPS = 200  # training rows that lack a view, from which one kernel over all columns has learned to do without
_BLEND_MATRICES = 3  # of all rows against all, that a blend holds at once
Chosen = tuple[int, ...]  # views, by their numbers


class Fitted(NamedTuple):
    """The process gives numbers, or calibrated log odds: one output for two classes, and else one for each."""

    process: Any  # a Process, or a Blend
    errors: np.ndarray  # of numbers: quantiles of the held-out errors' sizes, over the process's deviations
    unexplained: float = 1.0  # of classes: the held-out log loss, over a constant's


@dataclass(eq=False)
class AutoFit:
    task: Task
    families: list[Family]
    views: list[Features]  # the rows come in random order
    labels: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None
    leaf_size: int | None = None
    fits: dict[Chosen, Fitted] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_blender"}

    @property
    def every(self) -> Chosen:
        return tuple(range(len(self.views)))

    @property
    def is_blend(self) -> bool:
        return not all(isinstance(family, ColumnWeighted) for family in self.families)

    def take(self, rows: np.ndarray) -> Self:
        views, groups = [each.take(rows) for each in self.views], None if self.groups is None else self.groups[rows]
        return replace(self, views=views, labels=self.labels[rows], weights=self.weights[rows], groups=groups, fits={})

    def on(self, chosen: Chosen, resources: Resources | None = None) -> Fitted:
        """As if the other views had never been seen."""
        if chosen not in self.fits:
            with one_thread():
                self.fits[chosen] = (self._blend if self.is_blend else self._process)(chosen, resources or Resources())
        return self.fits[chosen]

    def answers(
        self, new: Views, ask: Callable[[Fitted, Chosen, Any, Any], np.ndarray], among: Chosen | None = None
    ) -> np.ndarray:
        """ask(model, its views, its training rows, new rows), of each new row's model for the views that it has."""
        among, found = among or self.every, None
        has = np.column_stack([new[k].present | self._does_without(k) for k in among])
        patterns = np.ones((1, len(among)), bool) if has.all() else np.unique(has, axis=0)
        for pattern in patterns:
            rows = np.flatnonzero((has == pattern).all(axis=1))
            chosen = tuple(np.compress(pattern, among).tolist()) or among
            fitted, own = self.on(chosen), [new[k] if len(patterns) == 1 else new[k].take(rows) for k in chosen]
            rows_of = fitted.process.rows_of
            answer = ask(fitted, chosen, rows_of([self.views[k] for k in chosen]), rows_of(own))
            found = np.empty((len(has), *answer.shape[1:])) if found is None else found
            found[rows] = answer
        assert found is not None
        return found

    def outputs(self, new: Views, among: Chosen | None = None) -> np.ndarray:
        return self.answers(new, lambda fitted, _, support, rows: fitted.process.outputs(support, rows), among)

    def _does_without(self, view: int) -> bool:
        return not self.is_blend and (~self.views[view].present).sum() >= _ENOUGH_GAPS

    @property
    def _truths(self) -> np.ndarray:
        return np.eye(self.task.width)[self.labels] if len(self.task.classes) else self.labels.reshape(-1, 1)

    @cached_property
    def _blender(self) -> Blender:
        return Blender(self.families, self.views, self._truths, self.weights, self.groups)

    def _blend(self, chosen: Chosen, resources: Resources) -> Fitted:
        most = min(MOST_BLENDED, int((resources.memory / 8 / _BLEND_MATRICES) ** 0.5))
        if len(self.labels) > most and not self.fits:
            other = "Raise the memory limit; or use" if len(self.labels) <= MOST_BLENDED else "Use"
            raise InputError(
                f"On such views, the model with nothing to tune takes {most:,} rows, not {len(self.labels):,}. "
                f"{other} MKLClassifierCV, MKLRegressor or --learner, which work tile by tile."
            )
        return self._finished(self.labels, *self._blender.fit(chosen, resources))

    def _process(self, chosen: Chosen, resources: Resources) -> Fitted:
        if len(self.task.classes) and len(kept := _thinned(self.labels)) < len(self.labels):
            return self._restored(self.take(kept)._process(chosen, resources), kept)
        rows, truths = Process.rows_of([self.views[k] for k in chosen]), self._truths
        family = ColumnWeighted().resolved(Features(rows, self.weights, binary=False))

        def fit(kind: type[Observations], count: int) -> Fitted:
            groups = None if self.groups is None else self.groups[:count]
            given = rows[:count], truths[:count], kind, self.weights[:count], groups
            found = Process.fit(family, *given, resources, self.leaf_size)
            return self._finished(self.labels[:count], *found)

        if len(self.task.classes) and len(rows) <= MOST_LINKED:
            return _better_for_classes(fit, len(rows))
        return fit(Observations, len(rows))

    def _restored(self, fitted: Fitted, kept: np.ndarray) -> Fitted:
        """Sampling a share s of a class adds log s to its log odds, and changes nothing else (King and Zeng, 2001)."""
        every = np.bincount(self.labels, self.weights, self.task.width)
        own = np.bincount(self.labels[kept], self.weights[kept], self.task.width)
        raised = np.log(np.divide(every, own, out=np.ones(len(own)), where=own > 0))
        process = fitted.process.among(kept, self.weights, self.groups)
        shift = raised @ _to_outputs(len(raised))
        return fitted._replace(process=process.mapped(np.eye(len(shift)), shift))

    def _finished(self, labels: np.ndarray, process: Any, held_out: np.ndarray, variances: np.ndarray) -> Fitted:
        return (_calibrated if len(self.task.classes) else _with_errors)(process, labels, held_out, variances)


def _thinned(labels: np.ndarray) -> np.ndarray:
    """The rows to learn from. A lone leaf with only a handful of the rarer classes would learn little of them."""
    is_common = labels == np.bincount(labels).argmax()
    others = np.count_nonzero(~is_common)
    return np.flatnonzero(~is_common | (np.cumsum(is_common) <= max(MOST_LINKED - others, _MOST_ODDS * others)))


def _better_for_classes(fit: Callable[[Any, int], Fitted], count: int) -> Fitted:
    """A softmax suits classes that overlap or are rare. Where they lie apart, a regression may do better.

    The held-out log loss decides; on a large table, that of a trial on some of its rows.
    """
    trial = count if count <= 3 * TRIAL_ROWS else TRIAL_ROWS
    kind: type[Observations] = Sites
    best = fit(kind, trial)
    if best.unexplained < APART:
        other = fit(Observations, trial)
        if other.unexplained < MARGIN * best.unexplained:
            kind, best = Observations, other
    return best if trial == count else fit(kind, count)


def _to_outputs(classes: int) -> np.ndarray:
    """The matrix that turns a score for each class into a process's outputs: of two classes, their difference."""
    return np.eye(classes) if classes > 2 else np.array([[-1.0], [1.0]])


def _calibrated(process: Any, labels: np.ndarray, held_out: np.ndarray, variances: np.ndarray) -> Fitted:
    known = ~np.isnan(variances)
    held_out, labels, weights = held_out[known], labels[known], process.row_weights[known]
    (temperature, *_), offsets = calibration = calibrate(held_out, labels, weights)
    chances = np.maximum(calibration.probabilities(held_out)[np.arange(len(labels)), labels], LEAST_CHANCE)
    constant = np.bincount(labels, weights)[labels] / weights.sum()
    unexplained = -weights @ np.log(chances) / max(-weights @ np.log(constant), LEAST_CHANCE)
    matrix = temperature * _to_outputs(len(offsets))
    return Fitted(process.mapped(matrix, offsets @ matrix), np.zeros(0), float(unexplained))


def _with_errors(process: Any, labels: np.ndarray, held_out: np.ndarray, variances: np.ndarray) -> Fitted:
    known = ~np.isnan(variances)
    errors = np.abs(held_out[:, 0] - labels.ravel())[known] / np.sqrt(variances[known])
    # By the rank (n + 1) · level, a new row's error falls below the quantile with just that chance.
    return Fitted(process, np.quantile(errors, np.linspace(0, 1, _QUANTILES), method="weibull"))
