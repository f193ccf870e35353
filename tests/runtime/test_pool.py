import os
from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from dmckp import RMKL, Average, EasyMKL, MKLClassifier
from dmckp.errors import DmckpError
from dmckp.fitting.search import only
from dmckp.runtime.dask_pool import DaskPool
from dmckp.runtime.jobs import Job, reason
from dmckp.runtime.watch import Watch
from dmckp.stack import Resources
from dmckp.tasks import Classification
from dmckp.views.dataset import Dataset


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs={"allowed_failures": 0}, **local)
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def pool(client, tmp_path):
    with closing(DaskPool(Watch(client, print), Resources(memory=1 << 20), str(tmp_path))) as pool:
        yield pool


@pytest.mark.parametrize("learner", [Average(), EasyMKL(0.5), RMKL()])
def test_one_large_fit_uses_all_workers_and_equals_the_fit_in_memory(client, pool, learner):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(300, 4)))
    labels = (table[0] * table[1] > 0) ^ (random.random(300) < 0.05)
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    task, codes = Classification.encode(labels.to_numpy())
    spread = MKLClassifier(learner=learner).set_params(kernels__max_degree=2)
    spread.fit_dataset(Dataset("xor", table, codes, task), pool)
    after = client.run(lambda dask_worker: dask_worker.state.executed_count)
    alone = MKLClassifier(learner=learner).set_params(kernels__max_degree=2).fit(table, labels)
    done = [after[worker] - before[worker] for worker in after]
    assert min(done) > 0 and sum(done) > 5
    np.testing.assert_allclose(spread.weights_, alone.weights_, atol=1e-3)
    np.testing.assert_allclose(spread.decision_function(table), alone.decision_function(table), atol=5e-3)


def test_a_cluster_of_paused_workers_is_reported(client):
    def set_status(status, dask_scheduler):
        for worker in dask_scheduler.workers.values():
            worker.status = type(worker.status)[status]

    client.run_on_scheduler(set_status, "paused")
    try:
        with pytest.raises(DmckpError, match="every worker has paused"):
            Watch(client, print, patience=1e-9).look()
    finally:
        client.run_on_scheduler(set_status, "running")


def test_a_task_that_fails_or_kills_its_worker_takes_no_other_with_it(pool):
    parts = {"killer": lambda *_: os._exit(1), "raiser": lambda *_: 1 / 0}
    parts |= {f"sound {k}": partial(lambda k, *_: k, k) for k in range(6)}
    for key, part in parts.items():
        pool.submit(Job(key, None, [part], only))
    outcomes = {outcome.job.key: outcome for outcome in (pool.next_outcome() for _ in parts)}
    assert "killing its worker" in reason(outcomes["killer"].error)
    assert reason(outcomes["raiser"].error) == "ZeroDivisionError: division by zero"
    assert [outcomes[f"sound {k}"].value for k in range(6)] == list(range(6))
