"""Emitters that move values between lanes."""

import functools
import operator
from collections.abc import Callable

from llvmlite import ir

from veduta.simd import lanes
from veduta.simd.compiler.arithmetic import bits, componentwise, convert
from veduta.simd.compiler.values import (
    BYTE,
    EMITTERS,
    FLOAT,
    FLOATS,
    INT,
    INT32,
    INTS,
    Builder,
    Value,
    emits,
    intrinsic,
    is_real,
    shuffle,
)
from veduta.simd.target import TARGET, WIDTH

_LANES = range(WIDTH)

emits(lanes.lane_index)(lambda _: INTS(list(_LANES)))


def extract(builder: Builder, x: Value, lane: Value) -> Value:
    """One lane, as a Python number."""
    return convert(builder, builder.extract_element(x, lane), FLOAT if is_real(x) else INT)


def _reduce(operation: object, builder: Builder, x: Value) -> Value:
    for step in range(1, WIDTH.bit_length()):
        x = EMITTERS[operation](builder, x, shuffle(builder, x, x, [i ^ (WIDTH >> step) for i in _LANES]))
    return extract(builder, x, INT(0))


emits(lanes.least)(functools.partial(_reduce, min))
emits(lanes.greatest)(functools.partial(_reduce, max))
emits(lanes.sum_lanes)(functools.partial(_reduce, operator.add))


@emits(lanes.deinterleave)
def _deinterleave(builder: Builder, low: Value, high: Value) -> tuple[Value, ...]:
    return tuple(shuffle(builder, low, high, range(first, 2 * WIDTH, 2)) for first in (0, 1))


@emits(lanes.permute)
def _permute(builder: Builder, x: Value, source: Value) -> Value:
    if name := {"avx512": "avx512.permvar.sf.512", "avx2": "avx2.permps"}.get(TARGET.name):
        moved = intrinsic(builder, f"llvm.x86.{name}", FLOATS, builder.bitcast(x, FLOATS), source)
        return builder.bitcast(moved, x.type)
    source, moved = builder.and_(source, INTS([WIDTH - 1] * WIDTH)), x
    for lane in map(INT32, _LANES):  # LLVM knows this pattern as a table look-up
        taken = builder.extract_element(x, builder.extract_element(source, lane))
        moved = builder.insert_element(moved, taken, lane)
    return moved


def _compress_sources(mask: int) -> list[int]:
    return sorted(_LANES, key=lambda lane: not mask >> lane & 1)


def _expand_sources(mask: int) -> list[int]:
    return [(mask & ((1 << lane) - 1)).bit_count() for lane in _LANES]


def _by_mask(
    name: str, sources: Callable[[int], list[int]], builder: Builder, x: Value, mask: Value
) -> Value:
    """AVX-512 has an instruction. With fewer lanes, a table holds the permutation for every mask."""
    if TARGET.name == "avx512":
        return intrinsic(builder, f"llvm.x86.avx512.mask.{name}.{{}}", x.type, x, x, mask)
    table = builder.module.globals.get(name)
    if table is None:
        content = bytearray(lane for pattern in range(1 << WIDTH) for lane in sources(pattern))
        table = ir.GlobalVariable(builder.module, ir.ArrayType(BYTE, len(content)), name)
        table.initializer, table.global_constant, table.linkage = (
            table.value_type(content),
            True,
            "linkonce_odr",
        )
    rows = builder.bitcast(table, ir.VectorType(BYTE, WIDTH).as_pointer())
    row = builder.load(builder.gep(rows, [bits(builder, mask)]), align=1)
    return _permute(builder, x, builder.zext(row, INTS))


emits(lanes.compress)(componentwise(functools.partial(_by_mask, "compress", _compress_sources)))
emits(lanes.expand)(componentwise(functools.partial(_by_mask, "expand", _expand_sources)))


def concatenate(builder: Builder, pieces: list[Value]) -> Value:
    """Equal vectors, a power of two of them, end to end."""
    while len(pieces) > 1:
        picks = range(2 * pieces[0].type.count)
        pieces = [shuffle(builder, a, b, picks) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
    return pieces[0]


def transpose(builder: Builder, rows: list[Value]) -> list[Value]:
    """WIDTH rows of 2, 4 or 8 elements as that many lane values, by the shuffles that are cheapest on x86."""
    size = rows[0].type.count
    if size == 2:
        a, b = (concatenate(builder, [rows[i] for i in _LANES if i & 2 == half]) for half in (0, 2))
        return _in_quads(builder, a, b, (0, 2, WIDTH, WIDTH + 2), 1)
    return transpose_squares(builder, [concatenate(builder, rows[first::size]) for first in range(size)])


def transpose_squares(builder: Builder, values: list[Value]) -> list[Value]:
    """Four or eight lane values, seen as square matrices side by side, with each of those transposed."""
    squares = [values]
    if len(values) == 8:  # swap the off-diagonal 4 × 4 squares
        picks = [lane + WIDTH - 4 if lane & 4 else lane for lane in _LANES]
        pairs = list(zip(values[:4], values[4:], strict=True))
        squares = [[shuffle(builder, a, b, [i + half for i in picks]) for a, b in pairs] for half in (0, 4)]
    columns = []
    for a, b, c, d in squares:
        interleaved = (_in_quads(builder, *pair, (0, WIDTH, 1, WIDTH + 1), 2) for pair in ((a, b), (c, d)))
        for ab, cd in zip(*interleaved, strict=True):
            columns += _in_quads(builder, ab, cd, (0, 1, WIDTH, WIDTH + 1), 2)
    return columns


def _in_quads(builder: Builder, a: Value, b: Value, pattern: tuple[int, ...], step: int) -> list[Value]:
    """Two shuffles that act alike on every four lanes: by `pattern`, and by `pattern` plus `step`."""
    picks = [lane // 4 * 4 + pattern[lane % 4] for lane in _LANES]
    return [shuffle(builder, a, b, [pick + shift for pick in picks]) for shift in (0, step)]
