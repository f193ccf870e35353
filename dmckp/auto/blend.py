"""A fitted process whose kernel is a sum over views. Each view's is centred, and is 0 for a row that lacks it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from dmckp.auto.contributions import screened_contributions
from dmckp.auto.inverse import Inverse
from dmckp.auto.screening import weighed
from dmckp.kernels import Family, Features, Screened
from dmckp.stack import KernelStack, Resources, source_of

Views = Sequence[Features]
_BATCH = 2048  # new rows at once
_RESOURCES = Resources(512 << 20)


class Part(NamedTuple):
    """A weighted sum of one family's kernels, on one view."""

    view: int
    family: Family
    relevances: np.ndarray | None  # of the columns, unless they count alike
    weights: np.ndarray
    means: np.ndarray = np.empty(0)  # each training row's mean kernel with the others

    def stack(self, features: Features, resources: Resources = _RESOURCES) -> KernelStack:
        return KernelStack([source_of(self.family, weighed(features, self.relevances))], resources=resources)

    def uncentred(self, left: Features, right: Features) -> np.ndarray:
        stack = self.stack(left.followed_by(right))
        return stack.restrict(np.arange(len(left)), np.arange(len(left), len(stack))).block(self.weights)

    def between(self, left: Features, right: Features, support: Features) -> np.ndarray:
        kernel, shares = self.uncentred(left, right), mean_of(support)
        down = (kernel if right is support else self.uncentred(left, support)) @ shares
        across = self.means if right is support else self.uncentred(right, support) @ shares
        return (kernel - down[:, None] - across + self.means @ shares) * np.outer(left.present, right.present)


def mean_of(features: Features) -> np.ndarray:
    """The vector that averages over the rows that have the view."""
    return features.present / max(features.present.sum(), 1)


def centre(kernel: np.ndarray, features: Features) -> np.ndarray:
    """In place. A row that lacks the view becomes like no other, of typical variance. Returns the rows' means."""
    means, absent = kernel @ (shares := mean_of(features)), np.flatnonzero(~features.present)
    kernel -= means
    kernel -= (means - means @ shares)[:, None]
    variance = kernel.diagonal() @ shares
    kernel[absent], kernel[:, absent] = 0, 0
    kernel[absent, absent] = variance
    return means


@dataclass
class Blend:
    parts: list[Part]
    shares: np.ndarray  # of each part's kernels, in the likeness of different rows; they sum to 1
    noise: float
    group: float  # the variance that a group's rows share
    coefficients: np.ndarray  # (support, outputs)
    biases: np.ndarray
    row_weights: np.ndarray
    groups: np.ndarray | None
    rows: np.ndarray | None = None  # those of the training rows that are its support, unless all are

    def among(self, kept: np.ndarray, count: int) -> Self:
        """For a blend that was fitted on the rows `kept`, of so many."""
        return replace(self, rows=kept if len(kept) < count else None)

    def support_of(self, views: Views) -> Views:
        return views if self.rows is None else [each.take(self.rows) for each in views]

    @staticmethod
    def rows_of(views: Views) -> Views:
        return views

    def mapped(self, matrix: np.ndarray, shift: np.ndarray) -> Self:
        return replace(self, coefficients=self.coefficients @ matrix, biases=self.biases @ matrix + shift)

    def covariance(self, support: Views, resources: Resources = _RESOURCES) -> tuple[Inverse, list[Part]]:
        """Of the training rows' targets, with a constant; and the parts, with their means."""
        total, parts = np.ones((len(self.row_weights),) * 2), []
        for part in self.parts:
            kernel = part.stack(support[part.view], resources).block(part.weights)
            parts.append(part._replace(means=centre(kernel, support[part.view])))
            total += kernel
            del kernel
        if self.groups is not None:
            total[self.groups[:, None] == self.groups] += self.group
        return Inverse(total, self.noise / self.row_weights), parts

    def kernel(self, support: Views, left: Views, right: Views) -> np.ndarray:
        return sum(part.between(left[part.view], right[part.view], support[part.view]) for part in self.parts)  # type: ignore[return-value]

    def outputs(self, support: Views, new: Views) -> np.ndarray:
        batches = [self.kernel(support, batch, support) @ self.coefficients for batch in _batches(new)]
        return np.concatenate(batches) + self.biases

    def variances(self, support: Views, new: Views) -> np.ndarray:
        """Of new rows' standardised targets."""
        inverse, found = self.covariance(support)[0], []
        for batch in _batches(new):
            across = self.kernel(support, batch, support).T + 1
            found.append(
                self.kernel(support, batch, batch).diagonal() + 1 - (across * inverse.times(across)).sum(axis=0)
            )
        return np.maximum(np.concatenate(found), 0) + self.noise + self.group

    def widths(self, support: Views) -> list[int]:
        """Each view's number of encoded columns; or 1, where their contributions cannot be told apart."""
        screened = {part.view for part in self.parts if isinstance(part.family, Screened)}
        return [each.matrix.shape[1] if k in screened else 1 for k, each in enumerate(support)]

    def contributions(self, support: Views, new: Views) -> tuple[list[np.ndarray], np.ndarray]:
        """For each view, (rows, its width, outputs); and the base to which they add."""
        widths = self.widths(support)
        found = [np.zeros((len(new[0]), width, len(self.biases))) for width in widths]
        for part in self.parts:
            rows, own = new[part.view], support[part.view]
            rest = part.between(rows, own, own) @ self.coefficients
            if isinstance(part.family, Screened):
                kept = slice(None) if part.relevances is None else np.flatnonzero(part.relevances)
                alpha = (self.coefficients - mean_of(own) @ self.coefficients) * own.present[:, None]
                left, right = (weighed(each, part.relevances).dense for each in (rows, own))
                by_column = screened_contributions(part.family, part.weights, left, right, mean_of(own), alpha)
                found[part.view][:, kept] += by_column * rows.present[:, None, None]
                rest -= by_column.sum(axis=1) * rows.present[:, None]
            found[part.view] += rest[:, None] / widths[part.view]  # of screened columns, a constant
        return found, self.biases

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        names = "shares", "coefficients", "biases", "row_weights", "groups", "rows"
        arrays = {name: getattr(self, name) for name in names}
        arrays |= {f"part{k}.{name}": getattr(p, name) for k, p in enumerate(self.parts) for name in Part._fields[2:]}
        described = {"noise": self.noise, "group": self.group, "parts": [part.view for part in self.parts]}
        return described, {name: array for name, array in arrays.items() if array is not None}

    @classmethod
    def from_description(cls, described: dict[str, Any], arrays: dict[str, Any], families: list[Family]) -> Self:
        parts = [
            Part(
                view,
                families[view],
                arrays.get(f"part{k}.relevances"),
                arrays[f"part{k}.weights"],
                arrays[f"part{k}.means"],
            )
            for k, view in enumerate(described["parts"])
        ]
        rest = arrays["coefficients"], arrays["biases"], arrays["row_weights"], arrays.get("groups"), arrays.get("rows")
        return cls(parts, arrays["shares"], described["noise"], described["group"], *rest)


def _batches(views: Views) -> list[Views]:
    runs = np.array_split(np.arange(len(views[0])), -(-len(views[0]) // _BATCH))
    return [views] if len(runs) == 1 else [[each.take(rows) for each in views] for rows in runs]
