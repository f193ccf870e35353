"""Three loops over bytes that no compiler vectorises well, written in LLVM's own language for AVX-512.

Each returns how many entries it did. That is 0 on other processors, and the caller's plain loop does the rest.
All arrays must be contiguous.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

TABLE_SIZES = (16, 32, 64)  # a table must be padded to one of these
_LANES = 8
_REALS, _INDICES, _BYTES = (ir.VectorType(kind, _LANES) for kind in (ir.DoubleType(), ir.IntType(64), ir.IntType(8)))
_LINE = ir.VectorType(ir.IntType(8), 64)


@intrinsic
def permute(_typing: Any, table: Any, rows: Any, scales: Any, out: Any) -> Any:
    """out += Σ_k scales[k] · table[rows[k]], for tuples of rows and scales; with no scales, out = table[rows[0]].

    The table lies in registers, and one permutation picks eight entries from 16 of them.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        done = cgutils.alloca_once_value(builder, _whole(0))
        table_array, out_array = (context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 3))
        codes = [
            context.make_array(rows[0])(context, builder, row) for row in cgutils.unpack_tuple(builder, arguments[1])
        ]
        factors = [_spread(builder, scale) for scale in cgutils.unpack_tuple(builder, arguments[2])]
        stop = builder.and_(out_array.nitems, _whole(-_LANES))
        for size in TABLE_SIZES if _has(context, "avx512f") else ():
            with builder.if_then(builder.icmp_signed("==", table_array.nitems, _whole(size))):
                registers = [_load(builder, table_array, _whole(k), _REALS) for k in range(0, size, _LANES)]
                with cgutils.for_range_slice(builder, _whole(0), stop, _whole(_LANES)) as (j, _):
                    indices = [builder.zext(_load(builder, row, j, _BYTES), _INDICES) for row in codes]
                    values = [_pick(builder, registers, each) for each in indices]
                    total = _load(builder, out_array, j, _REALS) if factors else values[0]
                    for factor, value in zip(factors, values, strict=False):
                        total = _call(builder, "llvm.fmuladd.v8f64", _REALS, factor, value, total)
                    builder.store(total, _address(builder, out_array, j, _REALS), align=1)
                builder.store(stop, done)
        return builder.load(done)

    return types.uintp(table, rows, scales, out), emit


@intrinsic
def compress(_typing: Any, codes: Any, chosen: Any, out: Any) -> Any:
    """out = codes[chosen], for the first whole multiple of 64 codes. `out` needs 64 bytes to spare."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        done = cgutils.alloca_once_value(builder, _whole(0))
        source, flags, target = (
            context.make_array(k)(context, builder, v) for k, v in zip(signature.args, arguments, strict=True)
        )
        if _has(context, "avx512vbmi2"):
            stop, nothing = builder.and_(source.nitems, _whole(-64)), ir.Constant(_LINE, None)
            with cgutils.for_range_slice(builder, _whole(0), stop, _whole(64)) as (j, _):
                mask = builder.icmp_unsigned("!=", _load(builder, flags, j, _LINE), nothing)
                line = _load(builder, source, j, _LINE)
                packed = _call(builder, "llvm.x86.avx512.mask.compress.v64i8", _LINE, line, line, mask)
                builder.store(packed, _address(builder, target, builder.load(done), _LINE), align=1)
                builder.store(
                    builder.add(builder.load(done), builder.ctpop(builder.bitcast(mask, ir.IntType(64)))), done
                )
        return builder.load(done)

    return types.uintp(codes, chosen, out), emit


@intrinsic
def multiply_add(_typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c, never reordered: sums from tables and from stored planes then round alike."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _call(builder, "llvm.fmuladd.f64", ir.DoubleType(), *arguments)

    return types.float64(types.float64, types.float64, types.float64), emit


def _pick(builder: Any, registers: list[Any], indices: Any) -> Any:
    """A permutation reads an index's low four bits. Each higher bit chooses between two halves of the table."""
    if len(registers) == 2:
        return _call(builder, "llvm.x86.avx512.vpermi2var.pd.512", _REALS, registers[0], indices, registers[1])
    half = len(registers) // 2
    bit = builder.and_(indices, ir.Constant(_INDICES, [half * _LANES] * _LANES))
    is_low = builder.icmp_unsigned("==", bit, ir.Constant(_INDICES, None))
    return builder.select(is_low, _pick(builder, registers[:half], indices), _pick(builder, registers[half:], indices))


def _has(context: Any, feature: str) -> bool:
    return f"+{feature}" in context.codegen().magic_tuple()[2].split(",")


def _whole(value: int) -> Any:
    return ir.Constant(ir.IntType(64), value)


def _address(builder: Any, array: Any, at: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(array.data, [at]), vector.as_pointer())


def _load(builder: Any, array: Any, at: Any, vector: Any) -> Any:
    return builder.load(_address(builder, array, at, vector), align=1)


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_REALS, None), value, _whole(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), _LANES), None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
