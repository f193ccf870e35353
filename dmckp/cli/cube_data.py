"""A dataset's cube outside a run, and the rows that a cube was made from."""

from contextlib import suppress
from typing import Any

import numpy as np

from dmckp.catalogue.lookup import Lookup
from dmckp.cube import cache
from dmckp.cube.build import CubePlan
from dmckp.cube.store import Cube
from dmckp.errors import DmckpError, InputError
from dmckp.experiments import experiment
from dmckp.kernels import Family, Features
from dmckp.runtime.options import RuntimeOptions
from dmckp.views.dataset import Dataset
from dmckp.views.named_views import feature_columns
from dmckp.views.table_kernels import TableSpec
from dmckp.views.view import View


def cube_plan(dataset: Dataset, kind: str, settings: dict[str, Any], options: RuntimeOptions) -> CubePlan:
    """By default the very cube that the dataset's suite uses, or that `dmckp run` would on a table."""
    studies = [study for name in ("conjunctive", "multiclass") for study in experiment.load(name).studies]
    suite = [study for study in studies if kind == "auto" and dataset.name in study.datasets and not dataset.is_own]
    spec = suite[0].specs(dataset)[0][1] if suite else TableSpec.of(kind, dataset.table, dataset.schema)
    spec = spec.with_families(lambda family: family.replace(**{k: v for k, v in settings.items() if v is not None}))
    (plan,) = spec.fit(dataset.table, np.arange(len(dataset.labels))).cached(options).cubes
    if plan is None:
        raise InputError(f"{kind} kernels are not made from dot products, so they have no cube. Import them instead.")
    return plan


def features_of(cube: Cube, lookup: Lookup, name: str | None) -> Features | None:
    """From the named data, or else from the catalogue's dataset of the cube's name, if that is the same."""
    if name is None:
        with suppress(DmckpError):
            return features_of(cube, lookup, cache.label_of(cube))
        return None
    if cube.family is None:
        raise InputError("An imported cube cannot be rebuilt from data. Import its kernels again, which mends it.")
    family, data = Family.from_description(cube.attributes["provenance"]["settings"]), lookup.dataset(name)
    for columns in (None, feature_columns(data.schema)):
        features = View(family, columns).fit(data.table).encode(data.table)
        if features.fingerprint == cube.attributes["fingerprint"]:
            return features
    raise InputError(f"The cube {cache.key_of(cube)} was not made from {name}. Give its own data, with the same flags.")
