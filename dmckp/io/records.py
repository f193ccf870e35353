"""Records of a sequence, tree, molecule or graph each, as a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dmckp.io.cells import Columns, texts
from dmckp.io.frames import cell_frame
from dmckp.io.request import Request


def table_of(
    fields: Mapping[str, Sequence[str]], name: str, objects: Sequence[Any], lines: Any, request: Request
) -> pd.DataFrame:
    """Where a target or a key is named, `id` and `label` come only if asked for: nothing may learn from them."""
    asked = {request.target, request.key, *request.text}
    asked |= {"id"} if request.key or "first" in asked else set()
    takes_all = request.target is None and request.key is None
    kept = {key: own for key, own in fields.items() if takes_all or key in asked or key not in ("id", "label")}
    if request.target is not None and request.target not in fields:
        others = ", ".join(repr(key) for key in fields if key != "id")
        cure = f"Choose from: {others}." if others else "Put the targets in a table, and give this file as a --view."
        raise request.error(f"It has no target called {request.target!r}. {cure}")
    cells = texts([text for own in kept.values() for text in own])
    declared = {0: "text"} if "id" in kept else {}
    frame = cell_frame(Columns(list(kept), cells, None if lines is None else np.array(lines), declared), request)
    facts, frame.attrs, request.settled.declared[name] = frame.attrs, {}, name
    frame[name] = np.fromiter(objects, object, len(objects))
    frame.attrs = facts
    return frame
