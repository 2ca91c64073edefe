"""A shader computes what Python computes when it runs the same function on one pixel's plain numbers."""

import colorsys
import math
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

import veduta as vd
from shapes import draw, scene_of, unit, wall
from veduta.shading import maths as gl

OFFSET = 20  # added to every result, since radiance cannot be negative
TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1.0]])
LIGHTS = [((0, 0, -1), (1, 0.5, 0.25)), ((1, 0, -1), (0.1, 0.9, 0.3)), ((0, -1, -0.2), (0.6, 0.6, 1))]


def branches(s):
    x, y, _ = s.position
    if x < -0.5:
        a = 1
    elif -0.5 <= x < 0.25 and not y > 0.3:
        a = y
        if y < -0.2:
            return 7, x, y
    else:
        a = 3 if x > 0.9 or y < 0 else 4
    return a, (x > 0 and y) or 0.5, (x > 0) + (y > 0) * 2


def arithmetic(s):
    x, y, _ = s.position
    return (
        x % 0.37 + y // 0.3 + x % -0.41,
        x**3 + abs(y) ** 1.7 + 2**x + (2 + y) ** -2,
        max(x, y, 0.1) - min(x, y),
    )


def whole_powers(s):
    x, y, _ = s.position
    return x ** math.floor(2 * y + 2), int(3 * x) + round(3 * y), max(x, 0) ** 0.01


def elementary(s):
    x, y, _ = s.position
    first = math.sin(9 * x) + np.cos(7 * y) + math.tan(y) + math.tanh(x)
    second = math.exp(x) + math.log(2 + y) + math.sqrt(2 + x) + math.hypot(x, y)
    return first, second, math.atan2(y, x) + math.asin(y) + 2 * math.acos(y) + math.atan(x)


def escapes(s):
    x, y, _ = s.position
    total, count = 0, 0
    for i in range(6):
        if x * i > 2:
            break
        for j in (1, 2):
            if y * j > 0.5:
                continue
            total += j
        if total > 8 and x < -1:
            return 9, i, total
        count += 1
    while count is None:
        pass
    return total, count, i


def _fold(x, edge=0.2):
    if x < edge:
        return -x, 1
    return x * 2, 0


class _Pair(NamedTuple):
    low: float
    high: float

    def span(self):
        return self.high - self.low if self.high > 0 else 0


def helpers(s):
    x, y, _ = s.position

    def shifted(value, by=x):
        return value + by + y

    value, flag = _fold(x, edge=y)
    steps = [shifted(k) for k in range(3) if k != 1]
    return value + flag + _Pair(x, y).span(), sum(steps), (lambda t: t if t > 0 else 0)(y) + (3, 5, 8)[int(x)]


def arrays(s):
    p = np.array([s.position[0], s.position[1], 0.5])
    p[2] += p[0]
    q = np.clip(TURN @ p, -0.5, 0.7) + np.where(p > 0, p, 0.25) + np.cross(p, (1, 2, 3)) + p @ TURN
    return q * np.linalg.norm(p) / 2 + np.dot(p, p) * np.any(p > 1)


def borrowed(s):
    x, y, _ = s.position
    bits = (int(5 * x) ^ int(5 * y)) & 3 | 4
    v = np.array([*s.position])
    shade = max(each.direction @ v for each in s.lights) + any(each.index > x + 2 for each in s.lights)
    red, green, blue, extra = colorsys.hsv_to_rgb(abs(x) / 2, 0.8, 0.9) + (v.sum() + v.max(),)  # noqa: RUF005
    return red + bits, green + shade, blue + extra


def lights(s):
    total, brightest, count = 0, 0, 0
    for light in s.lights:
        if s.position[0] > 0.5 and light.index == 0:
            continue
        total += light.strength * max(light.direction @ s.position, -1)
        brightest, count = max(brightest, light.strength[1]), count + 1
        if s.position[1] > 0.3 and count == 2:
            break
        if s.position[0] < -1 and light.direction[0] < -0.5:
            return total * 2
    for light in s.lights:
        total = total * 0.5 + light.direction
    return total + brightest + count + sum(each.strength for each in s.lights if each.index > s.position[1])


def offset_picture(function, *items):
    material = vd.shader(lambda surface: function(surface) + gl.vec3(OFFSET))()
    # Off centre, so that no row of pixels lies exactly on a step.
    camera = vd.Camera.perspective(vd.translation((0.0123, 0.0071, 0)), 0.9, (64, 48))
    scene = scene_of(wall(-2), *items, material=material)
    positions = vd.raycast(scene, *camera.rays()).position
    return draw(scene, camera).radiance.reshape(-1, 3) - OFFSET, positions.reshape(-1, 3).astype(float)


@pytest.mark.parametrize(
    "function", [branches, arithmetic, whole_powers, elementary, escapes, helpers, arrays, borrowed, lights]
)
def test_agrees_with_python(function):
    lamps = [vd.DirectionalLight(direction=d, color=color, intensity=math.pi) for d, color in LIGHTS]
    found, positions = offset_picture(function, *lamps)
    plain = [
        SimpleNamespace(direction=-unit(np.array(d, float)), strength=np.array(color), index=index)
        for index, (d, color) in enumerate(LIGHTS)
    ]
    expected = np.array([function(SimpleNamespace(position=p, lights=plain)) for p in positions], float)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_tuples_are_vectors_with_swizzles():
    def function(s):
        v = (1, 2, 3) * s.position.yxz + (0.5, 0.5, 0.5) * 2
        v.xz = v.zx
        v.g -= 1
        return gl.vec4(v.rg, v[2:], 1).xyz + abs((-1, 0, 1))

    found, p = offset_picture(function)
    np.testing.assert_allclose(found, np.stack([3 * p[:, 2] + 2, 2 * p[:, 0], p[:, 1] + 2], 1), atol=1e-4)


def test_the_library_on_plain_numbers():
    assert list(gl.reflect((1, -1, 0), (0, 1, 0))) == [1, 1, 0]
    assert list(gl.cross((1, 0, 0), (0, 1, 0))) == [0, 0, 1]
    assert list(gl.normalize((3, 4))) == pytest.approx([0.6, 0.8])
    assert list(gl.normalize((0, 0, 0))) == [0, 0, 0]
    assert list(gl.mix((0, 2), (4, 4), 0.25)) == [1, 2.5]
    assert list(gl.smoothstep(1, 3, (0, 1.5, 2, 9))) == [0, 0.15625, 0.5, 1]
    assert list(gl.step(1, (0, 1, 2))) == [0, 1, 1]
    assert (gl.fract(-0.25), gl.clamp(7, 1, 2), gl.distance((1, 1), (4, 5)), gl.sign(-3)) == (0.75, 2, 5, -1)


def test_fwidth_is_the_change_to_the_next_pixels():
    def wavy(uv):
        return (
            gl.sin(3 * uv.x) * gl.exp(uv.y) + gl.length(uv + 1) / (2 + gl.cos(uv.x)) + gl.atan(uv.y, uv.x + 1)
        )

    material = vd.shader(lambda s: (wavy(s.uv) + 5, gl.fwidth(wavy(s.uv)), 0))()
    mesh = wall(-2, (-2, 2), (-2, 2), uv=[(0, 1), (1, 1), (1, 0), (0, 0)])
    value, width, _ = np.moveaxis(draw(scene_of(mesh, material=material)).radiance, -1, 0)
    np.testing.assert_allclose(width[1:-1, 1:-1], np.abs(np.gradient(value)).sum(0)[1:-1, 1:-1], atol=1e-4)
