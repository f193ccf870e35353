"""Whether methods differ on one dataset, whose splits share their rows."""

import itertools
import math

import numpy as np
import pandas as pd
import scipy  # loads scipy.special on first use

from dmckp.report.ranking import Ranking
from dmckp.report.significance import ALPHA, FEWEST_DATASETS, holm
from dmckp.tasks import METRICS


def corrected_t_test(gains: np.ndarray, test_ratio: float) -> tuple[float, float]:
    """Half the width of the mean gain's 95% interval, and the two-sided p-value.

    The corrected resampled t-test of Nadeau and Bengio (Machine Learning 52, 2003): over k splits,
    t = mean / √((1/k + n_test/n_train) s²), with k − 1 degrees of freedom. Both are NaN where the noise cannot be
    measured: on one split, and where all give the same gain other than 0.
    """
    count = len(gains)
    if count < 2:
        return math.nan, math.nan
    if np.ptp(gains) <= 1e-9 * np.abs(gains).max():
        return (math.nan, math.nan) if gains.any() else (0.0, 1.0)
    error = math.sqrt((1 / count + test_ratio) * gains.var(ddof=1))
    p = 2 * scipy.special.stdtr(count - 1, -abs(gains.mean()) / error)
    return float(error * scipy.special.stdtrit(count - 1, 1 - ALPHA / 2)), float(p)


def differences(ranking: Ranking) -> pd.DataFrame:
    """Each pair of methods on its one dataset, over the splits that both have. A gain is in favour of the better.

    Holm's correction is over all pairs, since the leader is known only from these same scores.
    """
    scores, rows = METRICS[ranking.metrics[0]].sign * ranking.splits.droplevel(["dataset", "metric"]), []
    ratios = ranking.rows.groupby("test")["test_ratio"].max()
    for better, worse in itertools.combinations(ranking.ranks.index, 2):
        gains = (scores[better] - scores[worse]).dropna()
        gains = gains.mask(gains.abs() < 1e-12 * scores[better].abs().max(), 0)  # rounding is no difference
        ratio = ratios[gains.index].mean()
        rows.append((better, worse, len(gains), ratio, gains.mean(), *corrected_t_test(gains.to_numpy(), ratio)))
    pairs = pd.DataFrame(rows, columns=["better", "worse", "splits", "test_ratio", "gain", "margin", "p"])
    pairs["holm"] = holm(pairs["p"].to_numpy(float))
    return pairs.assign(differ=pairs["holm"] < ALPHA)


def per_dataset(ranking: Ranking) -> list[Ranking]:
    """The datasets of those methods that have too few for a test over datasets."""
    has = ranking.means.notna()
    few = has.loc[:, has.sum() < FEWEST_DATASETS].any(axis=1)
    return [ranking.on(*dataset) for dataset in has.index[few]]
