"""What the viewer adds to a scene: its camera, lights that follow that, and axes."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

import veduta as vd
from veduta.pyrender.light import DirectionalLight
from veduta.pyrender.material import MetallicRoughnessMaterial
from veduta.pyrender.mesh import Mesh
from veduta.pyrender.node import Node
from veduta.pyrender.primitive import Primitive
from veduta.pyrender.scene import Scene
from veduta.pyrender.viewing.viewpoints import Lens

_Y, _Z = (0, 1, 0), (0, 0, 1)


def with_extras(scene: Scene, camera: vd.Camera, flags: Mapping[str, Any]) -> Scene:
    """They go into a copy, so that other renders of the scene do not see them."""
    lights = raymond_lights(flags["lighting_intensity"] / 3) if flags["use_raymond_lighting"] else []
    if flags["use_direct_lighting"]:
        lights.append(Node(light=DirectionalLight(intensity=flags["lighting_intensity"])))
    eye = Node(camera=Lens(camera), matrix=camera.pose, children=lights)
    extended = scene._sharing_nodes()
    extended.add_node(eye)
    extended.main_camera_node = eye

    frames = [(np.eye(4), 0.3 * scene.scale)] if flags["show_world_axis"] else []
    if flags["show_mesh_axes"]:
        frames += [(scene.get_pose(node), node.mesh.scale / 2) for node in scene.mesh_nodes if node.mesh]
    for pose, length in frames:
        extended.set_pose(extended.add(_axes(), "axes"), pose * (length, length, length, 1))
    return extended


def raymond_lights(intensity: float) -> list[Node]:
    """Three directional lights, evenly spaced on a cone of 30° about the camera's axis."""
    tilted = vd.rotation(_Y, math.pi / 6) @ vd.rotation(_Z, math.pi / 2)
    return [
        Node(
            light=DirectionalLight(intensity=intensity), matrix=vd.rotation(_Z, third * math.tau / 3) @ tilted
        )
        for third in range(3)
    ]


@functools.cache
def _axes() -> Mesh:
    """They glow, so they show in a scene without lights."""
    from veduta import modeling

    arrows = modeling.axes()
    glow = MetallicRoughnessMaterial(baseColorFactor=(0.0, 0.0, 0.0, 1.0), emissiveFactor=(1.0, 1.0, 1.0))
    return Mesh(
        [Primitive(arrows.vertices, color_0=arrows.linear_colors, indices=arrows.faces, material=glow)]
    )
