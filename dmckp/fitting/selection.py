"""Selecting a method's best candidate and refitting it. The estimators and every cell of a run go through here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from dmckp.fitting.calibrating import calibration_of
from dmckp.fitting.folds import Fold, Split
from dmckp.fitting.method import GridMethod, Method, Sweep
from dmckp.fitting.problem import Problem
from dmckp.fitting.search import TASK_SECONDS, Choice, Search, in_runs
from dmckp.runtime.jobs import Job, Steps
from dmckp.tasks import Metric
from dmckp.tasks.calibration import Calibration

Finish = Callable[[Problem, Sweep], Any]  # runs beside the refit, so that only its value travels


class Selection(NamedTuple):
    method: GridMethod  # with the candidates that were validated
    choice: Choice
    best: GridMethod  # with the one candidate and C
    refit: Any  # what `finish` made of it
    notes: dict[str, Any]  # of the shortlist


def select_and_refit(
    method: GridMethod,
    problem: Problem,
    split: Split,
    metric: Metric,
    finish: Finish,
    key: str,
    final: Problem | None = None,
    calibrating: Sequence[Fold] = (),
) -> Steps:
    """With no folds to validate on, the first candidate is taken.

    An estimator's search is alone, and has the refit's kernels ready in `final`.
    Given folds for `calibrating`, the sweep that `finish` gets has a calibration.
    """
    method, notes = yield from method.shortlist(problem, split.final, key)
    search = Search(method, split.validation if method.is_validated else [], is_alone=final is not None)
    choice = search.choose((yield search.jobs(key, problem, metric)), metric)
    best = replace(method.only([choice.candidate]), Cs=[method.Cs[choice.C]])
    if calibration := (yield from calibration_of(best, problem, list(calibrating), f"{key}-calibration")):
        finish, key = partial(_with_calibration, finish, calibration), f"{key}-calibrated"
    (refit,) = yield [refit_job(best, final or problem, split.final, finish, f"{key}-refit")]
    return Selection(method, choice, best, refit, notes)


def estimated_work(method: Method, split: Split) -> tuple[float, int]:
    """Rough seconds, and tasks."""
    pieces = []
    if isinstance(method, GridMethod):
        pieces = Search(method.expected(), split.validation * method.is_validated).pieces
    parts, seconds = refit_parts(method, split.final)
    return seconds + sum(piece.seconds for piece in pieces), len(parts) + sum(len(piece.runs) for piece in pieces)


def refit_job(best: Method, problem: Problem, fold: Fold, finish: Finish, key: str) -> Job:
    parts, seconds = refit_parts(best, fold)
    size = best.plane_bytes(problem, len(fold.train))
    return Job(key, problem, [partial(part.sweep, fold) for part in parts], partial(_finished, finish), seconds, size)


def refit_parts(method: Method, fold: Fold) -> tuple[list[Method], float]:
    """The method on runs of its subproblems, and a rough time for them all at one C."""
    each = method.seconds(*map(len, fold)) / 2
    if not isinstance(method, GridMethod):
        return [method], each
    runs = in_runs(method.subproblems, max(TASK_SECONDS / each, 4))
    return [replace(method, subproblems=run) for run in runs], each * len(method.subproblems)


def _with_calibration(finish: Finish, calibration: Calibration, problem: Problem, sweep: Sweep) -> Any:
    return finish(problem, replace(sweep, calibration=calibration))


def _finished(finish: Finish, problem: Problem, parts: list[Sweep]) -> Any:
    return finish(problem, Sweep.joined(problem.task, parts))
