"""Mistakes are reported when the material is made, at the line marked "here"."""

import pickle
import traceback

import numpy as np
import pytest

import veduta as vd
from veduta.shading.maths import cross

MISTAKES = {}


def mistake(words):
    return lambda function: MISTAKES.setdefault(words, function)


@mistake(r"did you mean \.normal\?")
def misspelt(s):
    return s.normals  # here


@mistake("import it from veduta.shading.maths")
def not_imported(s):
    return smoothstep(0, 1, s.uv.x)  # noqa: F821 # here


@mistake("cannot combine a vector of 2 with a vector of 3")
def sizes(s):
    return (
        1,
        s.uv + s.normal,  # here
    )


@mistake("a vector of 2 has no .z")
def swizzle(s):
    return s.uv.z  # here


@mistake("RGB, RGBA or one number for grey, not a vector of 2")
def wrong_result(s):
    return s.uv  # here


@mistake("without a `return`")
def no_result(s):
    if s.front:  # here
        return 1


@mistake("`color` is set on only one side")
def half_set(s):
    if s.front:
        color = 1
    return color  # here


@mistake("set only inside the loop over the lights")
def last_light(s):
    for light in s.lights:
        color = light.strength
    return color  # here


@mistake("neither true nor false")
def vector_condition(s):
    return 1 if s.normal > 0 else 0  # here


@mistake("might never end")
def endless(s):
    x = s.uv.x
    while x < 1:  # here
        x *= 2
    return x


@mistake("too long")
def forever(s):
    while True:  # here
        pass  # here


@mistake("needs a constant")
def varying_count(s):
    return sum(range(s.uv.x))  # here


@mistake("number of lights")
def counted_lights(s):
    return s.lights[0].strength  # here


@mistake("cannot be inside another")
def nested_lights(s):
    return sum(a.strength * b.strength for a in s.lights for b in s.lights)  # here


@mistake(r"\.append\(\) cannot depend")
def appended(s):
    terms = []
    for light in s.lights:
        terms.append(light.strength)  # here
    return sum(terms)


@mistake("cannot use `try`")
def caught(s):
    try:  # here
        return 1
    finally:
        pass


@mistake("recursion must end")
def recursive(s):
    return recursive(s)  # here


@mistake("cannot be used on a shader's values")
def unknown_numpy(s):
    return np.cumsum(s.normal) + np.sinh(s.uv.x)  # here


@mistake(r"use its \.sample")
def called_texture(s, image=np.zeros((8, 8, 3))):  # noqa: B008
    return image(s.uv)  # here


def _helper(v):
    return cross(v, v.xy)  # here


@mistake("cross takes two vectors of 3")
def in_helper(s):
    return _helper(s.normal)


@pytest.mark.parametrize("words", MISTAKES)
def test_is_reported_at_its_line(words):
    with pytest.raises(vd.ShaderError, match=words) as caught:
        vd.shader(MISTAKES[words])()
    error = caught.value
    assert error.path == __file__ and error.text.endswith("# here")
    report = "".join(traceback.format_exception(error))
    assert "numba" not in report and "tracing.py" not in report
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"gain": float("nan")}, "gain must be finite"),
        ({"gain": (1, np.inf)}, "gain must be finite"),
        ({"gain": "#12"}, "gain must be a colour"),
        ({"gain": object()}, "gain must be a number, a vector, a colour or a texture"),
        ({"gain": np.ones(5000)}, "gain must hold from 1 to 1024"),
        ({"gian": 1}, "its parameters are gain"),
        ({"alpha_mode": "clear"}, "alpha_mode must be one of"),
        ({"fallback": "red"}, "fallback must be a Material"),
    ],
)
def test_bad_arguments(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        vd.shader(lambda surface, gain=1: gain)(**arguments)


def test_bad_definitions():
    with pytest.raises(vd.ShaderError, match="takes the surface"):
        vd.shader(lambda: 1)
    with pytest.raises(vd.ShaderError, match="`unlit` is an option"):
        vd.shader(lambda surface, unlit=1: 1)
    with pytest.raises(ValueError, match="option must be one of"):
        vd.shader(two_sided=True)
    with pytest.raises(TypeError, match="must be a Python function"):
        vd.shader("void main() {}")
    with pytest.raises(TypeError, match="material must be"):
        vd.Scene().add(None, material=vd.shader(lambda surface: 1))


def test_a_function_without_source_can_do_arithmetic_but_not_branch():
    scope = {}
    exec("def plain(s):\n    return s.normal * 2\ndef fork(s):\n    return 1 if s.front else 0", scope)
    assert vd.shader(scope["plain"])().alpha_mode == "opaque"
    with pytest.raises(vd.ShaderError, match="line 4: Python kept no source"):
        vd.shader(scope["fork"])()
