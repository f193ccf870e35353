"""The default search, by public names alone, so that any release can run it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from side import Timed, serve

from dmckp import MKLClassifierCV


def search(data: Mapping[str, np.ndarray]) -> Timed:
    table, y = pd.read_parquet(str(data["table"])), data["y"]
    MKLClassifierCV().fit(table[::50], y[::50])  # loads the compiled code
    return lambda: {"best": MKLClassifierCV().fit(table, y).best_score_}


if __name__ == "__main__":
    serve({"search": search})
