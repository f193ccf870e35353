"""The likelihoods of a process."""

from dmckp.gp.likelihoods.gaussian import Gaussian
from dmckp.gp.likelihoods.likelihood import Likelihood, Points
from dmckp.gp.likelihoods.robust import Robust
from dmckp.gp.likelihoods.softmax import Softmax

__all__ = ["LIKELIHOODS", "Gaussian", "Likelihood", "Points", "Softmax"]

# By task. The first is the default; a later one is tried where that leaves little unexplained.
LIKELIHOODS: dict[str, list[type[Likelihood]]] = {
    "classification": [Softmax, Gaussian],
    "regression": [Robust],
}
