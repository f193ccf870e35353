"""An experiment: a declaration in TOML of what to compare on what. docs/experiments.md lists its keys."""

import dataclasses
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dmckp import catalogue
from dmckp.errors import InputError, unknown
from dmckp.experiments.protocols import Protocol
from dmckp.experiments.study import Study
from dmckp.fitting.grid import Grid
from dmckp.io import ReadOptions
from dmckp.settings import check_choice, check_number
from dmckp.stack.resources import SOLVERS
from dmckp.views.dataset import Dataset
from dmckp.views.own_table import OwnTable, table_name

SUITES = Path(__file__).parent / "suites"


@dataclass(frozen=True)
class Experiment:
    name: str
    studies: list[Study]
    seed: int = 0
    solver: str = "compiled"
    tables: dict[str, OwnTable] = field(default_factory=dict)  # datasets from the user's own files
    hierarchy: list[int] | None = None  # a row of bits, whose conjunctions the report draws

    def __post_init__(self) -> None:
        check_number("seed", self.seed, 0, 2**32 - 1, whole=True)
        check_choice("solver", self.solver, SOLVERS)
        bits = [1] if self.hierarchy is None else self.hierarchy
        if not isinstance(bits, list) or not 1 <= len(bits) <= 6 or any(bit not in (0, 1) for bit in bits):
            raise InputError(f"hierarchy must be a row of up to 6 bits, such as [1, 0, 1, 1], not {bits!r}.")

    def narrowed(
        self,
        datasets: list[str] | None = None,
        methods: list[str] | None = None,
        splits: int | None = None,
        metric: str | None = None,
        **settings: Any,
    ) -> "Experiment":
        """With the command line's choices. A name that no study has is added to the first, or to all."""
        studies = self.studies
        for key, wanted in (("datasets", datasets), ("methods", methods)):
            if wanted:
                declared = {name for study in studies for name in getattr(study, key)}
                kept = []
                for k, study in enumerate(studies):
                    takes_new = key == "methods" or k == 0
                    names = [n for n in wanted if n in getattr(study, key) or (takes_new and n not in declared)]
                    kept += [dataclasses.replace(study, **{key: names})] if names else []  # type: ignore[arg-type]
                studies = kept
        if splits is not None:
            studies = [dataclasses.replace(s, protocol=dataclasses.replace(s.protocol, splits=splits)) for s in studies]
        studies = [dataclasses.replace(study, metric=metric or study.metric) for study in studies]
        given = {name: value for name, value in settings.items() if value is not None}
        return dataclasses.replace(self, studies=studies, **given)

    def check_datasets(self) -> None:
        for study in self.studies:
            for name in [*study.datasets, *study.dataset]:
                check_choice("dataset", name, [*self.tables, *catalogue.names()])

    def load_dataset(self, name: str, data_dir: Path | None = None, offline: bool = False) -> Dataset:
        return self.tables[name].load(name) if name in self.tables else catalogue.load(name, data_dir, offline)


def from_arguments(what: str, reading: ReadOptions, target: str | None, kernels: str, **table: Any) -> Experiment:
    """A suite or a TOML file; or, given a target, the usual comparison on that table."""
    if target is None:
        experiment = load(what)
        for flag in [name for name, value in table.items() if value] + ["kernels"] * (kernels != "auto"):
            raise InputError(f"--{flag} is for a table, with --target. An experiment declares such things itself.")
        return experiment
    name, methods = table_name(what), ["linear", "validation", "average", "rmkl", "easymkl"]
    own = OwnTable(what, target, reading=reading, **table)
    return Experiment(name, [Study([name], methods, kernels={"family": kernels})], tables={name: own})


def suite_names() -> list[str]:
    return sorted(path.stem for path in SUITES.glob("*.toml"))


def load(target: str) -> Experiment:
    """A suite by its name, or a TOML file."""
    path = SUITES / f"{target}.toml" if target in suite_names() else Path(target)
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"There is no file {target}. Check the path.")
        raise unknown("suite", target, suite_names())
    if path.suffix.lower() != ".toml":
        raise InputError(f"{target} is no experiment in TOML. If it is a table, name its classes: --target COLUMN.")
    try:
        declared = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}. Correct the file.") from None
    try:
        return _experiment(path, declared)
    except InputError as error:
        raise InputError(f"In {path}: {error}") from None


def _experiment(path: Path, declared: dict[str, Any]) -> Experiment:
    """Keys at the top are the defaults of each [[study]]; with no such table they are the one study."""
    own: dict[str, Any] = {key: declared.pop(key) for key in ("name", "seed", "solver", "hierarchy") if key in declared}
    tables = _table("table", declared.pop("table", {}))
    own["tables"] = {name: _own_table(path.parent, name, settings) for name, settings in tables.items()}
    studies = declared.pop("study", [{}])
    if not isinstance(studies, list):
        raise InputError("Write each study as [[study]], with two brackets.")
    own["name"] = Path(str(own.get("name", path.stem))).name
    return Experiment(studies=[_study(declared | _table("study", study)) for study in studies], **own)


def _own_table(folder: Path, name: str, declared: Any) -> OwnTable:
    """Its paths are relative to the experiment's file."""
    settings = dict(_table(f"table.{name}", declared))
    if not {"path", "target"} <= settings.keys():
        raise InputError(f"[table.{name}] needs a path and a target.")
    settings |= {key: str(settings[key]) for key in ("target", "positive", "groups") if key in settings}
    settings |= {key: str(folder / str(settings[key])) for key in ("path", "test") if key in settings}
    reading = _build(ReadOptions, f"table.{name}.reading", settings.get("reading", {}))
    return _build(OwnTable, f"table.{name}", settings | {"reading": reading})


def _study(declared: dict[str, Any]) -> Study:
    parts = {key: _build(kind, key, declared.get(key, {})) for key, kind in (("protocol", Protocol), ("grid", Grid))}
    _table("kernels", declared.get("kernels", {}))
    for key in ("dataset", "method"):
        for name, settings in _table(key, declared.get(key, {})).items():
            _table(f"{key}.{name}", settings)
    return _build(Study, "the experiment", {"datasets": None, "methods": None} | declared | parts)


def _table(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{name} must be a table, written as [{name}], not {value!r}.")
    return value


def _build(kind: Any, name: str, settings: Any) -> Any:
    known = [each.name for each in dataclasses.fields(kind)]
    for key in _table(name, settings):
        check_choice(f"key of {name} called", key, known)
    return kind(**settings)
