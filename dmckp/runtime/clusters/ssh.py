"""Workers on other machines, through the system's ssh, and so with the user's own keys, agent and configuration.

Dask's SSHCluster would pass a temporary TLS key on the command line, where every user of a host can read it.
Here it travels on standard input.
"""

import ipaddress
import logging
import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from dmckp.errors import InputError
from dmckp.runtime.clusters import remote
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


def start(profile: Profile, started: ExitStack) -> Any:
    from distributed import Scheduler, SpecCluster

    if not profile.hosts:
        raise InputError('The ssh cluster has no hosts. Give a profile with kind = "ssh" and hosts = ["node1"].')
    remote.require_modules(profile, "ssh")
    remote.require_program(profile, "ssh", "Install OpenSSH's client.")
    with ThreadPoolExecutor(8) as threads:
        seen_as = list(threads.map(partial(_check_host, profile), profile.hosts))
    host = min(seen_as, key=lambda address: ipaddress.ip_address(address).is_loopback)
    security = remote.new_security(profile)
    options = remote.scheduler_options(profile, host, started) | {"security": security}
    scheduler = {"cls": Scheduler, "options": options}
    cluster = started.enter_context(SpecCluster(scheduler=scheduler, security=security, silence_logs=logging.CRITICAL))

    script = _worker_script(profile, cluster.scheduler, security).encode()
    sessions: list[subprocess.Popen[bytes]] = []
    started.callback(_hang_up, sessions)
    for host in profile.hosts:
        # In a session of its own, Ctrl-C does not reach ssh before we have stopped the workers.
        session = subprocess.Popen(
            _bash_on(profile, host),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        sessions.append(session)
        assert session.stdin
        session.stdin.write(script)
        session.stdin.flush()
    return cluster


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
    reason = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
    if done.returncode == 255:  # ssh's own failures
        raise InputError(f"Cannot log in to {host} ({reason}). `ssh {host}` must work without asking anything.")
    raise InputError(f"{host} cannot run dmckp ({reason}). Install it there, and check the profile's python and setup.")


def _worker_script(profile: Profile, scheduler: Any, security: Any) -> str:
    program = f"{remote.quote_path(profile.python)} -m distributed.cli.dask_worker"
    sizes = f"--nworkers {profile.workers} --nthreads 1 --memory-limit {profile.memory}"
    flags = f"--death-timeout 60 {remote.worker_flags(profile, scheduler.ip)}{_TLS_FLAGS if security else ''}"
    return _SCRIPT.format(
        credentials=shlex.quote(security.tls_worker_key + security.tls_worker_cert if security else ""),
        prologue="\n".join(remote.prologue(profile)),
        command=f"{program} {scheduler.address} {sizes} {flags}",
    )


def _hang_up(sessions: list[subprocess.Popen[bytes]]) -> None:
    for session in sessions:
        assert session.stdin
        with suppress(BrokenPipeError):
            session.stdin.close()
    for session in sessions:
        try:
            session.wait(15)
        except subprocess.TimeoutExpired:
            session.kill()
            session.wait()
