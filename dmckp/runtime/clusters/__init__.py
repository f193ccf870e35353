"""From the runtime options to a Dask client: join a scheduler, or start the cluster that a profile describes."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dmckp.errors import DmckpError, InputError
from dmckp.runtime.clusters import local, queues, ssh
from dmckp.runtime.clusters.profile import read_profile
from dmckp.runtime.options import RuntimeOptions

if TYPE_CHECKING:
    from distributed import Client

_STARTERS = {"local": local.start, "ssh": ssh.start, "slurm": queues.start, "pbs": queues.start}


@dataclass(frozen=True)
class Connection:
    client: "Client"
    memory_limit: int | None = None  # bytes for each worker, if we chose them
    patience: float | None = None  # seconds to wait without any worker, if the profile says
    failures: Callable[[], Iterable[str]] = tuple  # of workers on other machines; raises once none can come any more


def connect(options: RuntimeOptions, started: ExitStack) -> Connection:
    """Workers may arrive after this returns. Closing `started` stops whatever was started."""
    from distributed import Client

    if options.scheduler and options.cluster:
        raise InputError("--scheduler joins a running cluster, and --cluster starts one. Give only one of them.")
    if options.scheduler:
        return Connection(started.enter_context(_join(options.scheduler)))
    profile = read_profile(options)
    cluster, failures = _STARTERS[profile.kind](profile, started)
    client = started.enter_context(Client(cluster, set_as_default=False, direct_to_workers=profile.kind == "local"))
    return Connection(client, profile.memory, profile.patience, failures)


def _join(address: str) -> "Client":
    from distributed import Client, Security

    encrypted = address.startswith("tls://")
    if encrypted and not ((tls := Security()).tls_ca_file and tls.tls_client_cert):
        raise InputError(
            f"{address} needs certificates, and Dask's configuration names none. Set "
            "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and "
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY to their files."
        )
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        suspects = "the address and the certificates" if encrypted else "the address"
        raise DmckpError(f"Cannot reach a Dask scheduler at {address} ({error}). Check {suspects}.") from None
