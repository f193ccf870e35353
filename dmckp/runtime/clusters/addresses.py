"""The address of this machine on which the scheduler listens, and to which workers connect."""

import socket
from contextlib import suppress
from ipaddress import ip_address

import psutil

from dmckp.errors import InputError

_CURE = "In the profile, set listen to the address or the interface by which workers reach this machine."


def interfaces() -> dict[str, str]:
    """The first IPv4 address of each interface."""
    return {
        interface: each.address
        for interface, addresses in psutil.net_if_addrs().items()
        for each in reversed(addresses)
        if each.family == socket.AF_INET
    }


def default_address() -> str:
    """The address of this machine's name. Many a hosts file maps it to loopback, where no other machine gets in."""
    name = socket.gethostname()
    with suppress(OSError, UnicodeError):
        if not ip_address(address := socket.gethostbyname(name)).is_loopback:
            return address
    outward = {address for address in interfaces().values() if not ip_address(address).is_loopback}
    if len(outward) > 1:
        raise _refusal(f"This machine's name, {name}, has no address that other machines can reach.")
    return outward.pop() if outward else "127.0.0.1"  # without a network, the only node is this machine


def own_address(name: str) -> str:
    """The address of an interface or a host name, if it is one to listen on."""
    known = interfaces()
    try:
        with socket.create_server((known.get(name, name), 0)) as trial:
            address = trial.getsockname()[0]
    except (OSError, TypeError) as error:
        raise _refusal(f"The scheduler cannot listen on {name} ({error}).") from None
    if ip_address(address).is_loopback and name not in (address, "localhost", *known):
        raise _refusal(f"The name {name} stands for {address} here, which no other machine can reach.")
    return address


def _refusal(cause: str) -> InputError:
    listed = ", ".join(f"{interface} ({address})" for interface, address in interfaces().items())
    return InputError(f"{cause} {_CURE} Its interfaces: {listed}.")
