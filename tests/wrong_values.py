"""What programs pass by mistake: in place of any argument, and as a spoiled copy of a valid one."""

import math

import numpy as np

import veduta as vd
from shapes import CUBE


class Stranger:
    """Of no use as anything, so whatever takes it has not looked."""


STRANGER = Stranger()

_ANYWHERE = {
    "a stranger": STRANGER,
    "None": None,
    "text": "nonsense",
    "no text": "",
    "bytes": b"ab",
    "True": True,
    "complex": 1j,
    **{repr(number): number for number in (0, -1, 0.5, -0.5, 2**31, 2**63, math.nan, math.inf, -math.inf)},
    **{repr(number): number for number in (1e-300, 1e-30, 1e30, -1e30, 1e300)},
    "10**400": 10**400,
    "[]": [],
    "{}": {},
    "a dict": {"a": 1},
    "ragged": [[1, 2], [3]],
    "strangers": [STRANGER] * 3,
    "a pair": (1, 2),
    "NaNs": np.full(3, np.nan),
    "zeros": np.zeros(3),
    "a table": np.ones((5, 2)),
    "no rows": np.zeros((0, 3)),
    "a mesh": CUBE,
}

_GEOMETRY = {
    "an empty mesh": vd.Mesh([], []),
    "a mesh without faces": vd.Mesh(CUBE.vertices, []),
    "one triangle": vd.Mesh(np.eye(3), [(0, 1, 2)]),
    "faces that repeat a vertex": vd.Mesh(CUBE.vertices, CUBE.faces[:, (0, 0, 1)]),
    "a collapsed mesh": CUBE.with_vertices(0 * CUBE.vertices),
    "a flat mesh": CUBE.with_vertices(CUBE.vertices * (1, 0, 1)),
    "a huge mesh": CUBE.with_vertices(9e29 * CUBE.vertices),
    "a tiny mesh": CUBE.with_vertices(1e-30 * CUBE.vertices),
    "an empty cloud": vd.PointCloud([]),
    "one point": vd.PointCloud([(1, 2, 3)]),
    "a collapsed cloud": vd.PointCloud(np.ones((40, 3))),
    "a huge cloud": vd.PointCloud(9e29 * CUBE.vertices),
    "lines": vd.Lines(CUBE.vertices, CUBE.faces[:, :2]),
    "one voxel": vd.Volume(np.ones((1, 1, 1))),
    "a huge volume": vd.Volume(9e29 * np.eye(3)[None].repeat(3, 0), spacing=1e29),
}


def wrong_values(valid):
    """By name, the values to try in place of one that is valid."""
    values = dict(_ANYWHERE)
    if isinstance(valid, vd.Scene | vd.Mesh | vd.PointCloud | vd.Volume):
        values |= _GEOMETRY | {"an empty scene": vd.Scene()}
    elif isinstance(valid, vd.Node):
        values["another scene's node"] = vd.Scene().add(CUBE)
    elif isinstance(valid, dict):
        for key, item in valid.items():
            values |= {f"{key}: {name}": {key: each} for name, each in wrong_values(item).items()}
    elif isinstance(valid, np.ndarray | tuple | list) and _holds_numbers(valid):
        values |= _spoiled(np.array(valid))
    return values


def _holds_numbers(sequence):
    is_even = len({np.shape(each) for each in sequence}) == 1
    return is_even and np.asarray(sequence).dtype.kind in "fiu"


def _spoiled(array):
    def beginning_with(number):
        copy = array.astype(np.result_type(array, np.array(number)))
        copy.flat[0] = number
        return copy

    return {
        **{f"first {each}": beginning_with(each) for each in (math.nan, math.inf, -1, 2**40, 1e30, 1e300)},
        **{f"times {each}": array * np.float64(each) for each in (0, -1, 1e-300, 1e-30, 1e29)},
        "all alike": np.ones_like(array),
        "emptied": array[:0],
        "one row": array[:1],
        "a row short": array[:-1],
        "a column short": array[..., :-1],
        "no columns": array[..., :0],
        "an axis more": array[None],
        "flattened": array.ravel(),
        "transposed": array.T,
        "as text": array.astype(str),
        "as objects": array.astype(object),
        "as booleans": array.astype(bool),
        "as complex": array.astype(complex),
        "as halves": array.astype(np.float16),
        "big-endian": array.astype(array.dtype.newbyteorder(">")),
    }
