"""Some methods on some datasets, under one protocol: one table of results, or one figure."""

from dataclasses import field
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool

from dmckp.errors import InputError
from dmckp.experiments.baselines import BASELINES, Baseline
from dmckp.experiments.methods import METHODS, Method, learning_by
from dmckp.experiments.protocols import Protocol
from dmckp.fitting.grid import Depth, Grid
from dmckp.fitting.machine import MACHINES
from dmckp.kernels import Family
from dmckp.learners import Learner
from dmckp.settings import check_choice
from dmckp.tasks.decomposition import DECOMPOSITIONS
from dmckp.tasks.metrics import METRICS
from dmckp.validation import Flag, Text, matching, must_be, one_of, validated

_DISTINCT = AfterValidator(lambda names: list(dict.fromkeys(names)))
Names = Annotated[list[str], Field(min_length=1), _DISTINCT, must_be('a list of names, such as ["a", "b"]')]
MetricName = Annotated[Annotated[str, one_of("metric", METRICS)] | None, BeforeValidator(lambda name: name or None)]
_FOR_FILES = must_be("letters, digits and dashes, since files are named after it")
FileName = Annotated[str, matching(r"[A-Za-z0-9][A-Za-z0-9_.-]*"), BeforeValidator(str), _FOR_FILES]
Depths = Annotated[StrictBool | Annotated[list[Depth], Field(min_length=1)], must_be("true, or depths such as [1, 2]")]


@validated
class Study:
    datasets: Names
    methods: Names
    metric: MetricName = None  # by default AUC for two classes, and accuracy for more
    decompositions: Names = field(default_factory=lambda: ["ovo"])
    # "table" fits the label-free scaling once, on all rows
    preprocess: Annotated[str, one_of("value of preprocess", ("fold", "table"))] = "fold"
    protocol: Protocol = field(default_factory=Protocol)
    grid: Grid = field(default_factory=Grid)
    kernels: dict[str, Any] = field(default_factory=dict)  # a family and its settings; by default, by the data
    dataset: dict[str, dict[str, Any]] = field(default_factory=dict)  # kernel settings for one dataset
    method: dict[str, dict[str, Any]] = field(default_factory=dict)  # methods of the experiment's own
    # the paper whose figures stand beside ours
    published: Annotated[str, one_of("published table", ("conjunctive", "multiclass"))] | None = None
    name: FileName | None = None  # begins the file names of its figures and tables
    title: Text | None = None
    each_depth: Depths = False  # test every depth, or these, instead of choosing one
    each_pair: Flag = False  # take each pair of classes for a dataset of its own
    measures: Flag = False  # keep each chosen model's training score and radius-margin ratio

    def __post_init__(self) -> None:
        for name in [*self.methods, *self.method]:
            self.method_called(name)
        for name in self.decompositions:
            check_choice("decomposition", name, DECOMPOSITIONS)

    def kernel_settings(self, dataset: str) -> dict[str, Any]:
        return self.kernels | self.dataset.get(dataset, {})

    def family(self, dataset: str, automatic: Family) -> Family:
        settings = self.kernel_settings(dataset)
        kind = settings.pop("family", "auto")
        return automatic.replace(**settings) if kind == "auto" else Family.from_description({"kind": kind} | settings)

    def method_called(self, name: str) -> Method | Baseline:
        known: dict[str, Method | Baseline] = {**METHODS, **BASELINES}
        check_choice("method", name, known | self.method)
        if name not in self.method:
            return known[name]
        settings = dict(self.method[name])
        if "@" in name or ("learner" in settings) == ("estimator" in settings):
            raise InputError(f"[method.{name}] needs either a learner or an estimator, and a name without @.")
        if "estimator" in settings:
            for key in settings:
                check_choice(f"key of method.{name} called", key, ("estimator", "params", "grid"))
            baseline = Baseline(**settings)
            baseline.check()
            return baseline
        check_choice("machine", machine := settings.pop("machine", "svm"), MACHINES)
        learner = Learner.from_description({"kind": settings.pop("learner")} | settings)
        return learning_by(learner, machine, **({"lam": [settings["lam"]]} if "lam" in settings else {}))

    def depths(self, method: str, degrees: int, dataset: str) -> list[int] | list[None]:
        """Those that get cells of their own, for a method that has a depth.

        Of a list, each dataset takes the ones that it has.
        """
        listed = self.each_depth if isinstance(self.each_depth, list) else self.grid.depth or [1]
        if (max if method == "single" and not self.each_depth else min)(listed) > degrees:
            raise InputError(
                f"The kernels of {dataset} end at degree {degrees}. Lower the depths, or raise max_degree."
            )
        if not self.each_depth:
            if method == "dealt" and len(listed) > 1:
                raise InputError("Conjunctions are dealt anew for each depth, so dealt needs each_depth, not a grid.")
            return [None]
        return [depth for depth in range(1, degrees + 1) if self.each_depth is True or depth in listed]
