"""Whether methods differ over many datasets (Demšar, JMLR 2006; Benavoli, Corani and Mangili, JMLR 2016)."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from dmckp.report.scores import average_ranks

ALPHA = 0.05
FEWEST_DATASETS = 3


@dataclass
class Comparison:
    datasets: int
    ranks: pd.Series  # the best first
    friedman: tuple[float, float] | None  # χ² and p; two methods have only their pairwise test
    pairs: pd.DataFrame  # better, worse, wins, ties, losses, p, holm, differ

    @property
    def critical_difference(self) -> float:
        """Nemenyi's."""
        count = len(self.ranks)
        spread = stats.studentized_range.ppf(1 - ALPHA, count, np.inf)
        return float(spread * math.sqrt(count * (count + 1) / (12 * self.datasets)))

    @property
    def groups(self) -> list[tuple[int, int]]:
        """The longest runs of ranks, as first and last, within which no pair differs significantly."""
        place = {name: k for k, name in enumerate(self.ranks.index)}
        apart = self.pairs[self.pairs["differ"]]
        splits = [(place[a], place[b]) for a, b in zip(apart["better"], apart["worse"], strict=True)]
        runs: list[tuple[int, int]] = []
        for first in range(len(place)):
            last = min((b for a, b in splits if a >= first), default=len(place)) - 1
            if last > first and (not runs or last > runs[-1][1]):
                runs.append((first, last))
        return runs


def compare(means: pd.DataFrame) -> Comparison | None:
    """Over the datasets that every method has. Splits of one dataset share rows, and cannot stand in for them."""
    scores = means.dropna().round(12)
    if len(scores) < FEWEST_DATASETS or scores.shape[1] < 2:
        return None
    ranks = average_ranks(scores).sort_values(kind="stable")
    friedman = None
    if len(ranks) > 2:
        all_tied = (scores.nunique(axis=1) == 1).all()
        statistic, p = (0.0, 1.0) if all_tied else stats.friedmanchisquare(*scores.to_numpy().T)
        friedman = float(statistic), float(p)
    rows = []
    for better, worse in itertools.combinations(ranks.index, 2):
        gains = (scores[better] - scores[worse]).round(12).to_numpy()
        rows.append((better, worse, (gains > 0).sum(), (gains == 0).sum(), (gains < 0).sum(), wilcoxon(gains)))
    pairs = pd.DataFrame(rows, columns=["better", "worse", "wins", "ties", "losses", "p"])
    pairs["holm"] = holm(pairs["p"].to_numpy())
    pairs["differ"] = (pairs["holm"] < ALPHA) & (friedman is None or friedman[1] < ALPHA)
    return Comparison(len(scores), ranks, friedman, pairs)


def wilcoxon(gains: np.ndarray) -> float:
    """The two-sided p-value of the signed-rank test, with ties split as in Demšar's section 3.1.3.

    Zeros are ranked too, and half of their ranks go to each side; of an odd number of them, one is ignored.
    As in his table of critical values, the null distribution gives every rank either sign. It is counted exactly,
    where SciPy's method for tied ranks depends on the number of datasets and on its release.
    """
    zeros = np.flatnonzero(gains == 0)
    gains = np.delete(gains, zeros[: len(zeros) % 2])
    ranks = (2 * stats.rankdata(np.abs(gains))).astype(int)  # doubled, so that average ranks are whole
    statistic = min(ranks[gains > 0].sum(), ranks[gains < 0].sum()) + ranks[gains == 0].sum() // 2
    chances = np.zeros(statistic + 1)  # of each sum of the positive ranks, up to the statistic
    chances[0] = 1
    for rank in ranks:
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    return min(2 * float(chances.sum()), 1.0)


def fewest_datasets_to_differ(methods: int) -> int:
    """Winning on all n datasets has p = 2 / 2ⁿ, and Holm multiplies the least p by the number of pairs."""
    return next(n for n in itertools.count(1) if math.comb(methods, 2) * 2 / 2**n < ALPHA)


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values: the k-th least of m is multiplied by m − k + 1, and none falls below an earlier."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted
