"""Lane operations against NumPy."""

from typing import Annotated, NamedTuple

import numpy as np
import pytest
from numba.core.errors import TypingError

from veduta import simd
from veduta.simd import (
    WIDTH,
    Array,
    Byte,
    Doubles,
    Exact3,
    Floats,
    Int32,
    Ints,
    Mask,
    Reference,
    Single,
    Struct,
    Uniform3,
    Vec3,
    arccos,
    bits,
    call_kernel,
    compress,
    cross,
    deinterleave,
    dot,
    exp2,
    expand,
    gather_coherent_rows,
    gather_rows,
    greatest,
    inlined,
    kernel,
    lane_index,
    least,
    load,
    load_strided,
    local,
    log2,
    normalize,
    permute,
    product,
    rsqrt,
    store,
    store_rows,
    subroutine,
    sum_lanes,
    where,
)


@kernel
def elementary(x: Array[Single], out: Array[Single]) -> None:
    n = len(x)
    for i in range(0, n, WIDTH):
        v = load(x, i)
        store(out, i, exp2(v * 60))
        store(out, n + i, log2(abs(v) * 100))
        store(out, 2 * n + i, arccos(v))
        store(out, 3 * n + i, rsqrt(abs(v)))


def test_elementary_functions_meet_their_stated_errors():
    x = np.linspace(-1, 1, 1 << 14, dtype=np.float32)
    out = np.empty((4, len(x)), np.float32)
    elementary(x, out)
    np.testing.assert_allclose(out[0], np.exp2((x * 60).astype(float)), rtol=2e-6)  # x * 60 may be fused
    np.testing.assert_allclose(out[1], np.log2((abs(x) * 100).astype(float)), rtol=3e-6)
    np.testing.assert_allclose(out[2], np.arccos(x.astype(float)), atol=2e-6)
    np.testing.assert_allclose(out[3], abs(x.astype(float)) ** -0.5, rtol=4e-7)


@kernel
def shuffles(x: Array[Int32], pattern: int, out: Array[Int32]) -> None:
    low, high, mask = load(x, 0), load(x, WIDTH), Mask(pattern)
    even, odd = deinterleave(low, high)
    store(out, 0, compress(low, mask))
    store(out, WIDTH, expand(low, mask), mask)
    store(out, 2 * WIDTH, permute(low, high))
    store(out, 3 * WIDTH, even)
    store(out, 4 * WIDTH, odd)
    store(out, 5 * WIDTH, where(lane_index() == 0, least(low), greatest(low)))
    store(out, 6 * WIDTH, load_strided(x, 1, 7))


def test_shuffles():
    rng = np.random.default_rng(0)
    for pattern in [0, (1 << WIDTH) - 1, *rng.integers(1 << WIDTH, size=50)]:
        x, out = rng.integers(-999, 999, 2 * WIDTH, np.int32), np.zeros((7, WIDTH), np.int32)
        shuffles(x, pattern, out)
        low, mask = x[:WIDTH], (pattern >> np.arange(WIDTH)) & 1 == 1
        assert np.array_equal(out[0, : mask.sum()], low[mask])
        assert np.array_equal(out[1, mask], low[: mask.sum()])
        assert not out[1, ~mask].any()
        assert np.array_equal(out[2], low[x[WIDTH:] % WIDTH])
        assert np.array_equal(out[3:5], [x[::2], x[1::2]])
        assert list(out[5, :2]) == [low.min(), low.max()]
        assert np.array_equal(out[6], x[1 + np.arange(WIDTH) // 4 * 7 + np.arange(WIDTH) % 4])


@kernel
def gathers(table: Array[Single], narrow: Array[Byte], starts: Array[Int32], out: Array[Floats]) -> None:
    at = load(starts, 0)
    long, pair = gather_rows(table, at, 11), gather_rows(table, at, 2)
    for i in range(11):
        out[i] = long[i]
    out[11], out[12] = pair
    out[13], out[14] = table[at], Floats(narrow[at])


def test_gathers():
    rng = np.random.default_rng(1)
    table, narrow = rng.random(300, np.float32), rng.integers(256, size=300, dtype=np.uint8)
    starts, out = rng.integers(280, size=WIDTH, dtype=np.int32), np.empty((15, WIDTH), np.float32)
    gathers(table, narrow, starts, out)
    assert np.array_equal(out[:14], table[starts + np.array([*range(11), 0, 1, 0])[:, None]])
    assert np.array_equal(out[14], narrow[starts])


@kernel
def copy_rows(table: Array[Single], starts: Array[Int32], out: Array[Single]) -> None:
    at = load(starts, 0)
    store_rows(out, 1, gather_coherent_rows(table, at, 3))
    store_rows(out, 1 + 3 * WIDTH, gather_coherent_rows(table, at, 8))


@pytest.mark.parametrize("starts", [[7] * WIDTH, [7] * (WIDTH - 1) + [9], range(5 * WIDTH, 0, -5)])
def test_rows_come_back_as_they_were(starts):
    table, starts, out = np.arange(1, 200, dtype=np.float32), np.int32(starts), np.zeros(12 * WIDTH, "f4")
    copy_rows(table, starts, out)
    short, long = (table[starts[:, None] + np.arange(count)].ravel() for count in (3, 8))
    assert np.array_equal(out, [0, *short, *long, *[0] * (WIDTH - 1)])


class Particle(Struct):
    count: Int32
    position: Uniform3
    mass: float
    charge: Single


@kernel
def by_lane(old: Array[Particle], new: Array[Particle], order: Array[Int32], out: Array[Int32]) -> None:
    at = load(order, 0)
    source, target = old[at], new[lane_index()]
    target.count, target.position = source.count + 1, source.position * 2
    target.charge = Floats(source.mass - 1e9) + source.charge
    out[at] = lane_index()


def test_struct_fields_are_gathered_and_scattered():
    rng = np.random.default_rng(2)
    old, new = np.zeros(50, Particle.dtype), np.zeros(WIDTH + 1, Particle.dtype)
    for name in "count", "position", "mass", "charge":
        old[name] = rng.integers(1, 99, old[name].shape)
    old["mass"] += 1e9  # beyond float32
    order, out = np.int32(rng.permutation(50)[:WIDTH]), np.full(50, -1, np.int32)
    by_lane(old, new, order, out)
    expected, source = np.zeros_like(new), old[order]
    expected["count"][:-1], expected["position"][:-1] = source["count"] + 1, source["position"] * 2
    expected["charge"][:-1] = source["mass"] - 1e9 + source["charge"]
    assert np.array_equal(new, expected)
    assert np.array_equal(out[order], np.arange(WIDTH))
    assert (out == -1).sum() == 50 - WIDTH


@kernel
def sums(x: Array[Single], whole: Array[Int32], out: Array[Single]) -> int:
    a, b, c = load(x, 0), load(x, WIDTH), load(x, 2 * WIDTH)
    store(out, 0, product(a, b) + c)
    out[WIDTH] = sum_lanes(a)
    return sum_lanes(load(whole, 0))


def test_a_product_is_never_fused_and_lanes_add_up():
    x, out = np.random.default_rng(3).random((3, WIDTH), np.float32), np.ones(WIDTH + 1, np.float32)
    x[2] = -x[0] * x[1]  # so that a fused sum would be the product's rounding error
    whole = np.arange(WIDTH, dtype=np.int32) ** 3 - 500
    assert sums(x, whole, out) == whole.sum()
    assert not out[:WIDTH].any()
    assert out[WIDTH] == pytest.approx(x[0].sum())


@kernel
def integer_arithmetic(a: int, b: int, out: Array[int]) -> int:
    out[0], out[1], out[2], out[3] = a // b, a % b, min(a, b, 3), abs(a) >> 1
    out[4] = Ints(Doubles(Ints(a)) * 1e8 / 1e8 + 0.0)[WIDTH - 1]
    return (a < b) + (not a)


@pytest.mark.parametrize("a", [-7, 0, 6, 7])
@pytest.mark.parametrize("b", [-3, 2])
def test_integers_behave_as_in_python(a, b):
    out = np.empty(5, np.int64)
    assert integer_arithmetic(a, b, out) == (a < b) + (not a)
    assert list(out) == [a // b, a % b, min(a, b, 3), abs(a) >> 1, a]


class Ball(Struct):
    centre: Uniform3
    radius: float
    solid: bool


class Balls(Struct):
    first: Reference[Ball]
    rest: Array[Ball]
    hits: int


class Scratch(Struct):
    vectors: Annotated[Array[Vec3], 2]


class Frame(NamedTuple):
    side: Vec3
    up: Vec3


@subroutine
def frame_about(axis):
    side = normalize(cross(axis, Exact3(0, 0, 1)))
    return Frame(up=cross(side, axis), side=side)


@inlined
def holds(ball, point):
    return (dot(point - ball.centre, point - ball.centre) < ball.radius * ball.radius) & ball.solid


@kernel
def count_hits(balls: Balls, points: Array[Vec3]) -> None:
    inside = holds(balls.first, points[0])
    for i in range(len(balls.rest)):
        inside |= holds(balls.rest[i], points[0])
    balls.hits = bits(inside)


@kernel
def through_address(stage: int, balls: Balls, points: Array[Vec3]) -> None:
    scratch = local(Scratch)
    scratch.vectors[0] = points[0]
    call_kernel(stage, balls, scratch.vectors)
    points[0] = frame_about(points[0]).side


def test_structs_vectors_and_stages():
    points = np.random.default_rng(4).normal(size=(3, WIDTH)).astype(np.float32)
    before = points.T.copy()
    rest = [Ball(centre=(1, 0, 0), radius=1.5, solid=True), Ball(radius=99.0)]
    balls = Balls(first=Ball(centre=(0, -1, 0), radius=1.2, solid=True), rest=rest)
    through_address(count_hits.address, balls, points)
    inside = (np.linalg.norm(before - (1, 0, 0), axis=1) < 1.5) | (
        np.linalg.norm(before - (0, -1, 0), axis=1) < 1.2
    )
    assert balls.hits == (inside << np.arange(WIDTH)).sum() > 0
    side = np.cross(before, (0, 0, 1))
    np.testing.assert_allclose(points.T, side / np.linalg.norm(side, axis=1, keepdims=True), atol=1e-6)


def mixes_kinds(x: Array[Single]) -> None:
    store(x, 0, load(x, 0) + lane_index())


def branches_on_lanes(x: Array[Single]) -> None:
    if load(x, 0) > 0:
        x[0] = 1


@pytest.mark.parametrize(
    ("function", "message"),
    [(mixes_kinds, "cannot combine Floats and Ints"), (branches_on_lanes, "use where")],
)
def test_mistakes_are_named_at_their_line(function, message):
    with pytest.raises(TypingError, match=rf"(?s){message}.*test_lanes.py"):
        simd.Kernel(function)(np.zeros(WIDTH, np.float32))


@pytest.mark.parametrize("array", [np.zeros(64), np.zeros(128, np.float32)[::2], (1.0,)])
def test_arguments_are_checked(array):
    with pytest.raises(TypeError, match="C-contiguous array of float32"):
        elementary(array, np.zeros(256, np.float32))


def test_kernel_code_cannot_run_in_python():
    with pytest.raises(TypeError, match="only be called in a kernel"):
        normalize((1, 2, 3))
