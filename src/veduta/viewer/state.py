"""What pages are told about the view, besides its pictures."""

import functools
from collections import Counter
from typing import Any

import numpy as np

from veduta.geometry import Lines, Mesh, PointCloud, Volume
from veduta.scene import Camera, Scene
from veduta.scene.watching import child_ids, node_count, visible_geometries
from veduta.viewer.picking import Spot
from veduta.viewer.tree import shown_name, tree_rows
from veduta.viewer.view import View

State = dict[str, Any]

_FACE_WORDS: dict[type, str] = {PointCloud: "Point", Lines: "Segment"}


class Describer:
    """Describes a view. What takes a pass over the scene is kept until the scene changes."""

    def __init__(self, view: View) -> None:
        self._view, self._about = view, functools.lru_cache(1)(_about)

    def state(self, is_baking: bool) -> State:
        view, scene = self._view, self._view.stage.frozen()
        return self._about(scene, tuple(view.expansions.items())) | {
            "title": view.title,
            "caption": view.caption,
            "readout": view.readout,
            "navigation": view.can_navigate,
            "has_keys": bool(view.callbacks["key"]),
            "method": view.method,
            "output": view.output,
            "shading": view.shading,
            "orthographic": view.navigator.is_orthographic,
            "measuring": view.is_measuring,
            "selected": view.selected if view.selected in scene else None,
            "busy": "Baking" if is_baking else None,
            "clip": view.clip,
            "time": view.time or 0.0,
            "playing": view.is_playing,
            "slice_axis": view.slice_axis,
            "slice": view.slice,
            "controls": [{"id": id, **each.for_page()} for id, each in enumerate(view.controls)],
            "hover": _described(view.hover, scene),
            "picked": _described(view.picked, scene),
        }


def marks(view: View, camera: Camera | None) -> State:
    """The measurement: its ends as fractions of the picture, or None for one behind the camera."""
    points = []
    if camera and view.ends:
        places = (camera.project(view.ends) + 0.5) / camera.size
        points = [each.tolist() if np.isfinite(each).all() else None for each in places]
    distance = float(np.linalg.norm(view.ends[1] - view.ends[0])) if len(view.ends) == 2 else None
    return {"points": points, "distance": distance}


def _about(scene: Scene, expansions: tuple[tuple[int | None, int], ...]) -> State:
    geometries = visible_geometries(scene)
    triangles = sum(len(each.faces) * count for each, count in geometries.items() if isinstance(each, Mesh))
    return {
        "counts": {"nodes": node_count(scene), "triangles": triangles},
        "clips": [{"name": clip.name, "duration": clip.duration} for clip in scene.clips],
        "has_volumes": any(isinstance(each, Volume) for each in geometries),
        "tree": tree_rows(scene, Counter(dict(expansions))),
        "roots": len(child_ids(scene, None)),
    }


def _described(spot: Spot | None, scene: Scene) -> State | None:
    if spot is None or spot.node_id not in scene:
        return None
    node, face = scene.node(spot.node_id), spot.face_id if spot.face_id >= 0 else None
    return {
        "node": node.id,
        "name": shown_name(node),
        "face": face,
        "face_word": _FACE_WORDS.get(type(node.base_geometry), "Face"),
        "position": spot.position.tolist(),
    }
