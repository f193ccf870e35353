"""Ctrl-C in compiled code.

Python acts on a signal at its next line, wherever that is. numba runs Python of its own to return an array or a
named tuple, and crashes if that is interrupted. So a compiled function that Python calls returns only numbers,
and writes into its caller's arrays; and a long one looks for signals itself, by `heed_signals`.
"""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_STRIDE_BITS = 26  # so many operations take a fraction of a second, and far longer than getting the interpreter's lock


@intrinsic
def heed_signals(_typing: Any, done: Any, more: Any) -> Any:
    """Count `more` operations after those `done`, and return the sum. Now and then, raise a pending interrupt."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        total = builder.add(*arguments)
        before, after = (builder.lshr(count, total.type(_STRIDE_BITS)) for count in (arguments[0], total))
        with cgutils.if_unlikely(builder, builder.icmp_unsigned("!=", before, after)):
            python = context.get_python_api(builder)
            check = cgutils.get_or_insert_function(
                builder.module, ir.FunctionType(ir.IntType(32), []), "PyErr_CheckSignals"
            )
            lock = python.gil_ensure()
            raised = builder.call(check, [])
            python.gil_release(lock)
            with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, raised)):
                context.call_conv.return_exc(builder)
        return total

    return types.int64(types.int64, types.int64), emit


def off_main_thread(compile_: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Signals go to the main thread alone. LLVM would keep it for seconds, and its callbacks swallow them."""

    @functools.wraps(compile_)
    def elsewhere(signature: Any) -> Any:
        from numba.core.compiler_lock import global_compiler_lock

        # Under the compiler's lock, this is a callee of what is being compiled.
        if threading.current_thread() is not threading.main_thread() or global_compiler_lock.is_locked():
            return compile_(signature)
        thread = ThreadPoolExecutor(1, "dmckp-compiler")
        try:
            return thread.submit(compile_, signature).result()
        finally:
            thread.shutdown(wait=False)

    return elsewhere
