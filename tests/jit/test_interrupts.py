import subprocess
import sys

import pytest

from dmckp.jit import compiler
from dmckp.kernels.gram import fill_block

pytestmark = [pytest.mark.faults, pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")]

PRELUDE = """
import os, signal, threading, warnings
import numpy as np
from dmckp import *

warnings.simplefilter("ignore", UserWarning)  # the labels are noise

def interrupted(work, seconds):
    try:  # on a busy machine, the signal may come before `start` returns
        threading.Timer(seconds, os.kill, [os.getpid(), signal.SIGINT]).start()
        while True:
            work()
    except KeyboardInterrupt:
        print("interrupted")

random = np.random.default_rng(0)
"""


def run(program, **options):
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + program], capture_output=True, text=True, timeout=120, **options
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_ctrl_c_at_any_moment_of_a_fit_or_a_prediction_is_a_keyboard_interrupt():
    program = """
X = random.normal(size=(300, 10))
y = X[:, 0] + random.normal(size=300) > 0
for table in (X, (X > 0).astype(str)):
    model = MKLClassifierCV().fit(table, y)
    before = model.decision_function(table)
    for seconds in random.uniform(0.01, 0.1, 15):
        interrupted(lambda: model.fit(table, y), seconds)
        interrupted(lambda: model.predict(table), seconds / 5)
    assert (model.decision_function(table) == before).all()
"""
    assert run(program) == ["interrupted"] * 60


def test_ctrl_c_ends_a_solve_that_would_not_end():
    program = """
from dmckp.solver import Program
from dmckp.stack import ArraySource, KernelStack
y = np.sign(random.normal(size=400))
kernel = KernelStack([ArraySource([np.eye(400)])]).combined(np.ones(1))
program = Program(-y, np.minimum(y, 0), np.maximum(y, 0), np.ones(1), 1e-3)
kernel.minimise(program, np.empty((0, 400)))
kernel.gram.plane[:] = random.normal(size=(400, 400))  # no kernel at all: the steps go round in circles
kernel = type(kernel)(kernel.gram, 30.0, kernel.memory)
kernel.gram.plane[np.triu_indices(400, 1)] += 40
interrupted(lambda: print(kernel.minimise(program._replace(most_steps=2**60), np.empty((0, 400))).statuses), 0.3)
"""
    assert run(program) == ["interrupted"]


def test_code_for_another_processor_or_compiler_is_not_taken_for_ours(monkeypatch):
    show = """
from dmckp.jit.compiler import warm_mark
from dmckp.kernels.gram import fill_block
print(warm_mark(fill_block))
"""
    assert run(show) == [str(compiler.warm_mark(fill_block))]
    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    assert run(show) != [str(compiler.warm_mark(fill_block))]
    monkeypatch.setattr("numba.__version__", "0.1")
    assert compiler._cache_folder() != compiler._CACHE_FOLDER
