"""Emitters for arithmetic. Each serves numbers, lanes and vectors alike."""

import functools
import operator
from typing import Any

from llvmlite import ir

from veduta.simd import lanes
from veduta.simd.compiler.values import (
    BOOL,
    DOUBLES,
    EMITTERS,
    FLOAT,
    FLOATS,
    INT,
    INT32,
    INTS,
    MASK,
    SINGLE,
    Builder,
    Emitter,
    Value,
    Vec,
    element_type,
    emits,
    intrinsic,
    is_lanes,
    is_real,
    shuffle,
    type_of,
)
from veduta.simd.layout import VECTOR_SIZES
from veduta.simd.target import TARGET, WIDTH

_CONTRACT = ("contract",)


def convert(builder: Builder, value: Value, target: Any) -> Value:
    """`value` as the LLVM type `target`. A number is copied to every lane."""
    if not isinstance(value, ir.Value) or (is_lanes(value) and not isinstance(target, ir.VectorType)):
        raise TypeError(f"expected a number, not {type_of(value)}")
    if isinstance(target, ir.VectorType) and not is_lanes(value):
        first = builder.insert_element(
            target(ir.Undefined), convert(builder, value, target.element), INT32(0)
        )
        return shuffle(builder, first, first, [0] * target.count)
    source, wanted = element_type(value), getattr(target, "element", target)
    if source == wanted:
        return value
    if is_real(value):
        step = {SINGLE: builder.fptrunc, FLOAT: builder.fpext}.get(wanted, builder.fptosi)
    elif wanted in (SINGLE, FLOAT):
        step = builder.uitofp if source == BOOL else builder.sitofp
    elif wanted == BOOL:
        return builder.icmp_signed("!=", value, value.type(None))
    elif wanted.width < source.width:
        step = builder.trunc
    else:
        step = builder.sext if source.width >= 32 else builder.zext  # narrower integers are unsigned
    return step(value, target)


def unify(builder: Builder, *values: Value) -> list[Value]:
    """`values` in one type. Numbers adapt to lanes that can hold them; kinds of lanes never mix."""
    if all(isinstance(value, ir.Value) for value in values):
        kinds = {value.type for value in values if is_lanes(value)}
        rank = [BOOL, INT, FLOAT].index
        widest = max((value.type for value in values if not is_lanes(value)), key=rank, default=BOOL)
        target = kinds.pop() if kinds else widest
        if not kinds and rank(widest) <= {MASK: 0, INTS: 1}.get(target, 2):
            return [convert(builder, value, target) for value in values]
    raise TypeError(f"cannot combine {' and '.join(str(type_of(value)) for value in values)}")


def componentwise(emitter: Emitter) -> Emitter:
    """Let an emitter take vectors, and act on each component."""

    def emit(builder: Builder, *values: Value) -> Value:
        sizes = {len(value) for value in values if isinstance(value, Vec)}
        if not sizes:
            return emitter(builder, *values)
        if len(sizes) > 1:
            raise TypeError(f"cannot combine vectors of sizes {sorted(sizes)}")
        return Vec(
            emitter(builder, *(value[axis] if isinstance(value, Vec) else value for value in values))
            for axis in range(sizes.pop())
        )

    return emit


def _binary(on_integers: str, on_reals: str | None, builder: Builder, a: Value, b: Value) -> Value:
    a, b = unify(builder, a, b)
    if not is_real(a):
        if a.type == BOOL and on_reals:  # as in Python, True + True is 2
            a, b = builder.zext(a, INT), builder.zext(b, INT)
        return getattr(builder, on_integers)(a, b)
    if on_reals is None:
        raise TypeError(f"bit operations need integers, not {type_of(a)}")
    return getattr(builder, on_reals)(a, b, flags=_CONTRACT)


def _compare(symbol: str, builder: Builder, a: Value, b: Value) -> Value:
    a, b = unify(builder, a, b)
    if is_real(a):
        return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)
    return (builder.icmp_unsigned if element_type(a) == BOOL else builder.icmp_signed)(symbol, a, b)


for _operator, _instructions in {
    operator.add: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.and_: ("and_", None),
    operator.or_: ("or_", None),
    operator.xor: ("xor", None),
    operator.lshift: ("shl", None),
    operator.rshift: ("ashr", None),
    lanes.shift_down: ("lshr", None),
}.items():
    EMITTERS[_operator] = componentwise(functools.partial(_binary, *_instructions))

for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    EMITTERS[getattr(operator, _name)] = functools.partial(_compare, _symbol)


def _reals(builder: Builder, *values: Value) -> list[Value]:
    """`values` in one type of real number."""
    return unify(builder, FLOAT(0), *values)[1:]


@emits(operator.truediv)
@componentwise
def _divide(builder: Builder, a: Value, b: Value) -> Value:
    return builder.fdiv(*_reals(builder, a, b))


@emits(operator.floordiv)
def _floor_divide(builder: Builder, a: Value, b: Value) -> Value:
    if a.type != INT or b.type != INT:
        raise TypeError("// and % take only integers, and not in lanes")
    rest = builder.srem(a, b)
    opposite = builder.icmp_signed("<", builder.xor(rest, b), INT(0))
    rounded_up = builder.and_(builder.icmp_signed("!=", rest, INT(0)), opposite)
    return builder.sub(builder.sdiv(a, b), builder.zext(rounded_up, INT))


@emits(operator.mod)
def _modulo(builder: Builder, a: Value, b: Value) -> Value:
    return builder.sub(a, builder.mul(_floor_divide(builder, a, b), b))


@emits(operator.neg)
@componentwise
def _negate(builder: Builder, x: Value) -> Value:
    return builder.fneg(x) if is_real(x) else builder.sub(x.type(None), x)


@emits(operator.invert)
def _invert(builder: Builder, x: Value) -> Value:
    return _binary("xor", None, builder, x, BOOL(1) if x.type == MASK else INT(-1))


@emits(bool)
def _truth(builder: Builder, x: Value) -> Value:
    if is_lanes(x):
        raise TypeError("lanes can disagree, so they cannot choose a branch: use where(), or test bits(mask)")
    return _compare("!=", builder, x, BOOL(0))


@emits(operator.not_)
def _not(builder: Builder, x: Value) -> Value:
    return builder.not_(_truth(builder, x))


@emits(abs)
@componentwise
def _absolute(builder: Builder, x: Value) -> Value:
    if is_real(x):
        return intrinsic(builder, "llvm.fabs.{}", x.type, x)
    return intrinsic(builder, "llvm.abs.{}", x.type, x, BOOL(0))


def _extreme(symbol: str, builder: Builder, *values: Value) -> Value:
    """A compare and a select, which is exactly x86's minimum or maximum instruction."""
    return functools.reduce(
        lambda a, b: builder.select(_compare(symbol, builder, a, b), a, b), unify(builder, *values)
    )


emits(min, lanes.minimum)(componentwise(functools.partial(_extreme, "<")))
emits(max, lanes.maximum)(componentwise(functools.partial(_extreme, ">")))


@emits(lanes.where)
@componentwise
def _where(builder: Builder, mask: Value, yes: Value, no: Value) -> Value:
    if mask.type != MASK:
        raise TypeError(f"where() needs a Mask, not {type_of(mask)}")
    yes, no = unify(builder, yes, no)
    target = {INT: INTS, FLOAT: FLOATS, BOOL: MASK}.get(yes.type, yes.type)
    return builder.select(mask, convert(builder, yes, target), convert(builder, no, target))


@emits(lanes.fma)
@componentwise
def _fma(builder: Builder, a: Value, b: Value, c: Value) -> Value:
    a, b, c = _reals(builder, a, b, c)
    return intrinsic(builder, "llvm.fmuladd.{}", a.type, a, b, c)


@emits(lanes.product)
@componentwise
def _product(builder: Builder, a: Value, b: Value) -> Value:
    return builder.fmul(*_reals(builder, a, b))


@emits(lanes.dot)
def _dot(builder: Builder, a: Vec, b: Vec) -> Value:
    if len(b) > len(a):
        raise TypeError("the second vector of dot() cannot be the longer")
    total = _product(builder, a[0], b[0])
    for left, right in zip(a[1:], b[1:], strict=False):
        total = _fma(builder, left, right, total)
    return total


def _real_function(name: str, builder: Builder, x: Value) -> Value:
    (x,) = _reals(builder, x)
    return intrinsic(builder, f"llvm.{name}.{{}}", x.type, x)


for _name in "floor", "rint", "sqrt":
    EMITTERS[getattr(lanes, _name)] = componentwise(functools.partial(_real_function, _name))


@emits(lanes.rsqrt)
def _rsqrt(builder: Builder, x: Value) -> Value:
    x = convert(builder, x, FLOATS)
    if TARGET.name == "avx512":
        guess = intrinsic(builder, "llvm.x86.avx512.rsqrt14.ps.512", FLOATS, x, x, ir.IntType(16)(-1))
    elif TARGET.name == "avx2":
        guess = intrinsic(builder, "llvm.x86.avx.rsqrt.ps.256", FLOATS, x)
    else:
        return _divide(builder, FLOAT(1), _real_function("sqrt", builder, x))
    # One step of Newton's method.
    half = builder.fmul(guess, convert(builder, FLOAT(-0.5), FLOATS))
    return builder.fmul(half, _fma(builder, builder.fmul(x, guess), guess, FLOAT(-3)))


@emits(lanes.single)
@componentwise
def _single(builder: Builder, x: Value) -> Value:
    return builder.fpext(convert(builder, x, SINGLE), FLOAT)


def _vector(size: int, builder: Builder, *components: Value) -> Vec:
    if len(components) != size:
        raise TypeError(f"this vector has {size} components, not {len(components)}")
    return Vec(_reals(builder, *components))


for _class, _size in VECTOR_SIZES.items():
    EMITTERS[_class] = functools.partial(_vector, _size)

for _class, _target in (int, INT), (float, FLOAT), (lanes.Ints, INTS), (lanes.Doubles, DOUBLES):
    EMITTERS[_class] = componentwise(functools.partial(convert, target=_target))

emits(lanes.Floats, lanes.splat)(componentwise(functools.partial(convert, target=FLOATS)))
emits(lanes.widen)(EMITTERS[lanes.Doubles])
emits(lanes.float_bits)(lambda builder, x: builder.bitcast(convert(builder, x, FLOATS), INTS))
emits(lanes.from_bits)(lambda builder, x: builder.bitcast(convert(builder, x, INTS), FLOATS))
emits(lanes.Mask)(lambda builder, n: builder.bitcast(builder.trunc(n, ir.IntType(WIDTH)), MASK))
emits(lanes.reverse_bits)(lambda builder, x: intrinsic(builder, "llvm.bitreverse.{}", INTS, x))
emits(lanes.count_bits)(lambda builder, n: intrinsic(builder, "llvm.ctpop.i64", INT, n))
emits(lanes.lowest_bit)(lambda builder, n: intrinsic(builder, "llvm.cttz.i64", INT, n, BOOL(1)))


@emits(lanes.bits)
def bits(builder: Builder, mask: Value) -> Value:
    if mask.type != MASK:
        raise TypeError(f"bits() needs a Mask, not {type_of(mask)}")
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), INT)
