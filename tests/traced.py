"""What the path tracer's tests start from."""

import numpy as np

import veduta as vd
from shapes import CAMERA_A, OUTPUTS, crowd, quad

GREY = vd.Material.matt(0.5)
#: Camera A's view, with a sixteenth of its pixels.
SMALL = CAMERA_A.resized((16, 12))


def trace(scene, camera=CAMERA_A, samples=16, **options):
    """As `shapes.draw`. Options go to the `PathTracer` if it has them."""
    settings = {name: options.pop(name) for name in list(options) if name in vd.PathTracer.__annotations__}
    options = {"outputs": OUTPUTS, "lighting": "scene", "tonemap": None} | options
    return vd.render(scene, camera, method=vd.PathTracer(samples, **settings), **options)


def floor(y, half=5, **attributes):
    """A square facing +Y."""
    return quad([(-half, y, half), (half, y, half), (half, y, -half), (-half, y, -half)], **attributes)


def from_above(y, height, side):
    """An orthographic camera whose columns run along +X and rows along +Z."""
    return vd.Camera.orthographic(vd.look_at((0, y, 0), (0, 0, 0), (0, 0, -1)), height, (side, side))


def stage(*pairs, ambient=None):
    """A scene of lights, and of (geometry, material) or (geometry, material, transform)."""
    scene = vd.Scene(environment=None if ambient is None else vd.Environment(ambient))
    for item in pairs:
        geometry, *rest = item if isinstance(item, tuple) else (item,)
        scene.add(geometry, **dict(zip(("material", "transform"), rest, strict=False)))
    return scene


def interior(labels):
    """The pixels that have the same label as their eight neighbours."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(labels, 1, "edge"), (3, 3))
    return (windows == labels[..., None, None]).all(axis=(2, 3))


def busy_scene():
    scene = crowd(12, [None, vd.Material.glass(), vd.Material((1, 0, 0, 0.5)), vd.Material.emitter()])
    scene.environment = vd.Environment(0.3)
    return scene


def traced_bytes(scene, seed=7):
    """Of every output. It is here so that workers can import it."""
    camera = vd.Camera.fit(scene, (64, 48))
    frame = trace(scene, camera, 16, seed=seed, ground=True)
    return [getattr(frame, name).tobytes() for name in OUTPUTS]
