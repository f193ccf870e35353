"""What SSH and the queues have in common: a scheduler in this process, and workers that a script starts elsewhere."""

import importlib.util
import shlex
import shutil
import socket
from contextlib import ExitStack
from typing import Any

from dmckp.errors import InputError
from dmckp.runtime.clusters import tuning
from dmckp.runtime.clusters.profile import Profile

# Connecting a datagram socket sends nothing; it only picks the route.
_PRINT_ROUTE = (
    "import socket, sys; s = socket.socket(type=socket.SOCK_DGRAM); s.connect((sys.argv[1], 9)); "
    "print(s.getsockname()[0])"
)


def require_modules(profile: Profile, extra: str, *modules: str) -> None:
    for module in (*modules, *(["cryptography"] if profile.tls else [])):
        if importlib.util.find_spec(module) is None:
            raise InputError(
                f"The {profile.kind} cluster needs {module}, which is not installed. "
                f"In dmckp's folder, run: pip install '.[{extra}]'"
            )


def require_program(profile: Profile, program: str, cure: str) -> None:
    if shutil.which(program) is None:
        raise InputError(f"The {profile.kind} cluster needs the program {program}, which is not on the PATH. {cure}")


def new_security(profile: Profile) -> Any:
    """A key and a certificate for this run alone. Each end of every connection must show them."""
    from distributed import Security

    return Security.temporary() if profile.tls else None


def scheduler_options(profile: Profile, default_host: str, started: ExitStack) -> dict[str, Any]:
    """The scheduler listens on one address, and its dashboard on loopback."""
    import dask

    started.enter_context(dask.config.set({"distributed.dashboard.link": "{scheme}://127.0.0.1:{port}/status"}))
    return {
        "host": _own_address(profile.listen or default_host),
        "port": 0,
        "protocol": "tls://" if profile.tls else "tcp://",
        "dashboard": True,
        "dashboard_address": "127.0.0.1:0",
    }


def prologue(profile: Profile) -> list[str]:
    """The lines of bash before a worker starts."""
    exports = [f"export {name}={shlex.quote(value)}" for name, value in tuning.as_environment().items()]
    return [*exports, f"source {quote_path(profile.setup)} </dev/null || exit"] if profile.setup else exports


def worker_flags(profile: Profile, scheduler_host: str) -> str:
    """Bash that keeps a worker off every interface but the one that leads to the scheduler.

    It serves status pages even without its dashboard. Those have no authentication, and stay on loopback.
    """
    route = f"{quote_path(profile.python)} -c {shlex.quote(_PRINT_ROUTE)} {scheduler_host}"
    return f'--host "$({route})" --no-dashboard --dashboard-address 127.0.0.1:0'


def quote_path(path: str) -> str:
    """A leading ~/ is left for the other machine to expand."""
    return "~/" + shlex.quote(path[2:]) if path.startswith("~/") else shlex.quote(path)


def _own_address(name: str) -> str:
    import psutil

    interfaces = {
        interface: each.address
        for interface, addresses in psutil.net_if_addrs().items()
        for each in reversed(addresses)
        if each.family == socket.AF_INET
    }
    try:
        with socket.create_server((interfaces.get(name, name), 0)) as trial:
            return trial.getsockname()[0]
    except (OSError, TypeError) as error:
        raise InputError(
            f"The scheduler cannot listen on {name} ({error}). In the profile, set listen to the address or the "
            f"interface by which workers reach this machine. Its interfaces: {', '.join(interfaces)}."
        ) from None
