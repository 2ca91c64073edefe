"""Emitters that move lanes to and from arrays."""

from collections.abc import Iterator

from llvmlite import ir

from veduta.simd import arrays
from veduta.simd.compiler.arithmetic import bits, convert
from veduta.simd.compiler.memory import (
    VOID,
    after,
    load_from,
    locate,
    on_stack,
    read,
    region_of,
    store_to,
    stored_type,
    tagged,
)
from veduta.simd.compiler.shuffles import concatenate, transpose, transpose_squares
from veduta.simd.compiler.values import (
    BOOL,
    FLOATS,
    INT,
    INT32,
    INTS,
    SINGLE,
    Builder,
    Run,
    Value,
    Vec,
    constant,
    emits,
    intrinsic,
    is_lanes,
    is_real,
    shuffle,
    suffix,
    type_of,
)
from veduta.simd.layout import Components
from veduta.simd.target import WIDTH


def _load_run(builder: Builder, array: Run, start: Value, count: int) -> Value:
    """`count` consecutive numbers, as an LLVM vector of float32 or int32."""
    stored = ir.VectorType(stored_type(array.element.dtype), count)
    value = load_from(builder, locate(builder, array, start, INT(count)), stored, region_of(array))
    return convert(builder, value, ir.VectorType(SINGLE if is_real(value) else INT32, count))


def _each_lane(builder: Builder, indices: Value) -> Iterator[Value]:
    """Unsigned lanes as integers. They go through memory, as loads are cheaper than extractions.

    Each is loaded only when it is wanted, or there would be more of them than registers.
    """
    slot = builder.bitcast(on_stack(builder, 4 * WIDTH), INTS.as_pointer())
    builder.store(indices, slot)
    words = builder.bitcast(slot, INT32.as_pointer())
    for lane in range(WIDTH):
        word = _VolatileLoad(builder.block, builder.gep(words, [INT(lane)]))
        builder._insert(word)
        yield builder.zext(word, INT)


class _VolatileLoad(ir.LoadInstr):  # type: ignore[misc]
    """A load that LLVM must leave as it is. llvmlite has no way of its own to ask for one."""

    def descr(self, buffer: list[str]) -> None:
        super().descr(buffer)
        buffer[-1] = buffer[-1].replace("load", "load volatile", 1)


emits(arrays.load)(lambda builder, array, start: _load_run(builder, array, start, WIDTH))


@emits(arrays.load_strided)
def _load_strided(builder: Builder, array: Run, start: Value, stride: Value) -> Value:
    starts = [builder.add(start, builder.mul(stride, INT(run))) for run in range(WIDTH // 4)]
    return concatenate(builder, [_load_run(builder, array, each, 4) for each in starts])


@emits(arrays.store)
def _store_lanes(builder: Builder, array: Run, start: Value, value: Value, mask: Value = None) -> None:
    if not is_lanes(value) or is_real(value) != (array.element.dtype.kind == "f"):
        raise TypeError(f"cannot store {type_of(value)} in {type_of(array)}")
    value = convert(builder, value, ir.VectorType(stored_type(array.element.dtype), WIDTH))
    if mask is None:
        store_to(builder, locate(builder, array, start, INT(WIDTH)), value, region_of(array))
        return
    touched = builder.sub(INT(64), intrinsic(builder, "llvm.ctlz.i64", INT, bits(builder, mask), BOOL(0)))
    address, name = locate(builder, array, start, touched), f"llvm.masked.store.{suffix(value.type)}.p0"
    tagged(builder, intrinsic(builder, name, VOID, value, address, INT32(1), mask), region_of(array))


def gather(builder: Builder, array: Run, indices: Value) -> Value:
    """`array[indices]`, by plain loads: hardware gathers are slower on most processors."""
    if isinstance(array.element, Components):
        return _gather_rows(builder, array, indices, INT(1))[0]
    gathered = (FLOATS if array.element.dtype.kind == "f" else INTS)(ir.Undefined)
    for lane, index in enumerate(_each_lane(builder, indices)):
        number = read(builder, array.element, locate(builder, array, index), region_of(array))
        gathered = builder.insert_element(
            gathered, convert(builder, number, gathered.type.element), INT32(lane)
        )
    return gathered


def _as_numbers(builder: Builder, array: Run) -> tuple[Run, int]:
    """An array of numbers or vectors as one of numbers, and how many of those make an element."""
    if not isinstance(array.element, Components):
        return array, 1
    size = array.element.count
    return Run(array.element.element, array.address, builder.mul(array.length, INT(size))), size


def _grouped(columns: list[Value], size: int) -> tuple[Value, ...]:
    if size == 1:
        return tuple(columns)
    return tuple(Vec(columns[first : first + size]) for first in range(0, len(columns), size))


def _columns(builder: Builder, numbers: Run, starts: Value, count: int) -> list[Value]:
    columns: list[Value] = []
    while (missing := count - len(columns)) > 0:
        length = 2 if missing <= 2 else 4 if missing <= 4 else min(8, WIDTH)
        rest = after(builder, numbers, INT(len(columns)))
        columns += transpose(
            builder, [_load_run(builder, rest, at, length) for at in _each_lane(builder, starts)]
        )
    return columns[:count]


@emits(arrays.gather_rows)
def _gather_rows(builder: Builder, array: Run, starts: Value, count: Value) -> tuple[Value, ...]:
    numbers, size = _as_numbers(builder, array)
    starts = builder.mul(starts, convert(builder, INT(size), INTS))
    return _grouped(_columns(builder, numbers, starts, constant(count) * size), size)


@emits(arrays.gather_coherent_rows)
def _gather_coherent_rows(builder: Builder, array: Run, starts: Value, count: Value) -> tuple[Value, ...]:
    numbers, size = _as_numbers(builder, array)
    starts, total = builder.mul(starts, convert(builder, INT(size), INTS)), constant(count) * size
    differing = bits(
        builder, builder.icmp_signed("!=", starts, shuffle(builder, starts, starts, [0] * WIDTH))
    )
    with builder.if_else(builder.icmp_signed("==", differing, INT(0))) as (if_same, otherwise):
        with if_same:
            row = after(builder, numbers, builder.zext(builder.extract_element(starts, INT32(0)), INT))
            singles = [_load_run(builder, row, INT(i), 1) for i in range(total)]
            shared = [shuffle(builder, each, each, [0] * WIDTH) for each in singles], builder.block
        with otherwise:
            gathered = _columns(builder, numbers, starts, total), builder.block
    columns = [builder.phi(column.type) for column in shared[0]]
    for values, block in shared, gathered:
        for column, value in zip(columns, values, strict=True):
            column.add_incoming(value, block)
    return _grouped(columns, size)


@emits(arrays.store_rows)
def _store_rows(builder: Builder, array: Run, start: Value, items: tuple[Value, ...]) -> None:
    numbers, size = _as_numbers(builder, array)
    columns = [column for item in items for column in (item if size > 1 else [item])]
    if any(column.type != ir.VectorType(stored_type(numbers.element.dtype), WIDTH) for column in columns):
        raise TypeError(f"cannot store {type_of(items)} in {type_of(array)}")
    rows = after(builder, numbers, builder.mul(start, INT(size)))
    for first in range(0, len(columns), 4):
        group = columns[first : first + 4]
        squares = transpose_squares(builder, (group * 4)[:4])
        for lane in range(WIDTH):
            square, offset = squares[lane % 4], lane // 4 * 4
            address = locate(builder, rows, INT(lane * len(columns) + first), INT(len(group)))
            piece = shuffle(builder, square, square, range(offset, offset + len(group)))
            store_to(builder, address, piece, region_of(array))


@emits(arrays.prefetch)
def _prefetch(builder: Builder, array: Run, indices: Value) -> None:
    for index in _each_lane(builder, indices) if is_lanes(indices) else [indices]:
        address = builder.gep(array.address, [builder.mul(index, INT(array.element.dtype.itemsize))])
        intrinsic(builder, "llvm.prefetch.p0", VOID, address, INT32(0), INT32(3), INT32(1))
