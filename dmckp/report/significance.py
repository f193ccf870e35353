"""Whether methods differ over many datasets (Demšar, JMLR 2006; Benavoli, Corani and Mangili, JMLR 2016)."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy  # loads scipy.stats on first use

from dmckp.report.ranking import average_ranks, comparable

ALPHA = 0.05
FEWEST_DATASETS = 3


@dataclass
class Comparison:
    datasets: int  # on which the ranked methods are all paired; 0 if too few for a test
    ranks: pd.Series  # on those; the best first
    friedman: tuple[float, float] | None  # χ² and p; two methods have only their pairwise test
    pairs: pd.DataFrame  # better, worse, wins, ties, losses, gain (the median), p, holm, differ

    @property
    def critical_difference(self) -> float:
        """Nemenyi's."""
        count = len(self.ranks)
        spread = scipy.stats.studentized_range.ppf(1 - ALPHA, count, np.inf)
        return float(spread * math.sqrt(count * (count + 1) / (12 * self.datasets)))

    @property
    def groups(self) -> list[tuple[int, int]]:
        """The longest runs of ranks, as first and last, within which no pair differs significantly."""
        place = {name: k for k, name in enumerate(self.ranks.index)}
        apart = self.pairs[self.pairs["differ"]]
        named = zip(apart["better"], apart["worse"], strict=True)
        splits = [sorted((place[a], place[b])) for a, b in named if a in place and b in place]
        runs: list[tuple[int, int]] = []
        for first in range(len(place)):
            last = min((b for a, b in splits if a >= first), default=len(place)) - 1
            if last > first and (not runs or last > runs[-1][1]):
                runs.append((first, last))
        return runs


def compare(merits: pd.DataFrame, paired: Callable[[list[str]], pd.DataFrame] | None = None) -> Comparison | None:
    """Each pair over the datasets that both have. Splits of one dataset share rows, and cannot stand in for them.

    `paired` gives some methods' merits where they were tested on the same rows; by default they always were.
    """
    paired = paired or (lambda methods: merits[methods].dropna())
    ranked = list(average_ranks(comparable(merits)).sort_values(kind="stable").index)
    rows = []
    for better, worse in itertools.combinations([*ranked, *merits.columns.drop(ranked)], 2):
        both = paired([better, worse]).round(12)
        gains = (both[better] - both[worse]).round(12)
        if worse not in ranked and gains.median() < 0:
            better, worse, gains = worse, better, -gains
        p = wilcoxon(gains.to_numpy()) if len(gains) >= FEWEST_DATASETS else math.nan
        rows.append((better, worse, (gains > 0).sum(), (gains == 0).sum(), (gains < 0).sum(), gains.median(), p))
    pairs = pd.DataFrame(rows, columns=["better", "worse", "wins", "ties", "losses", "gain", "p"])
    if pairs["p"].isna().all():
        return None
    scores = paired(ranked).round(12)
    datasets = len(scores) if len(scores) >= FEWEST_DATASETS else 0
    friedman = _friedman(scores) if datasets and len(ranked) > 2 else None
    pairs["holm"] = holm(pairs["p"].to_numpy())
    pairs["differ"] = pairs["holm"] < ALPHA
    if friedman and friedman[1] >= ALPHA:
        pairs.loc[pairs["better"].isin(ranked) & pairs["worse"].isin(ranked), "differ"] = False
    return Comparison(datasets, average_ranks(scores).sort_values(kind="stable"), friedman, pairs)


def _friedman(scores: pd.DataFrame) -> tuple[float, float]:
    if (scores.nunique(axis=1) == 1).all():
        return 0.0, 1.0
    statistic, p = scipy.stats.friedmanchisquare(*scores.to_numpy().T)
    return float(statistic), float(p)


def wilcoxon(gains: np.ndarray) -> float:
    """The two-sided p-value of the signed-rank test, with ties split as in Demšar's section 3.1.3.

    Zeros are ranked too, and half of their ranks go to each side; of an odd number of them, one is ignored.
    As in his table of critical values, the null distribution gives every rank either sign. It is counted exactly,
    where SciPy's method for tied ranks depends on the number of datasets and on its release.
    """
    zeros = np.flatnonzero(gains == 0)
    gains = np.delete(gains, zeros[: len(zeros) % 2])
    ranks = (2 * scipy.stats.rankdata(np.abs(gains))).astype(int)  # doubled, so that average ranks are whole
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
    """Holm's adjusted p-values: the k-th least of m is multiplied by m − k + 1, and none falls below an earlier.

    NaN is a test that was not made, and does not count.
    """
    made = np.count_nonzero(~np.isnan(p))
    order = np.argsort(p, kind="stable")[:made]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(made, 0, -1)), 1)
    return adjusted
