"""From an experiment to its cells."""

import dataclasses
import importlib.metadata
import platform
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from dmckp import console
from dmckp.catalogue import DatasetUnavailable, NoPublicSource
from dmckp.errors import InputError
from dmckp.experiments.baselines import Baseline, BaselineCell
from dmckp.experiments.cell import Cell
from dmckp.experiments.experiment import Experiment
from dmckp.experiments.kernel_cell import KernelCell
from dmckp.experiments.kernel_set import KernelSet, table_fingerprint
from dmckp.experiments.study import Study
from dmckp.fitting.doubts import repeated_rows
from dmckp.kernels import Family, Polynomial, Spectrum
from dmckp.runtime.options import RuntimeOptions
from dmckp.settings import to_json
from dmckp.version import __version__
from dmckp.views.automatic import choose_family, feature_columns
from dmckp.views.dataset import Dataset

_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "scikit-learn", "dask", "distributed", "zarr", "xarray", "cvxopt")


@dataclass
class Plan:
    experiment: Experiment
    options: RuntimeOptions
    cells: list[Cell] = field(default_factory=list)
    datasets: dict[str, dict[str, Any]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # datasets that could not be had, and why
    sourceless: list[str] = field(default_factory=list)  # those that nobody can have
    studies: dict[str, list[int]] = field(default_factory=dict)  # by a cell's name, those that it belongs to

    def manifest(self) -> dict[str, Any]:
        return {
            "experiment": dataclasses.asdict(self.experiment),
            "runtime": dataclasses.asdict(self.options),
            "versions": {"dmckp": __version__, "python": platform.python_version(), **_versions()},
            "datasets": self.datasets,
            "skipped": self.skipped,
            "no_public_source": self.sourceless,
            "cells": [
                cell.name | {"key": cell.key, "studies": self.studies[to_json(cell.name)]} for cell in self.cells
            ],
        }


@cache
def _versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in _LIBRARIES}


def make_plan(experiment: Experiment, options: RuntimeOptions, load: Callable[[str], Dataset]) -> Plan:
    plan, load = Plan(experiment, options), cache(load)
    for number, study in enumerate(experiment.studies):
        known = len(plan.cells)
        for name in study.datasets:
            try:
                dataset = load(name)
            except NoPublicSource:
                plan.sourceless.append(name)
            except DatasetUnavailable as error:
                plan.skipped[name] = str(error)
            else:
                _add_dataset(plan, study, dataset)
        for cell in plan.cells[known:]:
            plan.studies.setdefault(to_json(cell.name), []).append(number)
    named: dict[str, Cell] = {}
    for cell in plan.cells:  # studies may share a cell, but not just its name
        if named.setdefault(to_json(cell.name), cell).key != cell.key:
            raise InputError(
                f"Two studies run {cell.label} on {cell.dataset.name} in different ways, so their results could "
                "not be told apart. Put them in separate experiments."
            )
    plan.cells = list(named.values())
    return plan


def _add_dataset(plan: Plan, study: Study, dataset: Dataset) -> None:
    automatic = study.kernel_settings(dataset.name).get("family", "auto") == "auto"
    is_training = ~np.isin(np.arange(len(dataset.labels)), [] if dataset.test_rows is None else dataset.test_rows)
    is_text = study.kernel_settings(dataset.name).get("family") == Spectrum.kind
    if dataset.is_own and not is_text and (columns := feature_columns(dataset.table[is_training], drop_ids=automatic)):
        dataset = dataclasses.replace(dataset, table=dataset.table.iloc[:, columns])
    declared: Family = Polynomial()
    if automatic:
        declared, reason = choose_family(dataset.table[is_training])
        positive = f" The positive class is {dataset.classes[1]!r}." if len(dataset.classes) == 2 else ""
        console.say(f"{dataset.name}: {declared.kind} kernels, since {reason}.{positive}")
    declared = study.family(dataset.name, declared)
    for part in dataset.pairs() if study.each_pair else [dataset]:
        sets: dict[str, KernelSet] = {}
        plan.cells += _cells(plan, study, part, declared, sets)
        plan.datasets[part.name] = {
            "origin": part.origin,
            "part_of": dataset.name,
            "fingerprint": table_fingerprint(part),
            "shape": part.table.shape,
            "classes": part.classes,
            "first_test_row": 0 if part.test_rows is None else int(part.test_rows[0]),
            "kernels": [each.family for each in sets.values()],
            "cubes": [each.blueprint.cube.url for each in sets.values() if each.blueprint],
        }


def _cells(plan: Plan, study: Study, dataset: Dataset, declared: Family, sets: dict[str, KernelSet]) -> Iterator[Cell]:
    splits = list(enumerate(study.protocol.split(dataset, plan.experiment.seed)))
    held_out = [fold for _, split in splits for fold in (*split.validation, split.final)]
    if dataset.is_own and (repeats := repeated_rows(dataset.table, dataset.labels, held_out)):
        warnings.warn(f"{dataset.name}: {repeats}", stacklevel=1)
    is_binary = len(dataset.classes) == 2
    metric = study.metric or ("auc" if is_binary else "accuracy")
    for name in study.methods:
        method = study.method_called(name)
        if isinstance(method, Baseline):
            kind = "binary" if is_binary else "native"
            yield from (
                BaselineCell(dataset, name, kind, *each, metric, method, plan.experiment.seed) for each in splits
            )
            continue
        family = method.family(declared)
        if repr(family) not in sets:
            sets[repr(family)] = KernelSet(dataset, family, study.preprocess, plan.options)
        kernels = sets[repr(family)]
        for depth in study.depths(name, len(kernels.family.names), dataset.name) if method.deep else [None]:
            label = name if depth is None else f"{name}@{depth}"
            grid = study.grid if depth is None else dataclasses.replace(study.grid, depth=(depth,))
            for decomposition in ["binary"] if is_binary else study.decompositions:
                for index, split in splits:
                    place = dataset, label, decomposition, index, split, metric
                    yield KernelCell(*place, method, kernels, grid, plan.experiment.solver, study.measures)
