"""The viewer's two dictionaries of flags, and the keys that change them."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from veduta.pyrender.constants import RenderFlags

# Each key steps through these flags, turning one on at a time, and then none.
_CYCLES = {
    "a": ("rotate",),
    "c": ("cull_faces",),
    "h": ("shadows",),
    "i": ("show_world_axis", "show_mesh_axes"),
    "l": ("use_raymond_lighting", "use_direct_lighting"),
    "m": ("face_normals",),
    "n": ("vertex_normals",),
    "w": ("flip_wireframe", "all_wireframe", "all_solid"),
}
_WIREFRAMES = {
    "flip_wireframe": RenderFlags.FLIP_WIREFRAME,
    "all_wireframe": RenderFlags.ALL_WIREFRAME,
    "all_solid": RenderFlags.ALL_SOLID,
}
_OTHERS = {
    "shadows": RenderFlags.SHADOWS_DIRECTIONAL | RenderFlags.SHADOWS_SPOT,
    "vertex_normals": RenderFlags.VERTEX_NORMALS,
    "face_normals": RenderFlags.FACE_NORMALS,
}


class Flags(dict[str, Any]):
    """A dictionary that says when it is written to, so that nobody has to poll it."""

    def __init__(self, values: Mapping[str, Any], on_change: Callable[[], None]) -> None:
        super().__init__(values)
        self._on_change = on_change

    def __setitem__(self, name: str, value: Any) -> None:
        self.update({name: value})

    def update(self, *values: Any, **named: Any) -> None:
        super().update(*values, **named)
        self._on_change()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def render_defaults() -> dict[str, Any]:
    return dict.fromkeys([*_WIREFRAMES, *_OTHERS], False) | {"cull_faces": True, "point_size": 1.0}


def viewer_defaults() -> dict[str, Any]:
    return {
        "window_title": "Scene Viewer",
        "caption": None,
        "use_perspective_cam": True,
        "view_center": None,
        "use_raymond_lighting": False,
        "use_direct_lighting": False,
        "lighting_intensity": 3.0,
        "show_world_axis": False,
        "show_mesh_axes": False,
        "rotate": False,
        "rotate_axis": np.array([0.0, 0.0, 1.0]),
        "rotate_rate": math.pi / 3,
        "record": False,
        "refresh_rate": 30.0,
        # Programs read these, but they have no effect here.
        "fullscreen": False,
        "mouse_pressed": False,
        "save_directory": None,
    }


def as_bits(flags: Mapping[str, Any]) -> int:
    """`render_flags` as `RenderFlags`. Of the ways to treat wireframes, the first counts."""
    wireframe = next((bit for name, bit in _WIREFRAMES.items() if flags[name]), RenderFlags.NONE)
    culling = RenderFlags.NONE if flags["cull_faces"] else RenderFlags.SKIP_CULL_FACES
    return wireframe | culling | sum(bit for name, bit in _OTHERS.items() if flags[name])


def step(key: str, flags: Flags) -> str | None:
    """Do what `key` does, if that is among these flags, and describe the result."""
    names = _CYCLES.get(key)
    if names is None or names[0] not in flags:
        return None
    place = next((place + 1 for place, name in enumerate(names) if flags[name]), 0)
    flags.update({name: each == place for each, name in enumerate(names)})
    state = f"{names[place]}: on" if place < len(names) else f"{', '.join(names)}: off"
    return state.replace("_", " ").capitalize()
