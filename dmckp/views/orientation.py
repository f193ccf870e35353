"""Which axis of a view holds the samples, and which of its lines are samples and features."""

import re
import warnings
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import pandas as pd

from dmckp.errors import InputError
from dmckp.io.columns import is_numeric, spell
from dmckp.io.request import listed, tidy

# What featureCounts, BED files and their like put beside the samples. Alone, a start or an end may be a sample.
_ANNOTATION = re.compile(
    r"chr|chrom(osome)?(name)?|seqnames?|strand|pos(ition)?|width|(gene|transcript|eff(ective)?)?length|entrez(gene)?(id)?"
)
_BOUND = re.compile(r"(chrom|gene)?(start|end|stop)(position)?")


def spelt(ids: Iterable[Any]) -> pd.Index:
    """A file's header gives the id 7 as text, and its first column as a number."""
    return pd.Index([tidy(spell(each)) for each in ids], dtype=object)


def likeness(text: str) -> str:
    """Without case, punctuation, leading zeros, and the X that R puts before a digit."""
    return " ".join(part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]+", re.sub(r"^X(?=\d)", "", text).casefold()))


def has_samples_across(name: str, frame: pd.DataFrame, samples: set[str], features: Sequence[str] = ()) -> bool:
    """By the samples that are wanted, or else by a model's features. A matrix has them on both axes, and stays."""
    if _has_no_names(frame):
        return False
    down, across = map(spelt, frame.axes)
    if samples and not _are_numbers_among(down, across, samples):
        return _fit(across, samples) > _fit(down, samples)
    if set(down) == set(across):
        return False
    if samples and (verdict := _fits_better(across, down, samples)) is not None:
        return verdict
    if _are_numbers_among(down, across, set(features)):
        return _overlap(down, set(features)) > _overlap(across, set(features))
    if features:
        return bool(down.isin(features).sum() > across.isin(features).sum())
    raise _undecided(name, "Put a letter before its features' numbers")


def first_samples(frames: dict[str, pd.DataFrame]) -> set[str]:
    """The first view's samples: its rows, unless its columns are what recurs in the other views."""
    (name, frame), *rest = frames.items()
    axes = [set(spelt(axis)) for _, other in rest for axis in other.axes]
    others, (down, across) = set[str]().union(*axes), map(spelt, frame.axes)
    if _has_no_names(frame) or not _are_numbers_among(down, across, others):
        return set(max(down, across, key=lambda ids: tuple(map(bool, _matches(ids, others)))))
    by_rows, by_columns = (max(_overlap(ids, axis) for axis in axes) for ids in (down, across))
    if by_rows < by_columns < 2 * by_rows:
        raise _undecided(name, "Give the samples as ids")
    return set(across if by_columns > by_rows else down)


def transposed(name: str, frame: pd.DataFrame, wanted: Collection[str] = ()) -> pd.DataFrame:
    """Without the columns that describe the features: those known by name, and text among samples of numbers."""
    names = spelt(frame.columns)
    words = pd.Series([re.sub(r"[\W_]", "", each).lower() for each in names], dtype=object)
    describes = words.str.fullmatch(_ANNOTATION).to_numpy(bool)
    describes = describes | (words.str.fullmatch(_BOUND).to_numpy(bool) & describes.any())
    is_text = ~frame.columns.isin(frame.select_dtypes("number").columns)
    if 2 * is_text[~describes].sum() <= (~describes).sum():
        describes |= is_text
    describes &= ~names.isin(wanted)
    if not wanted and (numbers := names[describes & ~is_text].tolist()):
        warnings.warn(
            f"In the view {name!r}, {listed(numbers)} describe the features, and are no samples.", stacklevel=3
        )
    turned = frame.loc[:, ~describes].T.infer_objects()
    return turned.set_axis(spelt(turned.columns), axis=1)


def with_repeats_averaged(name: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Features of one name, such as a gene's probes, could be told apart only by their order, which may change."""
    is_repeated = frame.columns.duplicated(keep=False)
    if not is_repeated.any():
        return frame
    repeats = frame.loc[:, is_repeated]
    if worded := [str(label) for label, column in repeats.items() if not is_numeric(column)]:
        raise InputError(f"More than one feature of the view {name!r} is named {worded[0]!r}. Rename or remove them.")
    means = repeats.astype(float).T.groupby(level=0, sort=False).mean().T
    names = listed(spelt(means.columns).tolist())
    warnings.warn(f"In the view {name!r}, features that share a name are averaged: {names}.", stacklevel=3)
    return pd.concat([frame.loc[:, ~is_repeated], means], axis=1)[frame.columns.unique()]


def _fits_better(across: pd.Index, down: pd.Index, samples: set[str]) -> bool | None:
    """Numbered features hold the samples' numbers by chance. None unless one axis is much more like the samples."""
    worse, better = sorted((across, down), key=lambda ids: _overlap(ids, samples))
    low, high = _overlap(worse, samples), _overlap(better, samples)
    has_more = better.isin(samples).sum() > worse.isin(samples).sum()
    counts_up = min(map(int, filter(str.isdecimal, better))) <= 1  # as the numbers of features do
    is_clear = low < high == 1 or (high >= 2 * low and (has_more or high >= (0.75 if counts_up else 0.25)))
    return better is across if is_clear else None


def _overlap(ids: pd.Index, others: set[str]) -> float:
    """Jaccard's index."""
    return len(others.intersection(ids)) / len(others.union(ids))


def _are_numbers_among(down: pd.Index, across: pd.Index, others: set[str]) -> bool:
    return all(any(each.isdecimal() and each in others for each in ids) for ids in (down, across))


def _fit(ids: pd.Index, samples: set[str]) -> tuple[bool, int, int]:
    """Where ids are numbers, an axis of them, even misspelt as R's X102, goes before one that has them among many."""
    exact, near = _matches(ids, samples)
    return all(map(str.isdecimal, samples)) and near >= 0.75 * max(len(ids), len(samples)), exact, near


def _matches(ids: pd.Index, samples: set[str]) -> tuple[int, int]:
    """How many are among the samples, and how many nearly."""
    keys = set(map(likeness, samples))
    return sum(each in samples for each in ids), sum(likeness(each) in keys for each in ids)


def _has_no_names(frame: pd.DataFrame) -> bool:
    return isinstance(frame.columns, pd.RangeIndex) and frame.columns.equals(pd.RangeIndex(frame.shape[1]))


def _undecided(name: str, cure: str) -> InputError:
    return InputError(f"The rows and the columns of the view {name!r} both have numbers that may be the ids. {cure}.")
