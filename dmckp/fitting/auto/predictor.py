"""The model with nothing to tune, on encoded rows: which parts its process gets, and what it predicts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dmckp.errors import InputError
from dmckp.fitting.auto.repeats import hashes, recalled
from dmckp.fitting.auto.training_set import TrainingSet
from dmckp.fitting.unseen_values import NewRows
from dmckp.gp import inference
from dmckp.gp.column_weights import ColumnWeights
from dmckp.gp.likelihoods import LIKELIHOODS, Likelihood
from dmckp.gp.process import GaussianProcess, TermLearner
from dmckp.gp.rows import Rows
from dmckp.gp.view_weights import KnownPlanes, ViewWeights
from dmckp.kernels import ColumnWeighted, Features
from dmckp.runtime.threads import one_thread
from dmckp.stack import Resources
from dmckp.views.automatic import MOST_BLENDED

TRIAL_ROWS = 1500
WELL_EXPLAINED = 0.5  # the share of the loss that is left, below which other likelihoods are tried
MARGIN = 0.75  # held-out errors flatter those, whose weights fit the rows more closely
_MATRICES = 3  # of all rows against all, that a sum over views holds at once


@dataclass(eq=False)
class Predictor:
    training: TrainingSet
    process: GaussianProcess  # it gives numbers, or calibrated log odds
    support: np.ndarray  # the process's rows, among the training set's
    errors: np.ndarray  # this and the next as in `Calibrated`
    unexplained: float = 1.0
    recall: float = 0.0  # how much a training row counts for a new one that equals it, where the process counts 1
    heeds_unseen: bool = True  # whether blanks and far values move the outputs

    @classmethod
    def fit(
        cls,
        training: TrainingSet,
        resources: Resources,
        views: list[int] | None = None,
        known: KnownPlanes | None = None,
    ) -> "Predictor":
        """On all views, or as if there were only these. Fits to one training set may share what is `known`."""
        views, link = views or training.views, training.link
        shift: np.ndarray | float = 0.0
        repeats = training.repeats(views if training.shares_columns else training.views)
        learner: TermLearner = ViewWeights(training.families, views, {} if known is None else known)
        if training.shares_columns:
            columns = Features(training.rows.matrix(views), training.weights, binary=False)
            learner = ColumnWeights(ColumnWeighted().resolved(columns), views)
            if len(repeats.rows) > inference.MOST_LINKED:
                repeats, shift = link.thinned(repeats)
        else:
            _check_size(len(repeats.rows), resources)
        rows = replace(training.rows.take(repeats.rows), groups=repeats.groups)

        def fit(likelihood: type[Likelihood], count: int) -> Predictor:
            given = rows.head(count), repeats.points.head(count), learner, likelihood, resources, training.leaf_size
            process, held_out = GaussianProcess.fit(*given)
            process, errors, unexplained, means_of = link.calibrated(process, repeats, held_out)
            process, recall = replace(process, biases=process.biases + shift), repeats.recall(held_out, means_of)
            return cls(training, process, repeats.rows[:count], errors, unexplained, recall)

        # Sums over views, and lone leaves, solve just once.
        may_iterate = training.shares_columns and len(rows) <= inference.MOST_LINKED
        with one_thread():
            return _best([k for k in LIKELIHOODS[training.task.kind] if may_iterate or k.passes == 1], fit, len(rows))

    def outputs(self, views: Sequence[Features]) -> np.ndarray:
        """The process's own."""
        return self.process.outputs(Rows(views))

    def predictions(self, new: NewRows) -> np.ndarray:
        """The outputs, allowing for values that training never showed, and for copies of training rows."""
        link, outputs = self.training.link, self.outputs(new.views)
        outputs = link.with_unseen(new, outputs) if self.heeds_unseen else outputs
        if self.recall:
            known, means, counts = self.training.copied
            found = known.get_indexer(hashes(new.views))
            rows = np.flatnonzero((found >= 0) & (counts[found] > 0))
            drawn = recalled(link.means_of(outputs[rows]), means[found[rows]], self.recall * counts[found[rows]])
            outputs[rows] = link.outputs_of(drawn)
        return outputs


def _best(kinds: list[type[Likelihood]], fit: Callable[[type[Likelihood], int], Predictor], count: int) -> Predictor:
    """The held-out loss decides; on a large table, that of a trial on some of its rows.

    A softmax suits classes that overlap or are rare. Where they lie apart, least squares may do better.
    """
    trial = TRIAL_ROWS if count > 3 * TRIAL_ROWS and len(kinds) > 1 else count
    chosen, best = kinds[0], fit(kinds[0], trial)
    for kind in kinds[1:] if best.unexplained < WELL_EXPLAINED else ():
        if (other := fit(kind, trial)).unexplained < MARGIN * best.unexplained:
            chosen, best = kind, other
    return best if trial == count else fit(chosen, count)


def _check_size(count: int, resources: Resources) -> None:
    if count > (most := min(MOST_BLENDED, int((resources.memory / 8 / _MATRICES) ** 0.5))):
        other = "Raise the memory limit; or use" if count <= MOST_BLENDED else "Use"
        raise InputError(
            f"On such views, the model with nothing to tune takes {most:,} rows, not {count:,}. "
            f"{other} MKLClassifierCV, MKLRegressor or --learner, which work tile by tile."
        )
