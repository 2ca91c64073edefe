"""Whatever is done to a file's JSON, it loads or raises `FileError`."""

import contextlib
import copy
import functools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import veduta as vd
from built_scenes import cameras, lights, marks, materials, rigs, saved, transforms
from model_files import Gltf

ODD_VALUES = [
    None,
    -1,
    0,
    1,
    2,
    0.5,
    2**31,
    1e300,
    -1e300,
    1e-300,
    True,
    "",
    "VEC4",
    [],
    [0],
    [[]],
    {},
    {"index": 0},
]


@functools.cache
def original(build):
    return Gltf.from_glb(saved(build(np.random.default_rng(0))))


def places(value):
    """Every (container, key) in some JSON."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.filterwarnings("ignore::veduta.FileWarning")
@pytest.mark.parametrize("build", [cameras, lights, marks, materials, rigs, transforms])
@settings(max_examples=60)
@given(seed=st.integers(0, 2**32))
def test_changed_values(build, seed):
    rng, gltf = np.random.default_rng(seed), copy.copy(original(build))
    gltf.json = json.loads(json.dumps(gltf.json))
    found = list(places(gltf.json))
    for index in rng.integers(0, len(found), 2):
        container, key = found[index]
        container[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
    with contextlib.suppress(vd.FileError):
        assert isinstance(vd.load(gltf.glb()), vd.Scene)


@given(share=st.floats(0, 1, exclude_max=True))
def test_a_cut_anywhere_is_refused(share):
    glb = original(rigs).glb()
    with pytest.raises(vd.FileError):
        vd.load(glb[: int(share * len(glb))], format="glb")
