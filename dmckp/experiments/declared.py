"""From a method's name, or its [method.NAME], to the method."""

from dataclasses import replace
from typing import Any

from dmckp.errors import InputError, unknown
from dmckp.experiments.baselines import Baseline
from dmckp.experiments.methods import METHODS, Auto, Weighting
from dmckp.experiments.rivals import rivals
from dmckp.fitting.grid import Choices, Grid, combinations, with_settings
from dmckp.fitting.kernel_method import Candidate
from dmckp.kernels import Family
from dmckp.learners import Learner
from dmckp.settings import plugins
from dmckp.settings.base import check_choice
from dmckp.settings.validation import validate
from dmckp.tasks import TASKS

_USUAL_LEARNER = {"classification": "easymkl", "regression": "evidence"}


def method_called(name: str, declared: dict[str, dict[str, Any]], task: str) -> Weighting | Baseline | Auto:
    if name in declared:
        return _declared(name, dict(declared[name]), task)
    imported = {kind: each for kind, each in Learner.kinds.items() if ":" not in kind and kind != "fixed"}
    found = plugins.resolve(name, "method", imported | METHODS | {"auto": Auto()} | rivals(task) | declared)
    if isinstance(found, Weighting | Baseline | Auto):
        return found
    kind = found if isinstance(found, type) else type(found)
    key = "learner" if issubclass(kind, Learner) else "family" if issubclass(kind, Family) else "estimator"
    return _declared(name, {key: name if key == "estimator" and ":" in name else found}, task)


def _declared(name: str, settings: dict[str, Any], task: str) -> Weighting | Baseline:
    if "@" in name or bool(settings.keys() & {"learner", "family", "kernels"}) == ("estimator" in settings):
        raise InputError(f"[method.{name}] needs either a learner or an estimator, or a family, and a name without @.")
    if "estimator" in settings:
        baseline = validate(Baseline, settings, "method", name)
        baseline.check(task)
        return baseline
    if machine := settings.pop("machine", None):
        check_choice("machine", machine, [each for task in TASKS.values() for each in task.machines])
    kernels, grid = (dict(validate(dict, settings.pop(key, {}), "method", name, key)) for key in ("kernels", "grid"))
    kernels |= {"family": settings.pop("family")} if "family" in settings else {}
    grid |= {f"kernels.{key}": each for key, each in validate(dict, grid.pop("kernels", {}), "grid", "kernels").items()}
    grid = validate(dict[str, Choices], grid, "method", name, "grid")
    settings = validate(dict, settings.pop("params", {}), "method", name, "params") | settings
    chosen = settings.pop("learner", _USUAL_LEARNER[task])
    of_family = Family.setting_names(kernels["family"]) if kernels.get("family", "auto") != "auto" else []
    of_learner = Learner.setting_names(chosen)
    kernels |= {key: settings.pop(key) for key in list(settings) if key in of_family and key not in of_learner}
    learner = Learner.named(chosen, **{key: grid[key][0] for key in grid if key in of_learner} | settings)
    lists, own = {}, {}
    for key, values in grid.items():
        if key in of_learner:
            own[key] = values
        elif key in ("C", "depth"):
            lists[key] = getattr(Grid(**{key: values}), key)
        elif key in of_family or key.startswith("kernels."):
            kernels["grid"] = kernels.get("grid", {}) | {key.removeprefix("kernels."): values}
        else:
            raise unknown(f"setting in the grid of {name} called", key, [*of_learner, "C", "depth", *of_family])
    lams = own.pop("lam", [settings["lam"]] if "lam" in settings else None)
    variants = [(each, learner.replace(**each)) for each in combinations(own)]

    def candidates(count: int, grid: Grid) -> list[Candidate]:
        return [
            replace(candidate, params=with_settings(candidate.params, each))
            for each, variant in variants
            for candidate in replace(grid, depth=grid.depth or lists.get("depth")).candidates(variant, lams)
        ]

    candidates(0, Grid())  # so that a bad λ is refused before any work
    return Weighting(candidates, deep=True, machine=machine, kernels=kernels, Cs=lists.get("C"))
