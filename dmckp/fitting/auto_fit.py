"""The model with nothing to tune, on one set of encoded training rows: for all their views, or for some."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import scipy

from dmckp.auto.blend import Views
from dmckp.auto.blending import Blender
from dmckp.auto.likelihoods import SPREAD, HeldOut, Observations, Sites
from dmckp.auto.posterior import MOST_LINKED
from dmckp.auto.process import Process
from dmckp.errors import InputError
from dmckp.fitting.repeats import Checked, Repeats, hashes, recalled
from dmckp.fitting.unknown import NewRows
from dmckp.kernels import ColumnWeighted, Family, Features
from dmckp.runtime.threads import one_thread
from dmckp.stack import Resources
from dmckp.tasks import Task
from dmckp.tasks.calibration import Calibration, calibrate
from dmckp.tasks.class_metrics import LEAST_CHANCE
from dmckp.views.automatic import MOST_BLENDED

TRIAL_ROWS = 1500
APART = 0.5  # classes lie apart if so little of their log loss is unexplained
MARGIN = 0.75  # held-out errors flatter the regression, whose weights fit those rows more closely
_QUANTILES = 1001
_PLENTY = 100  # observations at a typical point, from which the softmax's own log odds need no calibration
_MOST_ODDS = 9  # of the commonest class against all others, on a large table
_ENOUGH_GAPS = 200  # training rows that lack a view, from which one kernel over all columns has learned to do without
_BLEND_MATRICES = 3  # of all rows against all, that a blend holds at once
Chosen = tuple[int, ...]  # views, by their numbers


class Fitted(NamedTuple):
    """The process gives numbers, or calibrated log odds: one output for two classes, and else one for each."""

    process: Any  # a Process, or a Blend
    errors: np.ndarray  # of numbers: quantiles of the held-out errors' sizes, over the process's deviations
    unexplained: float = 1.0  # of classes: the held-out log loss, over a constant's
    recall: float = 0.0  # how much a training row counts for a new one that equals it, where the process counts 1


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
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @property
    def every(self) -> Chosen:
        return tuple(range(len(self.views)))

    @property
    def is_blend(self) -> bool:
        return not all(isinstance(family, ColumnWeighted) for family in self.families)

    @property
    def cases(self) -> np.ndarray | None:
        """Numbers of the rows that must stay in one fold: their groups, or else their copies."""
        if self.groups is not None:
            return self.groups
        points, counts = pd.factorize(hashes(self.views))[0], self._copied[2]
        cases = pd.factorize(np.where(counts[points] > 0, points, -1 - np.arange(len(points))))[0]
        return cases if cases.max() < len(cases) - 1 else None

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
            support = fitted.process.support_of([self.views[k] for k in chosen])
            answer = ask(fitted, chosen, support, fitted.process.rows_of(own))
            found = np.empty((len(has), *answer.shape[1:])) if found is None else found
            found[rows] = answer
        assert found is not None
        return found

    def outputs(self, new: Views, among: Chosen | None = None) -> np.ndarray:
        return self.answers(new, lambda fitted, _, support, rows: fitted.process.outputs(support, rows), among)

    def predictions(self, new: NewRows, doubts_unknown: bool = True) -> np.ndarray:
        """The outputs, with what lies outside the process: the unknown values of new rows, and their copies."""
        outputs = self.outputs(new.views)
        if doubts_unknown and len(self.task.classes):
            variances, (rows, possible) = new.far_variances(outputs, with_trend=False), new.blanks()
            if len(rows):
                chances = self.means_of(possible.reshape(-1, possible.shape[2])).reshape(*possible.shape[:2], -1)
                outputs[rows] = self.outputs_of(chances.mean(axis=1))
            outputs /= np.sqrt(1 + SPREAD * variances.mean(axis=1, keepdims=True))
        return self._with_recall(new.views, outputs)

    def _with_recall(self, new: Views, outputs: np.ndarray) -> np.ndarray:
        """Those outputs of new rows, drawn towards the targets of the training rows that they are copies of."""
        if not (recall := self.on(self.every).recall):
            return outputs
        known, means, counts = self._copied
        rows = np.flatnonzero((found := known.get_indexer(hashes(new))) >= 0)
        rows, outputs = rows[counts[found[rows]] > 0], outputs.copy()
        drawn = recalled(self.means_of(outputs[rows]), means[found[rows]], recall * counts[found[rows]])
        outputs[rows] = self.outputs_of(drawn)
        return outputs

    def means_of(self, outputs: np.ndarray) -> np.ndarray:
        """Numbers as they are, and of log odds the classes' chances."""
        if not len(self.task.classes):
            return outputs
        return scipy.special.softmax(np.hstack([0 * outputs, outputs]) if outputs.shape[1] == 1 else outputs, axis=1)

    def outputs_of(self, means: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(means, 1e-300)) @ _to_outputs(self.task.width) if len(self.task.classes) else means

    @cached_property
    def _copied(self) -> tuple[pd.Index, np.ndarray, np.ndarray]:
        """The points' hashes, mean targets, and rows; none where those met by chance."""
        repeats = self._repeats(self.every)
        counts = np.bincount(repeats.point_of, repeats.counts * ~repeats.is_by_chance)
        return pd.Index(hashes(self.views)[repeats.rows]), repeats.points.means, counts

    def _does_without(self, view: int) -> bool:
        return not self.is_blend and (~self.views[view].present).sum() >= _ENOUGH_GAPS

    def _repeats(self, chosen: Chosen) -> Repeats:
        truths = np.eye(self.task.width)[self.labels] if len(self.task.classes) else self.labels.reshape(-1, 1)
        views = [self.views[k] for k in chosen]
        return Repeats.of(views, self.labels, truths, self.weights, self.groups, self.leaf_size)

    @cached_property
    def _blender(self) -> tuple[Blender, Repeats]:
        repeats = self._repeats(self.every)
        views = self.views if len(repeats.rows) == len(self.labels) else self.take(repeats.rows).views
        return Blender(self.families, views, repeats.points), repeats

    def _blend(self, chosen: Chosen, resources: Resources) -> Fitted:
        most = min(MOST_BLENDED, int((resources.memory / 8 / _BLEND_MATRICES) ** 0.5))
        blender, repeats = self._blender
        if (count := len(repeats.rows)) > most and not self.fits:
            other = "Raise the memory limit; or use" if count <= MOST_BLENDED else "Use"
            raise InputError(
                f"On such views, the model with nothing to tune takes {most:,} rows, not {count:,}. "
                f"{other} MKLClassifierCV, MKLRegressor or --learner, which work tile by tile."
            )
        blend, held_out = blender.fit(chosen, resources)
        return self._finished(blend.among(repeats.rows, len(self.labels)), repeats, held_out)

    def _process(self, chosen: Chosen, resources: Resources) -> Fitted:
        repeats, shift = self._repeats(chosen), None
        if len(self.task.classes) and len(repeats.rows) > MOST_LINKED:
            repeats, shift = _thinned(repeats)
        rows = Process.rows_of([self.views[k] for k in chosen])
        family = ColumnWeighted().resolved(Features(rows, self.weights, binary=False))
        rows = rows if len(repeats.rows) == len(rows) else rows[repeats.rows]

        def fit(kind: type[Observations], count: int) -> Fitted:
            points = repeats.points.take(slice(count))
            process, held_out = Process.fit(family, rows[:count], points, kind, resources, self.leaf_size)
            return self._finished(process.among(repeats.rows[:count], len(self.labels)), repeats, held_out)

        is_open = len(self.task.classes) and len(rows) <= MOST_LINKED
        fitted = _better_for_classes(fit, len(rows)) if is_open else fit(Observations, len(rows))
        return fitted if shift is None else fitted._replace(process=fitted.process.mapped(np.eye(len(shift)), shift))

    def _finished(self, process: Any, repeats: Repeats, held_out: HeldOut) -> Fitted:
        checked = repeats.checked(held_out)
        if not len(self.task.classes):
            return Fitted(process, _error_quantiles(checked), recall=repeats.recall(held_out, self.means_of))
        labels, weights = checked.labels, checked.weights
        calibration = Calibration(np.ones(self.task.width), np.zeros(self.task.width))
        if held_out.noise or np.median(repeats.points.weights) < _PLENTY:
            calibration = calibrate(checked.outputs, labels, weights, checked.observations)
        chances = np.maximum(calibration.probabilities(checked.outputs)[np.arange(len(labels)), labels], LEAST_CHANCE)
        constant = np.bincount(labels, weights)[labels] / weights.sum()
        unexplained = -weights @ np.log(chances) / max(-weights @ np.log(constant), LEAST_CHANCE)
        matrix = calibration.temperatures[0] * _to_outputs(self.task.width)
        recall = repeats.recall(held_out, calibration.probabilities)
        return Fitted(process.mapped(matrix, calibration.offsets @ matrix), np.zeros(0), float(unexplained), recall)


def _thinned(repeats: Repeats) -> tuple[Repeats, np.ndarray]:
    """Fewer points of the commonest class, and the shift of the outputs that makes up for them.

    A lone leaf with only a handful of the rarer classes would learn little of them. Keeping a share s of a class adds
    log s to its log odds, and changes nothing else (King and Zeng, 2001). Points that have other classes too, or many
    observations, all stay, with that share of the class's weight.
    """
    is_common = repeats.labels == np.bincount(repeats.labels).argmax()
    others = np.count_nonzero(~is_common)
    share = min(max(MOST_LINKED - others, _MOST_ODDS * others) / np.count_nonzero(is_common), 1)
    stays = (np.bincount(repeats.point_of)[repeats.point_of] > 1) | (share * repeats.weights >= 1)
    is_drawn = is_common & ~stays
    is_kept = np.cumsum(is_drawn) <= round(share * is_drawn.sum())
    factors = np.where(is_drawn, is_kept, np.where(is_common, share, 1))
    every, own = (np.bincount(repeats.labels, repeats.weights * f, repeats.truths.shape[1]) for f in (1, factors))
    raised = np.log(np.divide(every, own, out=np.ones(len(own)), where=own > 0))
    return repeats.scaled(factors), raised @ _to_outputs(len(raised))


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


def _error_quantiles(checked: Checked) -> np.ndarray:
    """By the rank (n + 1) · level, a new row's error falls below the quantile with just that chance."""
    errors = np.abs(checked.outputs[:, 0] - checked.labels.ravel()) / np.sqrt(checked.variances)
    order = np.argsort(errors)
    last = np.cumsum(counts := checked.observations[order])
    ranks = np.column_stack([last - counts + 1, last]).ravel()
    return np.interp(np.linspace(0, last[-1] + 1, _QUANTILES), ranks, np.repeat(errors[order], 2))
