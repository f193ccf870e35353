"""The same programs by cvxopt's interior-point method: slow, dense and independent."""

import numpy as np

from dmckp.solver.program import CAPPED, OPTIMAL, UNBOUNDED, Program, Solution

# cvxopt's default absolute tolerance is far above a margin of 1e-9.
_OPTIONS = {"show_progress": False, "abstol": 1e-14, "reltol": 1e-10, "feastol": 1e-10, "maxiters": 200}


class ReferenceKernel:
    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = matrix
        self.diagonal = matrix.diagonal()

    def minimise(self, program: Program, starts: np.ndarray) -> Solution:
        matrix = self.matrix + program.ridge * np.eye(len(self.matrix))
        if program.most_mass < np.inf:
            solved = [_hard_margin(matrix, program)]
        else:
            solved = [_boxed(matrix, program, scale) for scale in program.scales]
        v, biases, statuses = map(np.array, zip(*solved, strict=True))
        return Solution(v, biases, ((v @ matrix / 2 + program.linear) * v).sum(axis=1), statuses)


def _boxed(matrix: np.ndarray, program: Program, scale: float) -> tuple[np.ndarray, float, int]:
    bounds = scale * program.lower, scale * program.upper
    v, multipliers, status = _qp(matrix, program.linear, *bounds, np.ones((1, len(matrix))), [program.total])
    return v, multipliers[0], status


def _hard_margin(matrix: np.ndarray, program: Program) -> tuple[np.ndarray, float, int]:
    """Through the nearest points of the two hulls, a problem that stays bounded where they overlap."""
    classes = np.array([program.linear < 0, program.linear > 0], float)
    v, multipliers, status = _qp(matrix, 0 * program.linear, program.lower, program.upper, classes, [1, -1])
    distance = v @ matrix @ v
    if distance * program.most_mass < 8:
        return v * program.most_mass, 0.0, UNBOUNDED
    return 2 * v / distance, multipliers.sum() / distance, status


def _qp(
    matrix: np.ndarray,
    linear: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    sums: np.ndarray,
    totals: list[float],
) -> tuple[np.ndarray, np.ndarray, int]:
    import cvxopt

    above, below = np.flatnonzero(np.isfinite(upper)), np.flatnonzero(np.isfinite(lower))
    signs = [1.0] * len(above) + [-1.0] * len(below)
    bounds = cvxopt.spmatrix(signs, range(len(signs)), [*above.tolist(), *below.tolist()], (len(signs), len(matrix)))
    dense = [
        cvxopt.matrix(np.array(each, float))
        for each in (matrix, linear, np.r_[upper[above], -lower[below]], sums, totals)
    ]
    result = cvxopt.solvers.qp(*dense[:2], bounds, *dense[2:], options=_OPTIONS)
    # At these tolerances cvxopt may stop on rounding, at a point that is good all the same.
    solved = result["status"] == "optimal" or result["gap"] <= max(1e-12, 1e-6 * abs(result["primal objective"]))
    v = np.clip(np.array(result["x"]).ravel(), lower, upper)
    return v, np.array(result["y"]).ravel(), OPTIMAL if solved else CAPPED
