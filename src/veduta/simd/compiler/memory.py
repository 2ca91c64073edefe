"""Reading and writing values by their layout."""

from typing import Any

import numpy as np
from llvmlite import ir

from veduta.simd import arrays
from veduta.simd.compiler.arithmetic import convert
from veduta.simd.compiler.values import (
    ADDRESS,
    BOOL,
    BYTE,
    FLOAT,
    INT,
    SINGLE,
    Builder,
    Place,
    Run,
    Value,
    Vec,
    emits,
    intrinsic,
    is_lanes,
    is_real,
    type_of,
)
from veduta.simd.layout import Components, Inline, Items, Lanes, Layout, Number, Pointer, Record, Span, Struct
from veduta.simd.target import CHECK_BOUNDS, WIDTH

VOID = ir.VoidType()


def stored_type(dtype: np.dtype[Any]) -> Any:
    return {"f": SINGLE, "d": FLOAT}.get(dtype.char) or ir.IntType(8 * dtype.itemsize)


def advance(builder: Builder, address: Value, count: Value | int, size: int = 1) -> Value:
    """`address`, moved on by `count` steps of `size` bytes."""
    count = INT(count) if isinstance(count, int) else convert(builder, count, INT)
    return builder.gep(address, [builder.mul(count, INT(size), flags=("nsw",))], inbounds=True)


def tagged(builder: Builder, access: Any, region: str | None) -> Any:
    """Tell LLVM that differently named regions never overlap, so it can keep their contents in registers."""
    if region:
        module = builder.module
        kind = module.add_metadata([region, module.add_metadata(["veduta"]), INT(0)])
        access.set_metadata("tbaa", module.add_metadata([kind, kind, INT(0)]))
    return access


def load_from(builder: Builder, address: Value, llvm_type: Any, region: str | None) -> Value:
    return tagged(builder, builder.load(builder.bitcast(address, llvm_type.as_pointer()), align=1), region)


def store_to(builder: Builder, address: Value, value: Value, region: str | None) -> None:
    tagged(builder, builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1), region)


def read(builder: Builder, layout: Layout, address: Value, region: str | None) -> Value:
    """The value that lies at `address`. Structs and arrays are not copied."""
    match layout:
        case Number(dtype):
            target = {"f": FLOAT, "b": BOOL}.get(dtype.kind, INT)
            return convert(builder, load_from(builder, address, stored_type(dtype), region), target)
        case Lanes(element):
            return load_from(builder, address, ir.VectorType(stored_type(element), WIDTH), region)
        case Components(element, count) | Items(element, count):
            places = (advance(builder, address, i, element.dtype.itemsize) for i in range(count))
            items = [read(builder, element, place, region) for place in places]
            return Vec(items) if isinstance(layout, Components) else tuple(items)
        case Inline(element, count):
            return Run(element, address, INT(count))
        case Record(struct):
            return Place(struct, address)
        case Pointer(struct):
            return Place(struct, load_from(builder, address, ADDRESS, region))
    assert isinstance(layout, Span)
    length = load_from(builder, advance(builder, address, 8), INT, region)
    return Run(layout.element, load_from(builder, address, ADDRESS, region), length)


def write(builder: Builder, layout: Layout, address: Value, value: Value, region: str | None) -> None:
    """Put `value` at `address`. Numbers narrow to fit, but reals never become integers unasked."""
    match layout, value:
        case Number(dtype), ir.Value() if dtype.kind == "f" or not is_real(value):
            store_to(builder, address, convert(builder, value, stored_type(dtype)), region)
        case Lanes(dtype), ir.Value() if not is_lanes(value) or value.type.element == stored_type(dtype):
            store_to(
                builder, address, convert(builder, value, ir.VectorType(stored_type(dtype), WIDTH)), region
            )
        case Components(element, count) | Items(element, count), tuple() if len(value) == count:
            for i, item in enumerate(value):
                write(builder, element, advance(builder, address, i, element.dtype.itemsize), item, region)
        case Pointer(struct), Place() if value.struct is struct:
            store_to(builder, address, value.address, region)
        case Span(element), Run() if value.element == element:
            store_to(builder, address, value.address, region)
            store_to(builder, advance(builder, address, 8), value.length, region)
        case _:
            raise TypeError(f"cannot store {type_of(value)} as {layout}")


def locate(builder: Builder, array: Run, index: Value, count: Value = None) -> Value:
    """The address of `array[index]`, where `count` elements (by default, one) are about to be touched."""
    if not isinstance(array, Run) or index.type not in (INT, BOOL):
        raise TypeError(f"cannot index {type_of(array)} with {type_of(index)}")
    if CHECK_BOUNDS:
        first, count = convert(builder, index, INT), INT(1) if count is None else count
        beyond = builder.icmp_signed(">", builder.add(first, count), array.length)
        outside = builder.or_(builder.icmp_signed("<", first, INT(0)), beyond)
        with builder.if_then(builder.and_(outside, builder.icmp_signed(">", count, INT(0))), likely=False):
            intrinsic(builder, "llvm.trap", VOID)
    return advance(builder, array.address, index, array.element.dtype.itemsize)


def region_of(array: Run) -> str:
    return array.element.dtype.base.name


def on_stack(builder: Builder, size: int) -> Value:
    with builder.goto_entry_block():
        slot = builder.alloca(ir.ArrayType(BYTE, size))
        slot.align = 64
        return builder.bitcast(slot, ADDRESS)


@emits(arrays.after)
def after(builder: Builder, array: Run, start: Value) -> Run:
    return Run(array.element, locate(builder, array, start, INT(0)), builder.sub(array.length, start))


@emits(arrays.local)
def _local(builder: Builder, struct: type[Struct]) -> Place:
    return Place(struct, on_stack(builder, struct.dtype.itemsize))
