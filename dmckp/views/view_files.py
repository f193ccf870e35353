"""Views from files, as `--view NAME=FILE` gives them."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dmckp.data.readers import read_keyed
from dmckp.errors import InputError
from dmckp.io import Conventions, ReadOptions
from dmckp.io.matrices import open_matrices
from dmckp.views.joining import census, join
from dmckp.views.matrix_encoding import MOST_SAMPLES
from dmckp.views.orientation import has_samples_across, spelt, transposed, with_repeats_averaged


def read_view(path: str, key: str, reading: ReadOptions) -> pd.DataFrame:
    """Indexed by its key, or else by its first column. Which axis holds the samples is left open."""
    if "://" in path or path.lower().endswith(".npy") or (Path(path) / "zarr.json").is_file():
        return _array(path)
    # What says where one file's table lies, or names its columns, is not for the others.
    options = ReadOptions(header=True, decimal=reading.decimal, encoding=reading.encoding, missing=reading.missing)
    frame = read_keyed(path, options, key)
    lines, frame.attrs = frame.attrs.get("lines"), {}
    ids = ids_in(frame, key, path, lines)
    del frame[key]
    if not frame.shape[1]:
        raise InputError(f"{path} has no column beside its ids. Check its separator.")
    return frame.set_axis(ids)


def ids_in(frame: pd.DataFrame, key: str, path: str, lines: np.ndarray | None) -> pd.Index:
    if (absent := frame[key].isna().to_numpy()).any():
        place = f"row {absent.argmax() + 1}" if lines is None else f"line {lines[absent.argmax()]}"
        raise InputError(f"The id is missing in {place} of {path}. Fill it in, or remove the row.")
    return pd.Index(frame[key].to_numpy(object), name=key)


def joined_files(
    own: Mapping[str, pd.DataFrame],
    files: Mapping[str, str],
    ids: pd.Index | None,
    found: Conventions,
    reading: ReadOptions,
    trained: Mapping[str, Sequence[str]] = {},
) -> pd.DataFrame:
    """The files' views after a table's `own`, on these samples or else on all. `trained` has a model's columns."""
    frames, reading = dict(own), replace(reading, missing=[*found.missing, *reading.missing])
    for name, path in files.items():
        frames[name] = _with_samples_down(name, read_view(path, found.key or "id", reading), ids, trained.get(name, ()))
    joined = join(frames, ids)
    warnings.warn(census(frames, joined.index), stacklevel=2)
    return joined


def _with_samples_down(name: str, frame: pd.DataFrame, ids: pd.Index | None, features: Sequence[str]) -> pd.DataFrame:
    """The reader numbers columns that repeat a name. That is undone, unless a model has them so numbered."""
    samples = set() if ids is None else set(spelt(ids))
    plain = pd.Index([re.sub(r" \(\d+\)$", "", each) for each in frame.columns])
    is_repeat = plain.isin(frame.columns) & ~frame.columns.isin([*samples, *features])
    frame = frame.set_axis(plain.where(is_repeat, frame.columns), axis=1)
    if has_samples_across(name, frame, samples, features):
        frame = transposed(name, frame, samples)
        names = pd.Series(frame.columns)
        numbered = names + " (" + (names.groupby(names).cumcount() + 1).astype(str) + ")"
        frame = frame.set_axis(numbered.where(numbered.isin(features), names), axis=1)
    return with_repeats_averaged(name, frame)


def _array(path: str) -> pd.DataFrame:
    """A .npy file or a cube. Of several kernels, the mean is taken."""
    matrices, beside = open_matrices(path)[0], Path(path.rstrip("/")).with_suffix(".ids")
    rows, columns = matrices[0].shape
    if not beside.is_file():
        raise InputError(
            f"{path} needs its samples' ids: write them to {beside}, one on each line, in the rows' order."
        )
    table = read_keyed(beside, ReadOptions("csv", "tab", header=False), "first")
    if len(ids := ids_in(table, "first", str(beside), table.attrs["lines"])) != rows:
        raise InputError(
            f"{beside} has {len(ids):,} ids, but {path} has {rows:,} rows. Give one for each, and no header."
        )
    if rows == columns > MOST_SAMPLES:
        raise InputError(f'{path} has more than {MOST_SAMPLES:,} samples. In Python, kernels="precomputed" takes it.')
    values = sum(np.asarray(each, np.float64) for each in matrices) / len(matrices)
    return pd.DataFrame(values, ids, ids if rows == columns else [f"column {k + 1}" for k in range(columns)])
