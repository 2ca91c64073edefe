"""Emitters for attributes and indexing."""

import operator

from llvmlite import ir

from veduta.simd.compiler.memory import (
    advance,
    locate,
    read,
    region_of,
    write,
)
from veduta.simd.compiler.shuffles import extract
from veduta.simd.compiler.transfers import gather, read_lanes, scatter, write_lanes
from veduta.simd.compiler.values import (
    INT,
    INTS,
    Builder,
    Place,
    Places,
    Run,
    Value,
    Vec,
    constant,
    emits,
    is_lanes,
    type_of,
)
from veduta.simd.layout import Layout


def _field(builder: Builder, owner: Place | Places, name: str) -> tuple[Layout, Value, str]:
    if name not in owner.struct.fields:
        raise TypeError(f"{owner.struct.__name__} has no field {name!r}")
    field = owner.struct.fields[name]
    return field.layout, advance(builder, owner.address, field.offset), f"{owner.struct.__name__}.{name}"


def get_attribute(name: str, builder: Builder, owner: Value) -> Value:
    if isinstance(owner, Place):
        return read(builder, *_field(builder, owner, name))
    if isinstance(owner, Places):
        layout, address, region = _field(builder, owner, name)
        return read_lanes(builder, layout, address, owner.offsets, region)
    if isinstance(owner, Vec) and set(name) <= set("xyzw"[: len(owner)]):
        picked = Vec(owner["xyzw".index(axis)] for axis in name)
        return picked if len(picked) > 1 else picked[0]
    if name in getattr(owner, "_fields", ()):
        return getattr(owner, name)
    raise TypeError(f"{type_of(owner)} has no attribute {name!r}")


def set_attribute(name: str, builder: Builder, owner: Value, value: Value) -> None:
    if not isinstance(owner, Place | Places):
        raise TypeError(f"{type_of(owner)} cannot be changed in place")
    layout, address, region = _field(builder, owner, name)
    if isinstance(owner, Places):
        write_lanes(builder, layout, address, owner.offsets, value, region)
    else:
        write(builder, layout, address, value, region)


@emits(operator.getitem)
def _get_item(builder: Builder, owner: Value, index: Value) -> Value:
    if is_lanes(owner):
        return extract(builder, owner, index)
    if isinstance(owner, tuple):
        if isinstance(index, ir.Constant):
            return owner[constant(index)]
        chosen = owner[0]
        for i, item in enumerate(owner):
            chosen = _select(builder, builder.icmp_signed("==", index, INT(i)), item, chosen)
        return chosen
    if index.type == INTS:
        return gather(builder, owner, index)
    address = locate(builder, owner, index)
    return read(builder, owner.element, address, region_of(owner))


def _select(builder: Builder, condition: Value, yes: Value, no: Value) -> Value:
    if type_of(yes) != type_of(no):
        raise TypeError("a tuple of mixed types takes only constant indices")
    match yes:
        case Vec():
            return Vec(builder.select(condition, *pair) for pair in zip(yes, no, strict=True))
        case Run(element, address, length):
            return Run(
                element,
                builder.select(condition, address, no.address),
                builder.select(condition, length, no.length),
            )
    return builder.select(condition, yes, no)


@emits(operator.setitem)
def _set_item(builder: Builder, array: Run, index: Value, value: Value) -> None:
    if is_lanes(index):
        scatter(builder, array, index, value)
        return
    address = locate(builder, array, index)
    write(builder, array.element, address, value, region_of(array))


emits(len)(lambda _, owner: owner.length if isinstance(owner, Run) else INT(len(owner)))
