"""Loops that no compiler vectorises well, written in LLVM's own language.

`permute` and `compress` need AVX-512. The others name no instruction, and LLVM fits them to AVX2 or NEON as well.
A loop that returns how many entries it did leaves the rest to its caller's plain loop. All arrays must be contiguous.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

TABLE_SIZES = (16, 32, 64)  # a table must be padded to one of these
PIECE = 256  # bytes that `sum_bytes` holds in registers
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
def can_permute(_typing: Any) -> Any:
    return types.boolean(), lambda context, *_: ir.Constant(ir.IntType(1), _has(context, "avx512f"))


@intrinsic
def add_pairs(_typing: Any, pairs: Any, rows: Any, scales: Any, places: Any, out: Any) -> Any:
    """As `permute`, where pairs[b, a] is table[a], table[b], of up to 64 entries: one load serves two codes.

    `places` is room for 32 uint16 of each row.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, room, out_array = (
            context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 3, 4)
        )
        codes = [
            context.make_array(rows[0])(context, builder, row) for row in cgutils.unpack_tuple(builder, arguments[1])
        ]
        short, two, four = ir.IntType(16), ir.VectorType(ir.DoubleType(), 2), ir.VectorType(ir.DoubleType(), 4)
        shorts, in_order = ir.VectorType(short, 32), ir.Constant(ir.VectorType(ir.IntType(32), 4), [0, 1, 2, 3])
        factors = [_spread(builder, scale, 4) for scale in cgutils.unpack_tuple(builder, arguments[2])]
        stride = _spread(builder, builder.trunc(builder.extract_value(table.shape, 0), short), 32)
        stop = builder.and_(out_array.nitems, _whole(-64))

        def pair_at(place: Any) -> Any:
            return _load(builder, table, builder.zext(_load(builder, room, place, short), ir.IntType(64)), two)

        with cgutils.for_range_slice(builder, _whole(0), stop, _whole(64)) as (first, _):
            for k, row in enumerate(codes):
                both = _load(builder, row, first, shorts)
                a, b = builder.and_(both, shorts(255)), builder.lshr(both, shorts(8))
                found = builder.shl(builder.add(a, builder.mul(b, stride)), shorts(1))
                builder.store(found, _address(builder, room, _whole(32 * k), shorts), align=1)
            for j in range(0, 64, 4):
                at = builder.add(first, _whole(j))
                total = _load(builder, out_array, at, four)
                for k, factor in enumerate(factors):
                    halves = [pair_at(_whole(32 * k + j // 2 + half)) for half in (0, 1)]
                    values = builder.shuffle_vector(*halves, in_order)
                    total = _call(builder, "llvm.fmuladd.v4f64", four, factor, values, total)
                builder.store(total, _address(builder, out_array, at, four), align=1)
        return stop

    return types.uintp(pairs, rows, scales, places, out), emit


@intrinsic
def sum_bytes(_typing: Any, matrix: Any, rows: Any, out: Any) -> Any:
    """out[:PIECE] = matrix[rows].sum(axis=0), for a matrix of PIECE columns."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, chosen, target = (
            context.make_array(k)(context, builder, v) for k, v in zip(signature.args, arguments, strict=True)
        )
        piece = ir.VectorType(ir.IntType(8), PIECE)
        total = cgutils.alloca_once_value(builder, piece(None))
        with cgutils.for_range(builder, chosen.nitems) as loop:
            row = builder.zext(builder.load(builder.gep(chosen.data, [loop.index])), ir.IntType(64))
            more = _load(builder, source, builder.mul(row, _whole(PIECE)), piece)
            builder.store(builder.add(builder.load(total), more), total)
        builder.store(builder.load(total), _address(builder, target, _whole(0), piece), align=1)

    return types.void(matrix, rows, out), emit


@intrinsic
def horner(_typing: Any, coefficients: Any, x: Any, out: Any) -> Any:
    """out = Σ_d coefficients[d] · x^d, eight registers at a time, so that no step waits for the last."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, source, target = (
            context.make_array(k)(context, builder, v) for k, v in zip(signature.args, arguments, strict=True)
        )
        lanes = 64 if _has(context, "avx512f") else 32
        reals, last = ir.VectorType(ir.DoubleType(), lanes), builder.sub(target.nitems, _whole(lanes))
        stop = builder.select(builder.icmp_signed("<", last, _whole(0)), _whole(0), target.nitems)
        total, top = cgutils.alloca_once(builder, reals), builder.sub(table.nitems, _whole(1))
        with cgutils.for_range_slice(builder, _whole(0), stop, _whole(lanes)) as (j, _):
            at = builder.select(builder.icmp_signed("<", j, last), j, last)  # the last piece overlaps its neighbour
            values = _load(builder, source, at, reals)
            builder.store(_spread(builder, _load(builder, table, top, ir.DoubleType()), lanes), total)
            with cgutils.for_range(builder, top, _whole(0)) as loop:
                degree = builder.sub(builder.sub(top, loop.index), _whole(1))
                term = _spread(builder, _load(builder, table, degree, ir.DoubleType()), lanes)
                builder.store(
                    _call(builder, f"llvm.fmuladd.v{lanes}f64", reals, builder.load(total), values, term), total
                )
            builder.store(builder.load(total), _address(builder, target, at, reals), align=1)
        return stop

    return types.uintp(coefficients, x, out), emit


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


def _spread(builder: Any, value: Any, lanes: int = _LANES) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _whole(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
