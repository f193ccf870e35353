"""A dataset's cube outside a run, and the rows that a cube was made from."""

from contextlib import suppress
from typing import Any

from dmckp.catalogue.lookup import Lookup
from dmckp.cube import cache
from dmckp.cube.build import Blueprint
from dmckp.cube.store import Cube
from dmckp.errors import DmckpError, InputError
from dmckp.experiments import experiment
from dmckp.kernels import Family, Features
from dmckp.kernels.family import DirectFamily
from dmckp.views.automatic import choose_family, feature_columns
from dmckp.views.dataset import Dataset
from dmckp.views.view import View


def blueprint_for(dataset: Dataset, kind: str, settings: dict[str, Any], cache_url: str) -> Blueprint:
    """By default the very cube that the dataset's suite uses, or that `dmckp run` would on a table."""
    family = choose_family(dataset.table)[0] if kind == "auto" else Family.from_description({"kind": kind})
    for study in (study for name in ("multiclass", "conjunctive") for study in experiment.load(name).studies):
        if kind == "auto" and dataset.name in study.datasets and not dataset.is_own:
            family = study.family(dataset.name, family)
    if isinstance(family, DirectFamily):
        raise InputError(f"{kind} kernels are not made from dot products, so they have no cube. Import them instead.")
    family = family.replace(**{name: value for name, value in settings.items() if value is not None})
    columns = feature_columns(dataset.table, drop_ids=kind == "auto") if dataset.is_own else None
    view = View(family, columns).fit(dataset.table)
    return Blueprint.in_cache(cache_url, view.family, view.encode(dataset.table))


def features_of(cube: Cube, lookup: Lookup, name: str | None) -> Features | None:
    """From the named data, or else from the catalogue's dataset of the cube's name, if that is the same."""
    if name is None:
        with suppress(DmckpError):
            return features_of(cube, lookup, cache.label_of(cube))
        return None
    if cube.family is None:
        raise InputError("An imported cube cannot be rebuilt from data. Import its kernels again, which mends it.")
    family, table = Family.from_description(cube.attributes["provenance"]["settings"]), lookup.dataset(name).table
    for columns in (None, feature_columns(table, drop_ids=True)):
        features = View(family, columns).fit(table).encode(table)
        if features.fingerprint == cube.attributes["fingerprint"]:
            return features
    raise InputError(f"The cube {cache.key_of(cube)} was not made from {name}. Give its own data, with the same flags.")
