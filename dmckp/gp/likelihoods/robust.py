"""The robust likelihood: noise is normal, but a few targets may be wild, as a code for "missing" is.

Distances from the median that have a Pareto tail of index 1/γ have gaps between their logarithms that are exponential,
of mean γ at the most (Hill, 1975). Lighter tails have less. A value is wild if it lies beyond a gap that the tail below
cannot account for, and the features do not account for it either. So real heavy tails keep all their weight.
"""

import numpy as np

from dmckp.gp.likelihoods.gaussian import Gaussian
from dmckp.gp.likelihoods.likelihood import Trial

MOST_VALUES, MOST_SHARE = 5, 0.1  # distinct wild values on each side, and their share of the rows
_CODES = [10.0**k - last for k in range(2, 10) for last in (1, 2, 3)]  # such as 9999, which may fill nearly half
_TAIL, _LEAST_TAIL = 20, 5  # distinct values that γ is estimated from; or a tenth, if that is more
_LEAST_RATIO, _BLIND_RATIO = 2.5, 100.0  # of the distances across a gap; the latter, where γ is unknown
_LEAST_DEVIATIONS = 5.0  # of the other values; a nearer one does little harm
_EXPLAINED = 0.25  # of a value's distance from the median, by a model that has not seen it
_TRIAL_ROWS = 400


class Robust(Gaussian):
    @classmethod
    def outliers(cls, y: np.ndarray, weights: np.ndarray, hashes: np.ndarray, trial: Trial) -> np.ndarray:
        """A model is tried only if some values lie far out."""
        kept = every = np.arange(len(y))
        while (is_far := far_out(y[kept], weights[kept])).any():  # the wildest may have hidden others
            wild = _unexplained(y, hashes, kept[is_far], kept[~is_far], trial)
            kept = np.setdiff1d(kept, wild)
            if len(wild) in (0, is_far.sum()):
                break
        return np.setdiff1d(every, kept, assume_unique=True)


def far_out(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    values, codes = np.unique(y, return_inverse=True)
    shares = np.bincount(codes, weights) / weights.sum()
    away = values - values[np.searchsorted(np.cumsum(shares), 0.5 - 1e-9)]
    is_far, allowances = np.zeros(len(values), bool), np.where(np.isin(np.abs(values), _CODES), 0.22, 1)
    for _ in range(2):  # the second time without the other side's, which would hide this one's
        for side in (away, -away):
            own = np.flatnonzero(side > 0)
            own = own[np.argsort(-side[own])]
            for count in range(min(MOST_VALUES, len(own)), 0, -1):
                is_rest = ~is_far
                is_rest[own[:count]] = False
                nearest, tail = side[own[count - 1]], side[own[count:]]
                tail = tail if len(tail) >= 2 * _LEAST_TAIL else np.unique(np.abs(away[is_rest & (away != 0)]))[::-1]
                if shares[~is_rest] @ allowances[~is_rest] <= MOST_SHARE and len(tail) and _is_beyond(nearest, tail):
                    is_far[own[:count]] |= _does_harm(nearest, away[is_rest], shares[is_rest])
    return is_far[codes]


def _does_harm(distance: float, others: np.ndarray, shares: np.ndarray) -> bool:
    return bool(distance > _LEAST_DEVIATIONS * np.sqrt(np.average(others**2, weights=shares)))


def _is_beyond(distance: float, tail: np.ndarray) -> bool:
    """Given the distances below it, descending. Where the tail is heavy the gap must be wider still."""
    if (count := min(max(_TAIL, len(tail) // 10), len(tail) // 2)) < _LEAST_TAIL:
        return bool(distance > _BLIND_RATIO * tail[0])
    gamma = np.log(tail[:count] / tail[count]).mean()
    return bool(np.log(distance / tail[0]) > max(np.log(_LEAST_RATIO), 5 * gamma, 10 * gamma**2))


def _unexplained(y: np.ndarray, hashes: np.ndarray, far: np.ndarray, others: np.ndarray, trial: Trial) -> np.ndarray:
    """Each half of the far rows is predicted from the other half and a sample of the rest."""

    def sample(rows: np.ndarray) -> np.ndarray:
        return rows[np.unique(hashes[rows], return_index=True)[1][:_TRIAL_ROWS]]

    others = sample(others)
    is_measured = len(np.unique(y[others])) > len(others) / 2  # then equal values are a code, and vouch for nothing
    halves, wild = np.unique(y[far] if is_measured else hashes[far], return_inverse=True)[1] % 2, []
    for half in np.unique(halves):
        tried = far[halves == half]
        found = trial(np.union1d(others, sample(far[halves != half])), tried)
        wild.append(tried[np.abs(y[tried] - found) > (1 - _EXPLAINED) * np.abs(y[tried] - np.median(y[others]))])
    return np.concatenate(wild)
