"""Comparisons of whole commands, and of dmckp with its first release and on other processors."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pandas as pd

from dmckp import catalogue

RELEASE = "a7ef197"
REPEATS, LONGEST_REPEATED = 3, float(os.environ.get("LONGEST_REPEATED", "inf"))  # seconds
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt",
    "OPENBLAS_CORETYPE": "Haswell",
}
_SCRATCH = tempfile.TemporaryDirectory()


def median_of(run: Callable[[], dict], key: str = "seconds") -> dict:
    """The middle one of three runs."""
    runs = [run()]
    runs += [run() for _ in range(REPEATS - 1) if runs[0][key] <= LONGEST_REPEATED]
    return sorted(runs, key=lambda each: each[key])[len(runs) // 2]


def python(*arguments: object, **environment: str) -> float:
    """Its seconds. It runs outside the checkout, so that PYTHONPATH decides which dmckp it finds."""
    start, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, cwd=_SCRATCH.name, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stderr}")
    return time.perf_counter() - start


@cache
def first_release() -> dict[str, str]:
    """The environment in which Python imports that release, compiled."""
    folder, checkout = tempfile.mkdtemp(dir=_SCRATCH.name), Path(__file__).parents[2]
    archive = subprocess.run(["git", "archive", RELEASE, "dmckp"], cwd=checkout, check=True, capture_output=True)
    subprocess.run(["tar", "x", "-C", folder], input=archive.stdout, check=True)
    python("-m", "dmckp.runtime.warm_up", PYTHONPATH=folder)
    return {"PYTHONPATH": folder}


def suite(name: str, *flags: object, **environment: str) -> dict:
    """With a cold cache, and no report."""

    def run() -> dict:
        with tempfile.TemporaryDirectory() as folder:
            places = ["--cache", f"{folder}/cubes", "--out", f"{folder}/out", "--no-report", "--offline"]
            seconds = python("-m", "dmckp", "run", name, *places, *flags, **environment)
            cells = pd.read_csv(f"{folder}/out/results.csv").set_index(["dataset", "method", "decomposition", "split"])
        return {"seconds": seconds, "cells": cells}

    return median_of(run)


def beside(name: str, first: dict, second: dict) -> pd.Series:
    """Prints their row, and returns how far their scores lie apart."""
    apart = (first["cells"]["score"] - second["cells"]["score"]).abs()
    times = f"{first['seconds']:.1f} | {second['seconds']:.1f} | {first['seconds'] / second['seconds']:.2f}×"
    differences = f"{(apart > 1e-9).sum()} of {len(apart)} scores differ, by {apart.max():.0e} at most"
    print(f"| {name} | {times} | | | | {differences} |")
    return apart


def workers() -> pd.Series:
    flags = ["--splits", os.environ.get("SPLITS", 10), "--memory-limit", "4GiB"]
    return beside("conjunctive", *(suite("conjunctive", "--workers", k, *flags) for k in (1, 2)))


def multiclass() -> pd.Series:
    """SPLITS and DATASETS narrow it."""
    flags = ["--splits", os.environ.get("SPLITS", 10), "--workers", 2, "--memory-limit", "8GiB"]
    flags += ["--datasets", os.environ["DATASETS"]] if "DATASETS" in os.environ else []
    return beside("multiclass", suite("multiclass", *flags, **first_release()), suite("multiclass", *flags))


def catboost() -> None:
    """The first fold of every table of the tabular suite that has up to 5,000 rows; the cells' own times."""
    from dmckp.experiments import experiment

    names = [name for study in experiment.load("tabular").studies for name in study.datasets]
    flags = ["--splits", 1, "--workers", 0, "--datasets", ",".join(n for n in names if catalogue.entry(n).rows <= 5000)]
    peer, ours = (suite("tabular", "--methods", method, *flags)["cells"]["seconds"] for method in ("catboost", "auto"))
    ratios = peer.to_numpy() / ours.to_numpy()
    times = f"{peer.sum():.1f} | {ours.sum():.1f} | {peer.sum() / ours.sum():.1f}×"
    print(f"| {len(ours)} tables | {times} | | | | the median table's ratio is {statistics.median(ratios):.1f}× |")


def first_fit() -> None:
    """`dmckp fit` on iris, with nothing compiled yet in the peer's place, and the next time in ours."""
    data, table = catalogue.load("iris"), Path(_SCRATCH.name, "iris.csv")
    data.table.assign(kind=data.labels).to_csv(table, index=False)

    def twice(*flags: str) -> dict:
        command = "-m", "dmckp", "fit", table, "--target", "kind", "--out", table.with_suffix(".model"), *flags
        with tempfile.TemporaryDirectory() as folder:
            first, second = (python(*command, NUMBA_CACHE_DIR=folder) for _ in range(2))
        return {"seconds": first, "second": second}

    for name, found in (("auto", median_of(twice)), ("easymkl", median_of(lambda: twice("--learner", "easymkl")))):
        first, second = found["seconds"], found["second"]
        print(f"| {name} | {first:.1f} | {second:.1f} | {first / second:.1f}× | | | | |")
