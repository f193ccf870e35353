"""Workers on other machines, through the system's ssh, and so with the user's own keys, agent and configuration.

Dask's SSHCluster would pass a temporary TLS key on the command line, where every user of a host can read it.
Here it travels on standard input.
"""

import ipaddress
import logging
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from dmckp.errors import DmckpError, InputError
from dmckp.runtime.clusters import certificate, remote
from dmckp.runtime.clusters.profile import Profile

# Bash reads the whole group before it runs any of it. What is left of its input then ends when the client does,
# however that dies, and this stops the workers.
_SCRIPT = """{{
private=$(mktemp -d) || exit
trap 'rm -rf "$private"' EXIT
printf %s {credentials} >"$private/tls.pem"
{prologue}
{command} &
workers=$!
{{ read -r; kill $workers; }} <&0 >/dev/null 2>&1 &
wait $workers
exit
}}
"""
_TLS_FLAGS = ' --tls-ca-file "$private/tls.pem" --tls-cert "$private/tls.pem" --tls-key "$private/tls.pem"'
_LOG_TAIL = 1 << 16  # bytes


class _Session:
    """One host's ssh, which lasts as long as its workers do."""

    def __init__(self, profile: Profile, host: str, script: str, started: ExitStack) -> None:
        self.host = host
        self._log = started.enter_context(tempfile.TemporaryFile())  # noqa: SIM115  # an unread pipe would fill up
        # In a session of its own, Ctrl-C does not reach ssh before we have stopped the workers.
        self.process = subprocess.Popen(
            _bash_on(profile, host),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self._log,
            start_new_session=True,
        )
        assert self.process.stdin
        with suppress(BrokenPipeError):  # it has ended already, and `failure` says why
            self.process.stdin.write(script.encode())
            self.process.stdin.flush()

    def failure(self) -> str | None:
        if self.process.poll() is None:
            return None
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LOG_TAIL, 0))
        log = self._log.read().decode(errors="replace")
        reason = remote.errors_in(log) or _last_words(log, self.process.returncode)
        return f"The workers on {self.host} stopped ({reason})."


def start(profile: Profile, started: ExitStack) -> tuple[Any, Callable[[], Iterable[str]]]:
    from distributed import Scheduler, SpecCluster

    if not profile.hosts:
        raise InputError('The ssh cluster has no hosts. Give a profile with kind = "ssh" and hosts = ["node1"].')
    remote.require_modules(profile, "ssh")
    remote.require_program(profile, "ssh", "Install OpenSSH's client.")
    with ThreadPoolExecutor(8) as threads:
        seen_as = list(threads.map(partial(_check_host, profile), profile.hosts))
    host = min(seen_as, key=lambda address: ipaddress.ip_address(address).is_loopback)
    security = certificate.new_security() if profile.tls else None
    options = remote.scheduler_options(profile, profile.listen or host, started) | {"security": security}
    scheduler = {"cls": Scheduler, "options": options}
    cluster = started.enter_context(SpecCluster(scheduler=scheduler, security=security, silence_logs=logging.CRITICAL))

    script = _worker_script(profile, cluster.scheduler, security)
    sessions: list[_Session] = []
    started.callback(_hang_up, sessions)
    sessions.extend(_Session(profile, host, script, started) for host in profile.hosts)
    return cluster, partial(_failures, sessions)


def _failures(sessions: list[_Session]) -> list[str]:
    failures = [failure for session in sessions if (failure := session.failure())]
    if len(failures) == len(sessions):  # no session is started again, so there is nothing to wait for
        raise DmckpError(
            f"{' '.join(failures)} No host is left. Check that they can connect to this machine at the profile's "
            "listen, and run the same command again."
        )
    return failures


def _bash_on(profile: Profile, host: str) -> list[str]:
    config = ["-F", os.path.expanduser(profile.ssh_config)] if profile.ssh_config else []
    options = ["-o", "BatchMode=yes", "-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=30"]
    return ["ssh", "-T", *config, *options, "--", host, "bash -s"]


def _check_host(profile: Profile, host: str) -> str:
    """Fail now, with the host's own words, if it cannot run a worker. Returns our address as the host sees it."""
    report = "import os, dmckp; print(); print(os.environ['SSH_CONNECTION'].split()[0])"
    lines = [*remote.prologue(profile), f"exec {remote.quote_path(profile.python)} -c {shlex.quote(report)}"]
    done = subprocess.run(
        _bash_on(profile, host), input="\n".join(lines), capture_output=True, text=True, errors="replace"
    )
    if done.returncode == 0:
        return done.stdout.split()[-1]
    reason = _last_words(done.stderr, done.returncode)
    if done.returncode == 255:  # ssh's own failures
        raise InputError(f"Cannot log in to {host} ({reason}). `ssh {host}` must work without asking anything.")
    raise InputError(f"{host} cannot run dmckp ({reason}). Install it there, and check the profile's python and setup.")


def _last_words(log: str, exit_status: int) -> str:
    return log.strip().rpartition("\n")[2] or f"exit status {exit_status}"


def _worker_script(profile: Profile, scheduler: Any, security: Any) -> str:
    program = f"{remote.quote_path(profile.python)} -m distributed.cli.dask_worker"
    sizes = f"--nworkers {profile.workers} --nthreads 1 --memory-limit {profile.memory}"
    flags = f"--death-timeout 60 {remote.worker_flags(profile, scheduler.ip)}{_TLS_FLAGS if security else ''}"
    return _SCRIPT.format(
        credentials=shlex.quote(security.tls_worker_key + security.tls_worker_cert if security else ""),
        prologue="\n".join(remote.prologue(profile)),
        command=f"{program} {scheduler.address} {sizes} {flags}",
    )


def _hang_up(sessions: list[_Session]) -> None:
    processes = [session.process for session in sessions]
    for process in processes:
        assert process.stdin
        with suppress(BrokenPipeError):
            process.stdin.close()
    for process in processes:
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
