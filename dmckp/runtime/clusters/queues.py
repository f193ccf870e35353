"""Workers as jobs of SLURM or PBS, one to a job, replaced when they end."""

import logging
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from dmckp.errors import InputError
from dmckp.runtime.clusters import addresses, certificate, remote
from dmckp.runtime.clusters.profile import PLAIN, Profile

_SUBMITTERS = {"slurm": "sbatch", "pbs": "qsub"}


def start(profile: Profile, started: ExitStack) -> tuple[Any, Callable[[], Iterable[str]]]:
    remote.require_modules(profile, "jobqueue", "dask_jobqueue")
    remote.require_program(profile, _SUBMITTERS[profile.kind], "Run dmckp on a machine that can submit jobs.")
    cluster = without_jobs(profile, started)
    try:
        cluster.sync(_submit, cluster, profile.workers)
    except (RuntimeError, ValueError) as error:
        reason = " ".join(str(error).rpartition("stderr:")[2].split())
        raise InputError(
            f"{_SUBMITTERS[profile.kind]} refused a worker's job ({reason}). "
            "Check the profile's queue, account, memory, walltime and directives."
        ) from None
    cluster.adapt(minimum=profile.workers, maximum=profile.workers)
    return cluster, partial(_failures, cluster, Path(_make_folder(profile.folder)))


def without_jobs(profile: Profile, started: ExitStack) -> Any:
    """A running scheduler, whose `job_script()` is what will be submitted."""
    from dask_jobqueue import PBSCluster, SLURMCluster
    from distributed.deploy.spec import ProcessInterface

    cluster_class: Any = {"slurm": SLURMCluster, "pbs": PBSCluster}[profile.kind]

    class Job(cluster_class.job_cls):
        async def close(self) -> None:
            """dask-jobqueue never marks a job as closed, and the cluster's own closing asserts that."""
            await super().close()
            await ProcessInterface.close(self)

    scheduler = remote.scheduler_options(profile, profile.listen or _default_listen(profile.kind), started)
    folder = _make_folder(profile.folder)
    security = certificate.new_security() if profile.tls else None
    if security:
        _move_key_to_file(security, folder, started)
    cluster = cluster_class(
        job_cls=Job,
        job_name="dmckp-worker",
        cores=1,
        processes=1,  # Dask replaces a lost job only if it held one worker
        memory=f"{profile.memory}B",
        walltime=profile.walltime,
        queue=profile.queue,
        account=profile.account,
        job_extra_directives=list(profile.directives),
        log_directory=folder,
        shebang="#!/usr/bin/env bash",
        job_script_prologue=remote.prologue(profile),
        python=remote.quote_path(profile.python),
        # None would bring in the user's jobqueue.yaml, and a worker refuses --interface beside our --host.
        interface="",
        worker_command="distributed.cli.dask_worker",
        worker_extra_args=[remote.worker_flags(profile, scheduler["host"]), *_lifetime_flags(profile.walltime)],
        protocol=scheduler["protocol"],
        security=security,
        scheduler_options=scheduler,
        silence_logs=logging.CRITICAL,
    )
    return started.enter_context(cluster)


def _default_listen(kind: str) -> str:
    """A jobqueue.yaml knows the site's network best. Workers follow, by their route to the scheduler."""
    import dask

    site = dask.config.get(f"jobqueue.{kind}")
    for interface in ((site.get("scheduler-options") or {}).get("interface"), site.get("interface")):
        if interface in addresses.interfaces():  # the nodes may have one that this machine lacks
            return interface
    return addresses.default_address()


def _failures(cluster: Any, folder: Path) -> Iterator[str]:
    """While there is no worker, the errors in the logs of the jobs that never joined."""
    if cluster.scheduler.workers:
        return
    for job in list(cluster.workers.values()):
        # SLURM's name for a job's errors, and those of PBS Pro and Torque.
        for pattern in (f"*-{job.job_id}.err", f"{job.job_id}.*ER", f"*.e{job.job_id}"):
            for path in folder.glob(pattern):
                with suppress(OSError):
                    log = path.read_text(errors="replace")
                    if "Registered to" not in log and (errors := remote.errors_in(log)):
                        yield f"A job's worker did not start ({errors}). Check python, setup and listen; see {path}."


def _move_key_to_file(security: Any, folder: str, started: ExitStack) -> None:
    """Jobs get a file that only its owner can read: the queue keeps copies of their scripts."""
    descriptor, path = tempfile.mkstemp(prefix="tls-", suffix=".pem", dir=folder)
    started.callback(Path(path).unlink, missing_ok=True)
    with open(descriptor, "w", encoding="ascii") as file:
        file.write(security.tls_worker_key + security.tls_worker_cert)
    security.tls_ca_file = security.tls_worker_cert = security.tls_worker_key = path


async def _submit(cluster: Any, count: int) -> None:
    """Like `scale`, which would only log a refusal."""
    for _ in range(count):
        cluster.worker_spec.update(cluster.new_worker_spec())
    await cluster


def _lifetime_flags(walltime: str) -> list[str]:
    """Workers hand over their results and leave before the queue kills them, and not all at once."""
    hours, minutes, seconds = map(int, walltime.split(":"))
    allowed = 3600 * hours + 60 * minutes + seconds
    stagger = min(allowed / 20, 240)
    return ["--lifetime", f"{allowed - 3 * stagger:.1f}s", "--lifetime-stagger", f"{stagger:.1f}s"]


def _make_folder(name: str) -> str:
    folder = os.path.abspath(os.path.expanduser(name))
    cure = "In the profile, set folder to another place that the nodes share."
    if not re.fullmatch(PLAIN, folder):
        raise InputError(f"A job's header cannot name {folder!r}, with its spaces or shell metacharacters. {cure}")
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {folder} for the jobs' logs: {error.strerror}. {cure}") from None
    return folder
