"""A camera as the Python that makes it."""

from typing import Any

import numpy as np

from veduta.scene import Camera


def python_for(camera: Camera) -> str:
    """An assignment to `camera` that needs only `import veduta as vd`. Numbers keep all their digits."""
    maker, arguments = _recipe(camera)
    given = arguments | {"size": camera.size}
    lines = (f"    {name}={_literal(value)},\n" for name, value in given.items() if value is not None)
    return f"camera = vd.Camera.{maker}(\n{''.join(lines)})\n"


def _recipe(camera: Camera) -> tuple[str, dict[str, Any]]:
    pose, planes = {"pose": camera.pose}, {"near": camera.near, "far": camera.far}
    if camera.yfov is not None:
        return "perspective", pose | {"yfov": camera.yfov} | planes
    if camera.height is not None:
        return "orthographic", pose | {"height": camera.height} | planes
    if camera.model == "equirectangular":
        return "equirectangular", pose | planes
    if camera.is_linear and (camera.model == "orthographic" or camera._depth_rows is not None):
        return "from_projection", pose | {"matrix": camera.matrix}
    K, R, t = camera.to_opencv()
    lens = {"K": K, "R": R, "t": t, "distortion": camera.distortion, "model": camera.model}
    return "from_opencv", lens | planes


def _literal(value: object) -> str:
    if not isinstance(value, np.ndarray):
        return repr(value)
    if value.ndim == 1:
        return repr(value.tolist())
    return "[\n" + "".join(f"        {row!r},\n" for row in value.tolist()) + "    ]"
