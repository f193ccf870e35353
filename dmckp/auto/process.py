"""A fitted process: what it predicts for encoded rows, and how it is stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from dmckp.auto.inverse import Inverse
from dmckp.auto.leaves import Cut, routed
from dmckp.auto.likelihoods import HeldOut, Observations, Points
from dmckp.auto.posterior import MOST_LINKED, Leaf, posterior
from dmckp.auto.relevance import Covariance, Relevance
from dmckp.kernels import Features
from dmckp.kernels.columns import ColumnKernel, ColumnWeighted
from dmckp.stack import Resources

_BATCH = 1024  # new rows at once


def shuffled(content: np.ndarray, seed: int) -> np.ndarray:
    """A random order of the rows, which does not depend on the order that they came in."""
    random, words = np.random.default_rng(seed), content.view(np.uint64)
    words = words ^ words >> np.uint64(32)  # whole numbers end in zeros, which a product would keep
    order = np.argsort(words @ random.integers(2**63, size=words.shape[1], dtype=np.uint64), kind="stable")
    return order[random.permutation(len(order))]


@dataclass
class Process:
    covariance: Covariance
    leaves: list[Leaf]
    landmarks: int  # with so many, every leaf's rows end
    biases: np.ndarray
    row_weights: np.ndarray
    groups: np.ndarray | None

    @classmethod
    def fit(
        cls,
        family: ColumnWeighted,
        rows: np.ndarray,
        points: Points,
        kind: type[Observations],
        resources: Resources,
        leaf_size: int | None = None,
    ) -> tuple[Self, HeldOut]:
        """The rows come in random order, and their groups are numbered at random."""
        observed, shift, scale = kind.of(points)
        # No landmark makes up for a bad cut between lone leaves, so there the weights get longer to settle.
        relevance = Relevance() if len(rows) <= MOST_LINKED else Relevance(blocks=80, steps=80)
        # Copies would pass for observations that confirm each other, so the kernel is learned without them.
        copies = np.ones(len(rows)) if points.copies is None else points.copies
        covariance = relevance.learn(family, rows, observed := observed.reweighed(1 / copies))
        observed = observed.reweighed(copies)
        found = posterior(covariance, rows, observed, resources, leaf_size)
        process = cls(covariance, found.leaves, found.landmarks, np.zeros(len(shift)), points.weights, points.groups)
        outputs, targets = (scale * each + shift for each in (found.held_out, observed.targets))
        noise, noises = covariance.noise * kind.has_noise, covariance.noise * observed.variances
        held_out = HeldOut(outputs, found.variances, noise, targets, noises)
        return process.mapped(scale * np.eye(len(shift)), shift), held_out

    def support_of(self, views: Sequence[Features]) -> np.ndarray:
        return self.rows_of(views)

    @staticmethod
    def rows_of(views: Sequence[Features]) -> np.ndarray:
        return views[0].matrix if len(views) == 1 else np.hstack([each.matrix for each in views])

    def mapped(self, matrix: np.ndarray, shift: np.ndarray) -> Self:
        """The process whose outputs are these ones times the matrix, plus the shift."""
        leaves = [leaf._replace(coefficients=leaf.coefficients @ matrix) for leaf in self.leaves]
        return replace(self, leaves=leaves, biases=self.biases @ matrix + shift)

    def among(self, kept: np.ndarray, count: int) -> Self:
        """For a process that was fitted on the rows `kept`: the same, with its rows numbered among so many."""
        leaves, places = [leaf._replace(rows=kept[leaf.rows]) for leaf in self.leaves], np.zeros(count, int)
        places[kept] = np.arange(len(kept))
        groups = None if self.groups is None else self.groups[places]
        return replace(self, leaves=leaves, row_weights=self.row_weights[places], groups=groups)

    def outputs(self, support: np.ndarray, new: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(new), len(self.biases)))
        for leaf, batches in self.routed(new):
            for some in batches:
                outputs[some] = self.covariance.kernel.between(new[some], support[leaf.rows]) @ leaf.coefficients
        return outputs + self.biases

    def variances(self, support: np.ndarray, new: np.ndarray) -> np.ndarray:
        """Of new rows' standardised targets, given their leaf's rows alone."""
        kernel, noise, group = self.covariance
        variances = kernel.diagonal(new) + noise + group * (self.groups is not None)
        for leaf, batches in self.routed(new):
            own = leaf.rows[: len(leaf.rows) - self.landmarks]
            lower = self.covariance.lower(support[own], None if self.groups is None else self.groups[own])
            inverse = Inverse(lower, noise / self.row_weights[own])
            for some in batches:
                across = kernel.between(support[own], new[some])
                variances[some] -= (across * inverse.times(across)).sum(axis=0)
        return np.maximum(variances, noise)

    def routed(self, new: np.ndarray) -> Iterator[tuple[Leaf, list[np.ndarray]]]:
        """Each leaf that has any of the new rows, and their numbers in batches."""
        for number, inside in routed([leaf.cuts for leaf in self.leaves], new):
            yield self.leaves[number], np.array_split(inside, -(-len(inside) // _BATCH))

    def describe(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        kernel, noise, group = self.covariance
        described = {"noise": noise, "group": group, "landmarks": self.landmarks}
        described |= {"leaves": [{"cuts": leaf.cuts, "size": len(leaf.rows)} for leaf in self.leaves]}  # type: ignore[dict-item]
        arrays = vars(kernel) | {name: getattr(self, name) for name in ("biases", "row_weights", "groups")}
        arrays |= {name: np.concatenate([getattr(leaf, name) for leaf in self.leaves]) for name in Leaf._fields[1:]}
        return described, {name: array for name, array in arrays.items() if array is not None}

    @classmethod
    def from_description(cls, described: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        kernel = ColumnKernel(arrays["relevances"], arrays["is_category"], arrays["weights"])
        if kernel.relevances.shape != (4, len(kernel.is_category)) or kernel.weights.shape != (5,):
            raise ValueError("the compiled loops would read past their arrays")
        ends = np.cumsum([leaf["size"] for leaf in described["leaves"]])[:-1]
        parts = zip(
            described["leaves"], np.split(arrays["rows"], ends), np.split(arrays["coefficients"], ends), strict=True
        )
        leaves = [Leaf([Cut(*cut) for cut in leaf["cuts"]], rows, values) for leaf, rows, values in parts]
        rest = arrays["biases"], arrays["row_weights"], arrays.get("groups")
        return cls(Covariance(kernel, described["noise"], described["group"]), leaves, described["landmarks"], *rest)
