"""From an experiment to its cells."""

import dataclasses
import importlib.metadata
import platform
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from dmckp import console
from dmckp.data.automatic import choose_family, feature_columns
from dmckp.data.catalogue import DatasetUnavailable, NoPublicSource
from dmckp.data.dataset import Dataset
from dmckp.errors import InputError
from dmckp.experiments.cell import Cell
from dmckp.experiments.experiment import Experiment, Study
from dmckp.experiments.kernel_set import KernelSet, table_fingerprint
from dmckp.experiments.methods import METHODS
from dmckp.runtime.options import RuntimeOptions
from dmckp.settings import to_json
from dmckp.version import __version__

_LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "pandas",
    "scikit-learn",
    "dask",
    "distributed",
    "zarr",
    "xarray",
    "cvxopt",
)


@dataclass
class Plan:
    experiment: Experiment
    options: RuntimeOptions
    cells: list[Cell] = field(default_factory=list)
    datasets: dict[str, dict[str, Any]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # datasets that could not be had, and why
    sourceless: list[str] = field(default_factory=list)  # those that nobody can have

    def manifest(self) -> dict[str, Any]:
        versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
        return {
            "experiment": dataclasses.asdict(self.experiment),
            "runtime": dataclasses.asdict(self.options),
            "versions": {"dmckp": __version__, "python": platform.python_version(), **versions},
            "datasets": self.datasets,
            "skipped": self.skipped,
            "no_public_source": self.sourceless,
            "cells": [cell.name | {"key": cell.key} for cell in self.cells],
        }


def make_plan(experiment: Experiment, options: RuntimeOptions, load: Callable[[str], Dataset]) -> Plan:
    plan = Plan(experiment, options)
    for study in experiment.studies:
        for name in study.datasets:
            try:
                _add_cells(plan, study, load(name))
            except NoPublicSource:
                plan.sourceless.append(name)
            except DatasetUnavailable as error:
                plan.skipped[name] = str(error)
    named: set[str] = set()
    for cell in plan.cells:
        if to_json(cell.name) in named:
            raise InputError(
                f"Two studies run {cell.method} on {cell.name['dataset']}, so their results could not be told "
                "apart. Put them in separate experiments."
            )
        named.add(to_json(cell.name))
    return plan


def _add_cells(plan: Plan, study: Study, dataset: Dataset) -> None:
    automatic = study.kernel_settings(dataset.name).get("family", "auto") == "auto"
    training = (
        dataset.table.drop(dataset.table.index[dataset.test_rows]) if dataset.test_rows is not None else dataset.table
    )
    if dataset.name in plan.experiment.tables and (columns := feature_columns(training, drop_ids=automatic)):
        dataset, training = (
            dataclasses.replace(dataset, table=dataset.table.iloc[:, columns]),
            training.iloc[:, columns],
        )
    chosen, reason = choose_family(training)
    declared = study.family(dataset.name, chosen)
    if automatic:
        positive = f" The positive class is {dataset.classes[1]!r}." if len(dataset.classes) == 2 else ""
        console.say(f"{dataset.name}: {declared.kind} kernels, since {reason}.{positive}")
    splits = study.protocol.split(dataset, plan.experiment.seed)
    sets: dict[str, KernelSet] = {}
    for method in study.methods:
        family = METHODS[method].family(declared)
        if repr(family) not in sets:
            sets[repr(family)] = KernelSet(dataset, family, study.preprocess, plan.options)
        for decomposition in study.decompositions if len(dataset.classes) > 2 else ["binary"]:
            for index, split in enumerate(splits):
                plan.cells.append(
                    Cell(study, sets[repr(family)], method, decomposition, index, split, plan.experiment.solver)
                )
    plan.datasets[dataset.name] = {
        "origin": dataset.origin,
        "fingerprint": table_fingerprint(dataset),
        "shape": dataset.table.shape,
        "classes": dataset.classes,
        "first_test_row": 0 if dataset.test_rows is None else int(dataset.test_rows[0]),
        "kernels": [each.family for each in sets.values()],
        "cubes": [each.blueprint.cube.url for each in sets.values() if each.blueprint],
    }
