"""NeRF's `transforms.json`, with the keys that instant-ngp and nerfstudio have added to it.

Its poses are veduta's: world from camera, looking down −Z with +Y up. Its pixels are not: their centres
lie at halves, so a principal point is half a pixel more than OpenCV's.
"""

import math
from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from veduta import checks
from veduta.batch.rendering.fields import Fields, View, required, size_of
from veduta.scene import Camera, Scene

_FISHEYE, _PANORAMA, _RATIONAL = "OPENCV_FISHEYE", "EQUIRECTANGULAR", "FULL_OPENCV"
_PLAIN = ("k1", "k2", "p1", "p2", "k3")
#: The coefficients of each `camera_model`, in OpenCV's order.
_COEFFICIENTS = {
    **dict.fromkeys(("OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "RADIAL", "SIMPLE_RADIAL"), _PLAIN),
    _RATIONAL: (*_PLAIN, "k4", "k5", "k6"),
    _FISHEYE: ("k1", "k2", "k3", "k4"),
    _PANORAMA: (),
}
_IN_PIXELS = ("fl_x", "fl_y", "cx", "cy")
#: Of so many views, one is kept for validation and one for testing.
_CYCLE, _HELD_OUT = 8, {3: "val", 7: "test"}


def can_hold(camera: Camera) -> bool:
    """Whether the format has keys for this lens. It has none for skew or parallel rays, for example."""
    return _lens(camera) is not None


def describe(views: Sequence[View], scene: Scene, depth_scale: float | None) -> dict[str, Fields]:
    """The files by their paths in a model's folder; none, unless the format can hold every lens."""
    lenses = [_lens(view.camera) or {} for view in views]
    if not all(lenses):
        return {}
    # In a folder of their own, since instant-ngp trains on every JSON file in the one that it is given.
    splits = {f"blender/transforms_{name}.json": split for name, split in _splits(views, lenses).items()}
    return {"transforms.json": _transforms(views, lenses, scene, depth_scale)} | splits


def _transforms(
    views: Sequence[View], lenses: list[Fields], scene: Scene, depth_scale: float | None
) -> Fields:
    """The file for instant-ngp and nerfstudio. A lens that all views share is given once."""
    is_shared = all(lens == lenses[0] for lens in lenses)
    shared = lenses[0] if is_shared else {}
    if len(models := {lens["camera_model"] for lens in lenses}) == 1:
        shared = shared | {"camera_model": models.pop()}
    frames = []
    for view, lens in zip(views, lenses, strict=True):
        frame = {"file_path": view.main_file, "transform_matrix": view.camera.pose.tolist()}
        if depth_scale is not None:
            frame["depth_file_path"] = frame["depth_path"] = view.files["depth"]
        # nerfstudio takes the lens from the top or from the frames, but does not mix the two.
        frames.append(frame if is_shared else frame | lens)
    depths = {} if depth_scale is None else {"integer_depth_scale": 1 / depth_scale}
    return shared | _into_unit_cube(scene) | depths | {"frames": frames}


def _splits(views: Sequence[View], lenses: list[Fields]) -> dict[str, Fields]:
    """The three files of the original NeRF's loader by split, for a subfolder; or none if it cannot cope.

    That loader adds ".png" to each name, which nerfstudio does not, so one file cannot serve both.
    """
    first = views[0].camera
    if len(views) < _CYCLE or not _is_centred(first) or not views[0].files.get("color", "").endswith(".png"):
        return {}
    lens = lenses[0]
    if any(other != lens for other in lenses):
        return {}
    splits: dict[str, Fields] = {}
    for number, view in enumerate(views):
        split = splits.setdefault(
            _HELD_OUT.get(number % _CYCLE, "train"), {"camera_angle_x": lens["camera_angle_x"], "frames": []}
        )
        path = "../" + view.files["color"].removesuffix(".png")
        split["frames"].append({"file_path": path, "transform_matrix": view.camera.pose.tolist()})
    return splits


def camera_from(frame: ChainMap[str, Any], usual_size: tuple[int, int]) -> Camera:
    """`frame` has the file's keys under its own. `usual_size` is for a file that gives only angles."""
    pose = checks.floats("transform_matrix", required(frame, "transform_matrix"))
    if pose.shape == (3, 4):
        pose = np.vstack([pose, (0, 0, 0, 1)])
    pose = checks.affine("transform_matrix", pose)
    has_size = any(key in frame for key in ("w", "h", *_IN_PIXELS))
    size = width, height = size_of(frame, "w", "h") if has_size else usual_size
    model = _model(frame)
    if model == _PANORAMA:
        return Camera.equirectangular(pose, size)
    # A frame's angle goes before the file's length, so each of the two is searched whole.
    fx, fy = (
        next(filter(None, (_focal_length(keys, axis, side) for keys in frame.maps)), None)
        for axis, side in (("x", width), ("y", height))
    )
    if not (fx or fy):
        raise ValueError("it has no focal length: expected fl_x or camera_angle_x")
    cx, cy = (checks.number(key, frame.get(key, side / 2)) for key, side in (("cx", width), ("cy", height)))
    return Camera.from_opencv(
        np.array([[fx or fy, 0, cx - 0.5], [0, fy or fx, cy - 0.5], [0, 0, 1]]),
        np.eye(3),
        (0, 0, 0),
        size,
        _distortion(frame, model),
        model="fisheye" if model == _FISHEYE else "pinhole",
    ).with_pose(pose)


def _lens(camera: Camera) -> Fields | None:
    width, height = camera.size
    if camera.model == "equirectangular":
        in_pixels = {"fl_x": width / 2, "fl_y": height, "cx": width / 2, "cy": height / 2}
        return {"camera_model": _PANORAMA, "latlong": True, "w": width, "h": height} | in_pixels
    try:
        (fx, skew, cx), (_, fy, cy), _ = camera.K.tolist()
    except ValueError:
        return None
    model = _FISHEYE if camera.model == "fisheye" else "OPENCV"
    names = _COEFFICIENTS[model]
    values = [] if camera.distortion is None else camera.distortion.tolist()
    if skew or any(values[len(names) :]):
        return None
    lens: Fields = {"camera_model": model, "w": width, "h": height}
    lens |= {"fl_x": fx, "fl_y": fy, "cx": cx + 0.5, "cy": cy + 0.5}
    if model == _FISHEYE:
        lens["is_fisheye"] = True
    else:
        lens["camera_angle_x"] = 2 * math.atan(width / 2 / fx)
        lens["camera_angle_y"] = 2 * math.atan(height / 2 / fy)
    return lens | dict(zip(names, values, strict=False))


def _is_centred(camera: Camera) -> bool:
    """Whether a field of view says all there is to say of the lens."""
    if not (camera.is_linear and can_hold(camera)):
        return False
    (fx, _, cx), (_, fy, cy), _ = camera.K.tolist()
    return math.isclose(fx, fy) and math.dist((2 * cx + 1, 2 * cy + 1), camera.size) < 1e-6


def _into_unit_cube(scene: Scene) -> Fields:
    """instant-ngp learns only what lies in the unit cube, after it has applied these to the poses."""
    centre, radius = scene.bounding_sphere
    scale = 0.5 / (radius or 1)
    offset = [0.5 - scale * float(coordinate) for coordinate in centre]
    return {"aabb_scale": 1, "scale": scale, "offset": offset, "up": list(scene.up)}


def _model(frame: Mapping[str, Any]) -> str:
    if "ftheta_p0" in frame:
        raise ValueError("f-theta lenses are not supported")
    if frame.get("is_fisheye"):
        return _FISHEYE
    if frame.get("latlong"):
        return _PANORAMA
    return checks.choice("camera_model", frame.get("camera_model", "OPENCV"), tuple(_COEFFICIENTS))


def _focal_length(frame: Mapping[str, Any], axis: str, side: int) -> float | None:
    """Where a file says it in several ways, instant-ngp's choice holds."""
    if (key := f"{axis}_fov") in frame:
        angle = math.radians(checks.number(f"{key}, in degrees,", frame[key], 0, 180, positive=True))
    elif (key := f"fl_{axis}") in frame:
        return checks.number(key, frame[key], positive=True)
    elif (key := f"camera_angle_{axis}") in frame:
        angle = checks.number(f"{key}, in radians,", frame[key], 0, math.pi, positive=True)
    else:
        return None
    return side / 2 / math.tan(angle / 2)


def _distortion(frame: Mapping[str, Any], model: str) -> list[float] | None:
    given = dict.fromkeys(_COEFFICIENTS[_RATIONAL], 0.0)
    if "distortion_params" in frame:
        listed = checks.floats("distortion_params", frame["distortion_params"], (6,)).tolist()
        given.update(zip(("k1", "k2", "k3", "k4", "p1", "p2"), listed, strict=True))
    given.update({name: checks.number(name, frame[name]) for name in given if name in frame})
    values = [given.pop(name) for name in _COEFFICIENTS[model]]
    if strays := [name for name, value in given.items() if value]:
        raise ValueError(f"camera_model {model} has no {' or '.join(strays)}")
    return values if any(values) else None
