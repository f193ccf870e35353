"""scikit-learn estimators and model files: thin layers over the code that the benchmarks run."""

from dmckp.models import measures
from dmckp.models.classifier import MKLClassifier, load_model
from dmckp.models.precomputed import Precomputed
from dmckp.models.tuning import MKLClassifierCV

__all__ = ["MKLClassifier", "MKLClassifierCV", "Precomputed", "load_model", "measures"]
