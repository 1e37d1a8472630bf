"""LLVM intrinsics for SIMD, prefetch and memmove, which Numba does not emit by itself. Arrays must be contiguous."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sense_runtime.kernels.arrays import CODE_BLOCK_BYTES

_I8, _I16, _I32 = map(ir.IntType, (8, 16, 32))
_BLOCK = ir.VectorType(_I8, CODE_BLOCK_BYTES)
_CACHE_LINE = 64


@intrinsic  # type: ignore[untyped-decorator]
def packed_dot(typing: Any, packed: Any, row: Any, weights: Any, which: Any) -> Any:
    """Σ code[i] * weights[which, i] over a row of four-bit codes, in integers. A weight is a signed byte."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        codes, width = _row_of(context, builder, signature.args[:2], values[:2])
        low_weights = _row_of(context, builder, signature.args[2:], values[2:])[0]
        high_weights = builder.gep(low_weights, [width])
        has_avx2 = "+avx2" in context.codegen().magic_tuple()[2].split(",")
        multiply, lanes = (_products_avx2, 8) if has_avx2 else (_products_portable, CODE_BLOCK_BYTES)
        sums = ir.VectorType(_I32, lanes)
        total = cgutils.alloca_once(builder, sums)
        builder.store(sums(None), total)
        with cgutils.for_range_slice(builder, width.type(0), width, width.type(CODE_BLOCK_BYTES)) as (offset, _):
            block, *factors = (
                builder.load(builder.bitcast(builder.gep(start, [offset]), _BLOCK.as_pointer()), align=1)
                for start in (codes, low_weights, high_weights)
            )
            halves = builder.and_(block, _BLOCK(15)), builder.lshr(block, _BLOCK(4))
            builder.store(builder.add(builder.load(total), multiply(builder, halves, factors)), total)
        return _call(builder, f"llvm.vector.reduce.add.v{lanes}i32", _I32, builder.load(total))

    return types.int32(packed, row, weights, which), generate


@intrinsic  # type: ignore[untyped-decorator]
def popcount(typing: Any, word: Any) -> Any:
    """The number of ones among the lowest 32 bits."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int32(types.uint32), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, matrix: Any, row: Any) -> Any:
    """Start to bring a row into the cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start, size = _row_of(context, builder, signature.args, values)
        with cgutils.for_range_slice(builder, size.type(0), size, size.type(_CACHE_LINE)) as (offset, _):
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), builder.gep(start, [offset]), _I32(0), _I32(3), _I32(1))

    return types.void(matrix, row), generate


@intrinsic  # type: ignore[untyped-decorator]
def shift_right(typing: Any, array: Any, slot: Any, count: Any) -> Any:
    """Move `count` items from `slot` onwards up by one position, with one memmove."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        struct = context.make_array(signature.args[0])(context, builder, values[0])
        start = builder.gep(struct.data, [values[1]])
        cgutils.raw_memmove(builder, builder.gep(start, [values[1].type(1)]), start, values[2], struct.itemsize)

    return types.void(array, types.intp, types.intp), generate


def _products_avx2(builder: Any, halves: Any, factors: Any) -> Any:
    """Four products sum to at most 4 * 15 * 127, so 16 bits never saturate."""
    pairs = ir.VectorType(_I16, CODE_BLOCK_BYTES // 2)
    low, high = (
        _call(builder, "llvm.x86.avx2.pmadd.ub.sw", pairs, *both) for both in zip(halves, factors, strict=True)
    )
    return _call(builder, "llvm.x86.avx2.pmadd.wd", ir.VectorType(_I32, 8), builder.add(low, high), pairs(1))


def _products_portable(builder: Any, halves: Any, factors: Any) -> Any:
    """Multiply with generic LLVM vectors, which become NEON, SSE or whatever the processor has."""
    wide = ir.VectorType(_I16, CODE_BLOCK_BYTES)
    low, high = (
        builder.mul(builder.zext(half, wide), builder.sext(factor, wide))
        for half, factor in zip(halves, factors, strict=True)
    )
    return builder.sext(builder.add(low, high), ir.VectorType(_I32, CODE_BLOCK_BYTES))


def _row_of(context: Any, builder: Any, arg_types: Any, values: Any) -> tuple[Any, Any]:
    """For a matrix and a row number: the address of the row's first byte, and its size in bytes."""
    matrix = context.make_array(arg_types[0])(context, builder, values[0])
    size = builder.mul(builder.extract_value(matrix.shape, 1), matrix.itemsize)
    row = context.cast(builder, values[1], arg_types[1], types.intp)
    return builder.gep(builder.bitcast(matrix.data, _I8.as_pointer()), [builder.mul(row, size)]), size


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
