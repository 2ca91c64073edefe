"""`cameras.json`: the arguments of `Camera.from_opencv` for each view."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from veduta.batch.rendering.fields import Fields, View, required, size_of
from veduta.scene import Camera

#: What other programs call them. To pass over these would give a wrong picture.
_COEFFICIENTS = re.compile(r"d|[kp]\d|dist(ortion)?_?(coef\w*|param\w*)?", re.IGNORECASE)


def can_hold(camera: Camera) -> bool:
    """Whether it has a K, as panoramas and parallel views do not."""
    try:
        camera.to_opencv()
    except ValueError:
        return False
    return True


def describe(views: Sequence[View], depth_scale: float | None) -> dict[str, Fields]:
    """The file by its name; or nothing, unless the format can hold every camera."""
    try:
        cameras = [_entry(view) for view in views]
    except ValueError:
        return {}
    depths = {} if depth_scale is None else {"depth_scale": depth_scale}
    return {"cameras.json": depths | {"cameras": cameras}}


def camera_from(entry: Mapping[str, Any]) -> Camera:
    if "distortion" not in entry and (strays := [key for key in entry if _COEFFICIENTS.fullmatch(key)]):
        raise ValueError(f'it has {strays[0]}, but the coefficients belong in one list, "distortion"')
    return Camera.from_opencv(
        required(entry, "K"),
        required(entry, "R"),
        required(entry, "t"),
        size_of(entry, "width", "height"),
        entry.get("distortion"),
        model=entry.get("model", "pinhole"),
        near=entry.get("near"),
        far=entry.get("far"),
    )


def _entry(view: View) -> Fields:
    camera = view.camera
    K, R, t = camera.to_opencv()
    planes = {"near": camera.near, "far": camera.far}
    return {
        "files": view.files,
        "width": camera.size[0],
        "height": camera.size[1],
        "model": camera.model,
        "K": K.tolist(),
        "R": R.tolist(),
        "t": t.tolist(),
        "distortion": [0.0] * 4 if camera.distortion is None else camera.distortion.tolist(),
    } | {name: depth for name, depth in planes.items() if depth is not None}
