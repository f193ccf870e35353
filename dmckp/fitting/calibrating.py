"""Probabilities for a method that gives only margins, from rows that it did not train on."""

from functools import partial
from typing import Any

import numpy as np

from dmckp.fitting.folds import Fold
from dmckp.fitting.method import Method
from dmckp.fitting.problem import Problem
from dmckp.runtime.jobs import Job, Steps
from dmckp.tasks.calibration import Calibration, calibrate


def calibration_of(best: Method, problem: Problem, folds: list[Fold], key: str) -> Steps:
    """None, if there are no folds, or the method has probabilities of its own."""
    if not folds or best.has_probabilities:
        return None
    parts, size = [partial(best.sweep, fold) for fold in folds], best.plane_bytes(problem, len(folds[0].train))
    (found,) = yield [Job(key, problem, parts, partial(_calibrated, folds), plane_bytes=size)]
    return Calibration(*map(np.array, found))


def _calibrated(folds: list[Fold], problem: Problem, sweeps: list[Any]) -> Calibration:
    rows, weights = np.concatenate([fold.held_out for fold in folds]), problem.data.row_weights
    margins = np.concatenate([sweep.outputs.margins()[0, 0] for sweep in sweeps])
    return calibrate(margins, problem.labels[rows], None if weights is None else weights[rows])
