"""Machine operations for the compiled loops, chiefly on a run of columns as one LLVM vector.

Numba keeps arrays in memory, so a sum over rows would load and store its total for every row.
A vector stays in registers. LLVM splits it into whatever registers the processor has.

Numba's disk cache does not notice edits to this file: delete __pycache__ after one.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

CACHE_LINE = 64
INT32 = ir.IntType(32)
# Numba's annotations count the typing context among the caller's arguments.
intrinsic: Any = extending.intrinsic


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.itemsize = dtype.bitwidth // 8
        self.suffix = f"v{lanes}f{dtype.bitwidth}"
        super().__init__(f"Vector_{self.suffix}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _repeat(builder: Any, value: Any, lanes: int) -> Any:
    blank = ir.VectorType(value.type, lanes)(ir.Undefined)
    first = builder.insert_element(blank, value, INT32(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(INT32, lanes)(None))


def _row(context: Any, builder: Any, signature: Any, args: Any, vector: Vector) -> tuple[Any, Any]:
    """A pointer to row args[1] of the matrix args[0], and which lanes lie within that row."""
    matrix = context.make_array(signature.args[0])(context, builder, args[0])
    row = context.cast(builder, args[1], signature.args[1], types.intp)
    offset = builder.mul(row, builder.extract_value(matrix.strides, 0))
    start = builder.gep(builder.bitcast(matrix.data, cgutils.voidptr_t), [offset])
    width = builder.trunc(builder.extract_value(matrix.shape, 1), INT32)
    numbers = ir.VectorType(INT32, vector.lanes)(list(range(vector.lanes)))
    within = builder.icmp_signed("<", numbers, _repeat(builder, width, vector.lanes))
    return builder.bitcast(start, context.get_value_type(vector).as_pointer()), within


@intrinsic(prefer_literal=True)
def zeros(_: Any, matrix: Any, lanes: Any) -> Any:
    vector = Vector(matrix.dtype, lanes.literal_value)
    return vector(matrix, lanes), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic
def add_scaled(_: Any, total: Any, weight: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        weights = _repeat(builder, args[1], vector.lanes)
        name = f"llvm.fmuladd.{vector.suffix}"
        return _call(builder, name, args[0].type, weights, args[2], args[0])

    return vector(total, vector.dtype, vector), generate


@intrinsic
def has_nan(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found = builder.fcmp_unordered("uno", args[0], args[0])
        return _call(builder, f"llvm.vector.reduce.or.v{vector.lanes}i1", ir.IntType(1), found)

    return types.boolean(vector), generate


@intrinsic
def load(_: Any, matrix: Any, row: Any, like: Any) -> Any:
    """A row that is exactly as wide as the vector `like`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row(context, builder, signature, args, like)[0], align=1)

    return like(matrix, row, like), generate


@intrinsic
def load_part(_: Any, matrix: Any, row: Any, rest: Any) -> Any:
    """A narrower row, filled up from the vector `rest`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start, within = _row(context, builder, signature, args, rest)
        name = f"llvm.masked.load.{rest.suffix}.p0"
        return _call(builder, name, args[2].type, start, INT32(1), within, args[2])

    return rest(matrix, row, rest), generate


@intrinsic
def store_part(_: Any, matrix: Any, row: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start, within = _row(context, builder, signature, args, vector)
        name = f"llvm.masked.store.{vector.suffix}.p0"
        _call(builder, name, ir.VoidType(), args[2], start, INT32(1), within)

    return types.void(matrix, row, vector), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, vector: Any, past_cache: Any) -> Any:
    """`past_cache` saves reading the old values, and needs a row that starts a cache line."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = _row(context, builder, signature, args, vector)[0]
        with builder.if_else(args[3]) as (streaming, cached):
            with streaming:
                written = builder.store(args[2], start, align=CACHE_LINE)
                written.set_metadata("nontemporal", builder.module.add_metadata([INT32(1)]))
            with cached:
                builder.store(args[2], start, align=1)

    return types.void(matrix, row, vector, types.boolean), generate


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = builder.bitcast(_row(context, builder, signature, args, like)[0], cgutils.voidptr_t)
        size = like.lanes * like.itemsize
        for offset in [*range(0, size, CACHE_LINE), size - 1]:
            line = builder.gep(start, [INT32(offset)])
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, INT32(0), INT32(3), INT32(1))

    return types.void(matrix, row, like), generate


@intrinsic
def take_ticket(_: Any, counter: Any) -> Any:
    """`counter[0]`, which is raised by one in the same atomic step."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(counter)(context, builder, args[0]).data
        return builder.atomic_rmw("add", data, ir.IntType(64)(1), "seq_cst")

    return types.int64(counter), generate


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return word(word), generate


@intrinsic
def store_sums(_: Any, array: Any, start: Any, base: Any, packed: Any) -> Any:
    """Write `base` plus each of the eight bytes of `packed` to `array[start : start + 8]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        eight = ir.VectorType(context.get_value_type(array.dtype), 8)
        parts = builder.zext(builder.bitcast(args[3], ir.VectorType(ir.IntType(8), 8)), eight)
        sums = builder.add(parts, _repeat(builder, args[2], 8))
        place = builder.gep(data, [args[1]])
        builder.store(sums, builder.bitcast(place, eight.as_pointer()), align=1)

    return types.void(array, types.intp, array.dtype, types.int64), generate
