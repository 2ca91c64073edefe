"""veduta's path tracer and radiosity, through their public calls. Nothing is merged."""

import veduta as vd
from benchmarks.renderers.veduta import geometry, pbr


def build(lit):
    """Return a Scene and its Camera."""
    scene = geometry(lit.parts, _material)
    if lit.sky:
        scene.environment = vd.Environment(lit.sky)
    return scene, vd.Camera.perspective(lit.pose, lit.yfov, lit.size)


def tracing(lit, samples):
    scene, camera = build(lit)
    return lambda seed: radiance(scene, camera, vd.PathTracer(samples=samples, bounces=None, seed=seed))


def radiance(scene, camera, method):
    return vd.render(scene, camera, method=method, outputs="radiance", lighting="scene").radiance


def _material(material):
    if material.finish == "gltf":
        return pbr(material)
    preset = {"matt": vd.Material.matt, "mirror": vd.Material.mirror, "glass": vd.Material.glass}
    return preset[material.finish](
        material.base_color,
        base_color_texture=material.textures.get("base_color"),
        emissive=material.emissive,
        double_sided=material.double_sided,
    )
