"""The failures that users are told about. Every message names the cause and the cure."""

import difflib
import errno
from collections.abc import Iterable

OUT_OF_MEMORY = (
    "The machine ran out of memory. Give a lower --memory-limit, so that fits work tile by tile, or fewer --workers."
)


class DmckpError(Exception):
    """Work could not be done. The command line prints the message alone, and exits with 1."""


class InputError(DmckpError, ValueError):
    """The data, a file or a setting is at fault. The command line exits with 2."""


class NotServed(InputError):
    """A method is not meant for this task. An experiment skips it there."""


class ConvergenceWarning(UserWarning):
    """A solver reached its cap before its tolerance."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among the known ones, with the nearest as a suggestion."""
    names = [str(each) for each in known]
    folded = {each.casefold(): each for each in names}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
    return InputError(f"There is no {kind} {name!r}.{hint} Choose from: {listed}.")


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def reason_for(error: OSError) -> str:
    if is_disk_full(error):
        cure = "Free some space, and run the same command again"
    else:
        cure = "Check the path and its permissions"
    return f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}. {cure}."
