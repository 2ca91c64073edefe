"""Blinn-Phong written as a Python shader, against the built-in one."""

from benchmarks import scenes
from benchmarks.model import SHININESS, SPECULAR
from benchmarks.pictures import Tolerance
from benchmarks.process import isolated
from benchmarks.race import at_worst, race


def run(options):
    """A Python shader against the built-in Blinn-Phong"""
    return [at_worst("a Python shader against vd.Phong", isolated(measure, options), 1 / 1.3)]


def measure(options):
    import veduta as vd
    from benchmarks.renderers import veduta
    from veduta.shading.maths import dot, normalize

    @vd.shader
    def blinn_phong(surface, diffuse, specular, shininess, texture):
        color = diffuse if texture is None else diffuse * texture.sample()
        total = color * surface.ambient
        for light in surface.lights:
            facing = dot(surface.normal, light.direction)
            if facing > 0:
                aligned = max(dot(surface.normal, normalize(light.direction + surface.view)), 0)
                total += (color * facing + specular * aligned**shininess) * light.strength
        return total

    def scripted(material):
        color, texture = material.base_color[:3], material.textures.get("base_color")
        return blinn_phong(color, (SPECULAR,) * 3, SHININESS, texture, double_sided=material.double_sided)

    def cases():
        for name in options.scenes:
            model = scenes.load(name, options)
            both = [veduta.build(model, shading) for shading in (scripted, veduta.phong)]
            for size in options.sizes:
                yield name, size, *(veduta.drawing(scene, model, size, 1) for scene in both)

    return race("shaders", "Phong", cases(), Tolerance(color=0.1), options)
