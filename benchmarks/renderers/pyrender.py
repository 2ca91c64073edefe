"""pyrender, offscreen on llvmpipe. It always takes four samples for each pixel."""

from functools import cache

import numpy as np
import pyrender

from benchmarks.model import AMBIENT, GLTF_TEXTURES, LIGHT_DIRECTION, LIGHT_INTENSITY, batched, look_at
from benchmarks.pictures import Tolerance

np.infty = np.inf  # noqa: NPY201 - pyrender uses this name, which NumPy 2 dropped

# pyrender's BRDF, ambient term and gamma are not quite glTF's, and it lights back faces as if seen from the
# front, which darkens whole walls of the staircase. Its depth is that of a sample off the pixel's centre.
TOLERANCE = Tolerance(color=25.0, reach=1)


@cache
def _renderer():
    """There is only one, since a pyrender mesh belongs to the first renderer that draws it."""
    return pyrender.OffscreenRenderer(1, 1)


def material_of(material):
    return pyrender.MetallicRoughnessMaterial(
        baseColorFactor=(*material.base_color, 1.0),
        metallicFactor=material.metallic,
        roughnessFactor=material.roughness,
        emissiveFactor=material.emissive,
        doubleSided=material.double_sided,
        **{GLTF_TEXTURES[key]: image for key, image in material.textures.items()},
    )


def build(model):
    """Return the model as a pyrender.Scene. All its parts are one mesh, in one node."""
    materials = {material: material_of(material) for material in {part.material for part in model.parts}}
    primitives = [
        pyrender.Primitive(
            part.vertices,
            part.normals,
            texcoord_0=None if part.uv is None else part.uv * (1, -1) + (0, 1),  # pyrender's v points up
            indices=part.faces,
            material=materials[part.material],
            poses=part.poses,
        )
        for part in batched(model.parts)
    ]
    return staged(pyrender.Scene([pyrender.Node(mesh=pyrender.Mesh(primitives))]), model)


def staged(scene, model):
    """Give `scene` its background, its lights and the model's camera."""
    scene.bg_color, scene.ambient_light = (0.0,) * 4, (AMBIENT,) * 3
    scene.add(
        pyrender.DirectionalLight(intensity=LIGHT_INTENSITY), pose=look_at(np.zeros(3), LIGHT_DIRECTION)
    )
    scene.add(pyrender.PerspectiveCamera(model.yfov, model.near, model.far))
    return scene


def drawing(scene, model, size, flags=pyrender.RenderFlags.NONE):
    renderer = _renderer()

    def draw(number):
        renderer.viewport_width, renderer.viewport_height = size
        scene.set_pose(scene.main_camera_node, model.pose(number))
        return renderer.render(scene, pyrender.RenderFlags.RGBA | flags)

    return draw
