"""The default search, by public names alone, so that any release can run it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from side import Timed, serve

from dmckp import MKLClassifierCV


def search(data: Mapping[str, np.ndarray]) -> Timed:
    words = pd.DataFrame(np.array(list("abcd"))[data["codes"]]).add_prefix("c")
    table, y = pd.DataFrame(data["numbers"]).add_prefix("x").join(words), data["y"]
    MKLClassifierCV(Cs=[1], lams=[0.5]).fit(table[::10], y[::10])  # loads the compiled code
    return lambda: {"best": MKLClassifierCV().fit(table, y).best_score_}


if __name__ == "__main__":
    serve({"search": search})
