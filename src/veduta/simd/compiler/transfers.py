"""Emitters that move lanes to and from arrays."""

from collections.abc import Iterator

import numpy as np
from llvmlite import ir

from veduta.simd import arrays
from veduta.simd.compiler.arithmetic import bits, convert
from veduta.simd.compiler.memory import (
    VOID,
    advance,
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
    DOUBLES,
    FLOATS,
    INT,
    INT32,
    INTS,
    SINGLE,
    Builder,
    Places,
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
from veduta.simd.layout import Components, Items, Layout, Number, Record
from veduta.simd.target import CHECK_BOUNDS, WIDTH


def _load_run(builder: Builder, array: Run, start: Value, count: int) -> Value:
    """`count` consecutive numbers, as an LLVM vector of float32 or int32."""
    stored = ir.VectorType(stored_type(array.element.dtype), count)
    value = load_from(builder, locate(builder, array, start, INT(count)), stored, region_of(array))
    return convert(builder, value, ir.VectorType(SINGLE if is_real(value) else INT32, count))


def _one_by_one(builder: Builder, lanes: Value) -> Iterator[Value]:
    """Each lane in turn. They go through memory, as loads are cheaper than extractions.

    Each is loaded only when it is wanted, or there would be more of them than registers.
    """
    slot = builder.bitcast(on_stack(builder, 8 * WIDTH), lanes.type.as_pointer())
    builder.store(lanes, slot, align=4)
    numbers = builder.bitcast(slot, lanes.type.element.as_pointer())
    for lane in range(WIDTH):
        number = _VolatileLoad(builder.block, builder.gep(numbers, [INT(lane)]))
        builder._insert(number)
        yield number


def _each_lane(builder: Builder, indices: Value) -> Iterator[Value]:
    """Unsigned lanes as integers."""
    return (builder.zext(index, INT) for index in _one_by_one(builder, indices))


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


def _as_stored(builder: Builder, array: Run, value: Value) -> Value:
    if not is_lanes(value) or is_real(value) != (array.element.dtype.kind == "f"):
        raise TypeError(f"cannot store {type_of(value)} in {type_of(array)}")
    return convert(builder, value, ir.VectorType(stored_type(array.element.dtype), WIDTH))


@emits(arrays.store_strided)
def _store_strided(builder: Builder, array: Run, start: Value, stride: Value, value: Value) -> None:
    value = _as_stored(builder, array, value)
    for run in range(WIDTH // 4):
        address = locate(builder, array, builder.add(start, builder.mul(stride, INT(run))), INT(4))
        store_to(
            builder, address, shuffle(builder, value, value, range(4 * run, 4 * run + 4)), region_of(array)
        )


@emits(arrays.store)
def _store_lanes(builder: Builder, array: Run, start: Value, value: Value, mask: Value = None) -> None:
    value = _as_stored(builder, array, value)
    if mask is None:
        store_to(builder, locate(builder, array, start, INT(WIDTH)), value, region_of(array))
        return
    touched = builder.sub(INT(64), intrinsic(builder, "llvm.ctlz.i64", INT, bits(builder, mask), BOOL(0)))
    address, name = locate(builder, array, start, touched), f"llvm.masked.store.{suffix(value.type)}.p0"
    tagged(builder, intrinsic(builder, name, VOID, value, address, INT32(1), mask), region_of(array))


@emits(arrays.stream)
def _stream(builder: Builder, array: Run, start: Value, value: Value) -> None:
    value, address = _as_stored(builder, array, value), locate(builder, array, start, INT(WIDTH))
    offset = builder.and_(builder.ptrtoint(address, INT), INT(4 * WIDTH - 1))
    with builder.if_else(builder.icmp_signed("==", offset, INT(0))) as (if_aligned, otherwise):
        with if_aligned:
            access = builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=4 * WIDTH)
            access.set_metadata("nontemporal", builder.module.add_metadata([INT32(1)]))
            tagged(builder, access, region_of(array))
        with otherwise:
            store_to(builder, address, value, region_of(array))


@emits(arrays.finish_streams)
def _finish_streams(builder: Builder) -> None:
    builder.fence("seq_cst")


def gather(builder: Builder, array: Run, indices: Value) -> Value:
    """`array[indices]`, by plain loads: hardware gathers are slower on most processors."""
    match array.element:
        case Components():
            return _gather_rows(builder, array, indices, INT(1))[0]
        case Record(struct):
            if CHECK_BOUNDS:
                for index in _each_lane(builder, indices):
                    locate(builder, array, index)
            size = convert(builder, INT(struct.dtype.itemsize), INTS)
            return Places(struct, array.address, builder.mul(indices, size))
    addresses = (locate(builder, array, index) for index in _each_lane(builder, indices))
    return _gather_numbers(builder, array.element, addresses, region_of(array))


def scatter(builder: Builder, array: Run, indices: Value, value: Value) -> None:
    """`array[indices] = value`. Of lanes with the same index, the last wins."""
    addresses = (locate(builder, array, index) for index in _each_lane(builder, indices))
    _scatter_numbers(builder, array.element, addresses, value, region_of(array))


def read_lanes(builder: Builder, layout: Layout, address: Value, offsets: Value, region: str) -> Value:
    """The value that lies at each lane's offset from `address`."""
    match layout:
        case Number():
            return _gather_numbers(builder, layout, _addresses(builder, address, offsets), region)
        case Record(struct):
            return Places(struct, address, offsets)
        case Components(element, count) | Items(element, count):
            starts = (advance(builder, address, i, element.dtype.itemsize) for i in range(count))
            items = [read_lanes(builder, element, start, offsets, region) for start in starts]
            return Vec(items) if isinstance(layout, Components) else tuple(items)
    raise TypeError(f"lanes cannot each hold a {layout}")


def write_lanes(
    builder: Builder, layout: Layout, address: Value, offsets: Value, value: Value, region: str
) -> None:
    """Put each lane's part of `value` at its offset from `address`."""
    if isinstance(layout, Number):
        _scatter_numbers(builder, layout, _addresses(builder, address, offsets), value, region)
    elif not (isinstance(layout, Components) and isinstance(value, Vec) and len(value) == layout.count):
        raise TypeError(f"cannot store {type_of(value)} as a {layout} in each lane")
    elif layout.element.dtype == np.float32:
        rows = _rows(builder, [convert(builder, column, FLOATS) for column in value])
        for start, row in zip(_addresses(builder, address, offsets), rows, strict=True):
            store_to(builder, start, row, region)
    else:
        for axis, column in enumerate(value):
            start = advance(builder, address, axis, layout.element.dtype.itemsize)
            write_lanes(builder, layout.element, start, offsets, column, region)


def _addresses(builder: Builder, address: Value, offsets: Value) -> Iterator[Value]:
    return (advance(builder, address, offset) for offset in _each_lane(builder, offsets))


def _gather_numbers(builder: Builder, layout: Layout, addresses: Iterator[Value], region: str) -> Value:
    gathered = {"f": FLOATS, "d": DOUBLES}.get(layout.dtype.char, INTS)(ir.Undefined)
    for lane, address in enumerate(addresses):
        number = convert(builder, read(builder, layout, address, region), gathered.type.element)
        gathered = builder.insert_element(gathered, number, INT32(lane))
    return gathered


def _scatter_numbers(
    builder: Builder, layout: Layout, addresses: Iterator[Value], value: Value, region: str
) -> None:
    if is_lanes(value) and is_real(value) != (layout.dtype.kind == "f"):
        raise TypeError(f"cannot store {type_of(value)} as {layout}")
    stored = stored_type(layout.dtype)
    numbers = _one_by_one(builder, value) if is_lanes(value) else [value] * WIDTH
    for address, number in zip(addresses, numbers, strict=True):
        store_to(builder, address, convert(builder, number, stored), region)


def _rows(builder: Builder, columns: list[Value]) -> Iterator[Value]:
    """Up to four lane values as WIDTH short vectors."""
    squares = transpose_squares(builder, (columns * 4)[:4])
    for lane in range(WIDTH):
        square, first = squares[lane % 4], lane // 4 * 4
        yield shuffle(builder, square, square, range(first, first + len(columns)))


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
        for lane, piece in enumerate(_rows(builder, group)):
            address = locate(builder, rows, INT(lane * len(columns) + first), INT(len(group)))
            store_to(builder, address, piece, region_of(array))


@emits(arrays.prefetch)
def _prefetch(builder: Builder, array: Run, indices: Value) -> None:
    for index in _each_lane(builder, indices) if is_lanes(indices) else [indices]:
        address = builder.gep(array.address, [builder.mul(index, INT(array.element.dtype.itemsize))])
        intrinsic(builder, "llvm.prefetch.p0", VOID, address, INT32(0), INT32(3), INT32(1))
