"""Emitters that reach into memory, or into vectors and tuples."""

import operator
from typing import Any

import numpy as np
from llvmlite import ir

from veduta.simd import arrays
from veduta.simd.compiler.arithmetic import convert
from veduta.simd.compiler.shuffles import concatenate, extract, transpose
from veduta.simd.compiler.values import (
    ADDRESS,
    BOOL,
    BYTE,
    FLOAT,
    FLOATS,
    INT,
    INT32,
    INTS,
    MASK,
    SINGLE,
    Builder,
    Place,
    Run,
    Value,
    Vec,
    constant,
    emits,
    intrinsic,
    is_lanes,
    is_real,
    suffix,
    type_of,
)
from veduta.simd.layout import Components, Inline, Items, Lanes, Layout, Number, Pointer, Record, Span, Struct
from veduta.simd.target import CHECK_BOUNDS, IS_X86, WIDTH

_VOID = ir.VoidType()


def _llvm_type(dtype: np.dtype[Any]) -> Any:
    return {"f": SINGLE, "d": FLOAT}.get(dtype.char) or ir.IntType(8 * dtype.itemsize)


def advance(builder: Builder, address: Value, count: Value | int, size: int = 1) -> Value:
    """`address`, moved on by `count` steps of `size` bytes."""
    count = INT(count) if isinstance(count, int) else convert(builder, count, INT)
    return builder.gep(address, [builder.mul(count, INT(size), flags=("nsw",))], inbounds=True)


def _tagged(builder: Builder, access: Any, region: str | None) -> Any:
    """Tell LLVM that differently named regions never overlap, so it can keep their contents in registers."""
    if region:
        module = builder.module
        kind = module.add_metadata([region, module.add_metadata(["veduta"]), INT(0)])
        access.set_metadata("tbaa", module.add_metadata([kind, kind, INT(0)]))
    return access


def _load(builder: Builder, address: Value, llvm_type: Any, region: str | None) -> Value:
    return _tagged(builder, builder.load(builder.bitcast(address, llvm_type.as_pointer()), align=1), region)


def _store(builder: Builder, address: Value, value: Value, region: str | None) -> None:
    _tagged(builder, builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1), region)


def read(builder: Builder, layout: Layout, address: Value, region: str | None) -> Value:
    """The value that lies at `address`. Structs and arrays are not copied."""
    match layout:
        case Number(dtype):
            target = {"f": FLOAT, "b": BOOL}.get(dtype.kind, INT)
            return convert(builder, _load(builder, address, _llvm_type(dtype), region), target)
        case Lanes(element):
            return _load(builder, address, ir.VectorType(_llvm_type(element), WIDTH), region)
        case Components(element, count) | Items(element, count):
            places = (advance(builder, address, i, element.dtype.itemsize) for i in range(count))
            items = [read(builder, element, place, region) for place in places]
            return Vec(items) if isinstance(layout, Components) else tuple(items)
        case Inline(element, count):
            return Run(element, address, INT(count))
        case Record(struct):
            return Place(struct, address)
        case Pointer(struct):
            return Place(struct, _load(builder, address, ADDRESS, region))
    assert isinstance(layout, Span)
    length = _load(builder, advance(builder, address, 8), INT, region)
    return Run(layout.element, _load(builder, address, ADDRESS, region), length)


def write(builder: Builder, layout: Layout, address: Value, value: Value, region: str | None) -> None:
    """Put `value` at `address`. Numbers narrow to fit, but reals never become integers unasked."""
    match layout, value:
        case Number(dtype), ir.Value() if dtype.kind == "f" or not is_real(value):
            _store(builder, address, convert(builder, value, _llvm_type(dtype)), region)
        case Lanes(dtype), ir.Value() if not is_lanes(value) or value.type.element == _llvm_type(dtype):
            _store(builder, address, convert(builder, value, ir.VectorType(_llvm_type(dtype), WIDTH)), region)
        case Components(element, count) | Items(element, count), tuple() if len(value) == count:
            for i, item in enumerate(value):
                write(builder, element, advance(builder, address, i, element.dtype.itemsize), item, region)
        case Pointer(struct), Place() if value.struct is struct:
            _store(builder, address, value.address, region)
        case Span(element), Run() if value.element == element:
            _store(builder, address, value.address, region)
            _store(builder, advance(builder, address, 8), value.length, region)
        case _:
            raise TypeError(f"cannot store {type_of(value)} as {layout}")


def _field(builder: Builder, owner: Place, name: str) -> tuple[Layout, Value, str]:
    if name not in owner.struct.fields:
        raise TypeError(f"{owner.struct.__name__} has no field {name!r}")
    field = owner.struct.fields[name]
    return field.layout, advance(builder, owner.address, field.offset), f"{owner.struct.__name__}.{name}"


def get_attribute(name: str, builder: Builder, owner: Value) -> Value:
    if isinstance(owner, Place):
        return read(builder, *_field(builder, owner, name))
    if isinstance(owner, Vec) and set(name) <= set("xyzw"[: len(owner)]):
        picked = Vec(owner["xyzw".index(axis)] for axis in name)
        return picked if len(picked) > 1 else picked[0]
    if name in getattr(owner, "_fields", ()):
        return getattr(owner, name)
    raise TypeError(f"{type_of(owner)} has no attribute {name!r}")


def set_attribute(name: str, builder: Builder, owner: Value, value: Value) -> None:
    if not isinstance(owner, Place):
        raise TypeError(f"{type_of(owner)} cannot be changed in place")
    layout, address, region = _field(builder, owner, name)
    write(builder, layout, address, value, region)


def _element(builder: Builder, array: Run, index: Value, count: Value = None) -> Value:
    """The address of `array[index]`, where `count` elements (by default, one) are about to be touched."""
    if not isinstance(array, Run) or index.type not in (INT, BOOL):
        raise TypeError(f"cannot index {type_of(array)} with {type_of(index)}")
    if CHECK_BOUNDS:
        first, count = convert(builder, index, INT), INT(1) if count is None else count
        beyond = builder.icmp_signed(">", builder.add(first, count), array.length)
        outside = builder.or_(builder.icmp_signed("<", first, INT(0)), beyond)
        with builder.if_then(builder.and_(outside, builder.icmp_signed(">", count, INT(0))), likely=False):
            intrinsic(builder, "llvm.trap", _VOID)
    return advance(builder, array.address, index, array.element.dtype.itemsize)


def _region(array: Run) -> str:
    return array.element.dtype.base.name


def _load_run(builder: Builder, array: Run, start: Value, count: int) -> Value:
    """`count` consecutive numbers, as an LLVM vector of float32 or int32."""
    stored = ir.VectorType(_llvm_type(array.element.dtype), count)
    value = _load(builder, _element(builder, array, start, INT(count)), stored, _region(array))
    return convert(builder, value, ir.VectorType(SINGLE if is_real(value) else INT32, count))


def _each_lane(builder: Builder, indices: Value) -> list[Value]:
    """Unsigned lanes as integers. They go through memory, as loads are cheaper than extractions."""
    slot = builder.bitcast(_stack(builder, 4 * WIDTH), INTS.as_pointer())
    builder.store(indices, slot)
    words = builder.bitcast(slot, INT32.as_pointer())
    loads = [_VolatileLoad(builder.block, builder.gep(words, [INT(lane)])) for lane in range(WIDTH)]
    return [builder.zext(builder._insert(each) or each, INT) for each in loads]


class _VolatileLoad(ir.LoadInstr):  # type: ignore[misc]
    """A load that LLVM must leave as it is. llvmlite has no way of its own to ask for one."""

    def descr(self, buffer: list[str]) -> None:
        super().descr(buffer)
        buffer[-1] = buffer[-1].replace("load", "load volatile", 1)


def _stack(builder: Builder, size: int) -> Value:
    with builder.goto_entry_block():
        slot = builder.alloca(ir.ArrayType(BYTE, size))
        slot.align = 64
        return builder.bitcast(slot, ADDRESS)


@emits(operator.getitem)
def _get_item(builder: Builder, owner: Value, index: Value) -> Value:
    if is_lanes(owner):
        return extract(builder, owner, index)
    if isinstance(owner, tuple):
        if isinstance(index, ir.Constant):
            return owner[constant(index)]
        chosen = owner[0]
        for i, item in enumerate(owner):
            chosen = builder.select(builder.icmp_signed("==", index, INT(i)), item, chosen)
        return chosen
    if index.type == INTS:
        gathered = (FLOATS if owner.element.dtype.kind == "f" else INTS)(ir.Undefined)
        for lane, position in enumerate(_each_lane(builder, index)):
            number = convert(builder, _get_item(builder, owner, position), gathered.type.element)
            gathered = builder.insert_element(gathered, number, INT32(lane))
        return gathered
    address = _element(builder, owner, index)
    return read(builder, owner.element, address, _region(owner))


@emits(operator.setitem)
def _set_item(builder: Builder, array: Run, index: Value, value: Value) -> None:
    address = _element(builder, array, index)
    write(builder, array.element, address, value, _region(array))


emits(len)(lambda _, owner: owner.length if isinstance(owner, Run) else INT(len(owner)))
emits(arrays.load)(lambda builder, array, start: _load_run(builder, array, start, WIDTH))


@emits(arrays.after)
def _after(builder: Builder, array: Run, start: Value) -> Run:
    return Run(array.element, _element(builder, array, start, INT(0)), builder.sub(array.length, start))


@emits(arrays.local)
def _local(builder: Builder, struct: type[Struct]) -> Place:
    return Place(struct, _stack(builder, struct.dtype.itemsize))


@emits(arrays.load_strided)
def _load_strided(builder: Builder, array: Run, start: Value, stride: Value) -> Value:
    starts = [builder.add(start, builder.mul(stride, INT(run))) for run in range(WIDTH // 4)]
    return concatenate(builder, [_load_run(builder, array, each, 4) for each in starts])


@emits(arrays.store)
def _store_lanes(builder: Builder, array: Run, start: Value, value: Value, mask: Value = None) -> None:
    if not is_lanes(value) or is_real(value) != (array.element.dtype.kind == "f"):
        raise TypeError(f"cannot store {type_of(value)} in {type_of(array)}")
    value = convert(builder, value, ir.VectorType(_llvm_type(array.element.dtype), WIDTH))
    if mask is None:
        _store(builder, _element(builder, array, start, INT(WIDTH)), value, _region(array))
        return
    assert mask.type == MASK
    pattern = builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), INT)
    touched = builder.sub(INT(64), intrinsic(builder, "llvm.ctlz.i64", INT, pattern, BOOL(0)))
    address, name = _element(builder, array, start, touched), f"llvm.masked.store.{suffix(value.type)}.p0"
    _tagged(builder, intrinsic(builder, name, _VOID, value, address, INT32(1), mask), _region(array))


@emits(arrays.gather_rows)
def _gather_rows(builder: Builder, array: Run, starts: Value, count: Value) -> tuple[Value, ...]:
    positions, wanted = _each_lane(builder, starts), constant(count)
    columns: list[Value] = []
    while (missing := wanted - len(columns)) > 0:
        size = 2 if missing <= 2 else 4 if missing <= 4 else min(8, WIDTH)
        rest = _after(builder, array, INT(len(columns)))
        columns += transpose(builder, [_load_run(builder, rest, position, size) for position in positions])
    return tuple(columns[:wanted])


@emits(arrays.prefetch)
def _prefetch(builder: Builder, array: Run, index: Value) -> None:
    address = builder.gep(array.address, [builder.mul(index, INT(array.element.dtype.itemsize))])
    intrinsic(builder, "llvm.prefetch.p0", _VOID, address, INT32(0), INT32(3), INT32(1))


def _word(builder: Builder, array: Run, index: Value) -> Value:
    if array.element.dtype != np.int64:
        raise TypeError(f"atomic operations need Array[int], not {type_of(array)}")
    return builder.bitcast(_element(builder, array, index), INT.as_pointer())


@emits(arrays.atomic_add)
def _atomic_add(builder: Builder, array: Run, index: Value, amount: Value) -> Value:
    return builder.atomic_rmw("add", _word(builder, array, index), amount, "seq_cst")


@emits(arrays.atomic_load)
def _atomic_load(builder: Builder, array: Run, index: Value) -> Value:
    return builder.load_atomic(_word(builder, array, index), "seq_cst", 8)


@emits(arrays.atomic_store)
def _atomic_store(builder: Builder, array: Run, index: Value, value: Value) -> None:
    builder.store_atomic(value, _word(builder, array, index), "seq_cst", 8)


@emits(arrays.pause)
def _pause(builder: Builder) -> None:
    if IS_X86:
        intrinsic(builder, "llvm.x86.sse2.pause", _VOID)
    else:
        intrinsic(builder, "llvm.aarch64.isb", _VOID, INT32(15))


@emits(arrays.call_c)
def _call_c(builder: Builder, address: Value, *arguments: Value) -> None:
    prototype = ir.FunctionType(INT, [argument.type for argument in arguments])
    builder.call(builder.inttoptr(address, prototype.as_pointer()), arguments)


@emits(arrays.call_kernel)
def _call_kernel(builder: Builder, address: Value, *arguments: Value) -> None:
    words: list[Value] = []
    for argument in arguments:
        match argument:
            case Place(_, pointer):
                words.append(pointer)
            case Run(_, pointer, length):
                words += [pointer, length]
            case ir.Value() if argument.type in (INT, FLOAT):
                words.append(argument)
            case _:
                raise TypeError(f"cannot pass {type_of(argument)} to a kernel")
    packed = _stack(builder, 8 * len(words))
    for i, word in enumerate(words):
        _store(builder, advance(builder, packed, i, 8), word, None)
    _call_c(builder, address, packed, INT(0), INT(0))
