"""Mitsuba's `path` integrator on `llvm_ad_rgb`, in the most efficient form that was found for each scene."""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks.model import merged, unit
from benchmarks.tracers.mitsuba import mesh_of, mi

# Mitsuba's cameras look down +Z with +X on their left, and its panoramas have +Z in the middle.
HALF_TURN = np.diag([-1.0, 1.0, -1.0, 1.0])


@dataclass(frozen=True)
class Settings:
    sampler: str = "multijitter"
    rr_depth: int = 5
    mis_compensation: bool = False
    texture_format: str = "auto"


# `python run.py bench tune-mitsuba` repeats the search. The runners-up are often within 5%, and may win it.
BEST = {
    "cornell": Settings("ldsampler", rr_depth=5),
    "staircase": Settings("multijitter", rr_depth=5, texture_format="variant"),
    "bunny": Settings("multijitter", rr_depth=8, mis_compensation=True),
    "caustics": Settings("multijitter", rr_depth=4),
    "studio": Settings("multijitter", rr_depth=4, mis_compensation=True, texture_format="fp16"),
    "lanterns": Settings("ldsampler", rr_depth=3),
}
BEST["staircase-gltf"] = BEST["staircase"]


def unbiased(settings):
    """At 64 samples, `ldsampler` makes the Cornell box 0.25% darker than Mitsuba's other samplers do."""
    return replace(settings, sampler="multijitter") if settings.sampler == "ldsampler" else settings


def tracing(lit, samples, settings):
    import drjit as dr

    scene = mi.load_dict(_scene(lit, settings))
    if settings.sampler == "orthogonal":  # it takes the square of a prime, and would round 64 up to 121
        samples = min(
            (prime**2 for prime in (2, 3, 5, 7, 11, 13, 17)), key=lambda count: abs(count - samples)
        )

    @dr.freeze  # replays the recorded kernels, in place of tracing the integrator in each call
    def render(scene, seed):
        return mi.render(scene, seed=seed, spp=samples)

    # An opaque seed is not compiled into the kernel, so one kernel serves them all.
    return lambda seed: render(scene, dr.opaque(mi.UInt32, seed)).numpy()


def _scene(lit, settings):
    width, height = lit.size
    scene = {
        "type": "scene",
        "integrator": {
            "type": "path",
            "max_depth": -1,
            "rr_depth": settings.rr_depth,
            "hide_emitters": lit.sky is not None,  # it would hide lamps too, but no scene has both
        },
        "sensor": {
            "type": "perspective",
            "fov": np.degrees(lit.yfov),
            "fov_axis": "y",
            "to_world": mi.ScalarTransform4f(lit.pose @ HALF_TURN),
            "film": {"type": "hdrfilm", "width": width, "height": height, "rfilter": {"type": "box"}},
            "sampler": {"type": settings.sampler},
        },
    }
    if lit.sky:
        scene["sky"] = _sky(lit.sky, settings)
    return scene | {f"shape{i}": _shape(part, settings) for i, part in enumerate(merged(lit.parts))}


def _sky(path, settings):
    """Mitsuba puts a panorama's first and last rows on the poles, and veduta half a row from them.

    That would cost Mitsuba 4% of a sun near the zenith, so it gets the values on the edges between rows.
    """
    rows = np.array(mi.Bitmap(str(path)), np.float32)
    padded = np.concatenate([rows[:1], rows, rows[-1:]])
    return {
        "type": "envmap",
        "bitmap": mi.Bitmap((padded[:-1] + padded[1:]) / 2),
        "to_world": mi.ScalarTransform4f(HALF_TURN),
        "mis_compensation": settings.mis_compensation,
    }


def _shape(part, settings):
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(_bsdf(part.material, settings))
    if any(part.material.emissive):
        properties["emitter"] = mi.load_dict({"type": "area", "radiance": _rgb(part.material.emissive)})
    properties["face_normals"] = is_flat = _is_flat(part)
    return mesh_of(part.vertices, part.faces, None if is_flat else part.normals, part.uv, properties)


def _is_flat(part):
    """Whether the normals are those of the faces, so that Mitsuba need not interpolate them."""
    a, b, c = np.float64(part.vertices)[part.faces.T]
    return np.allclose(part.normals[part.faces.T], unit(np.cross(b - a, c - a)), atol=1e-5)


def _bsdf(material, settings):
    color = _rgb(material.base_color)
    if "base_color" in material.textures:  # whose factor is white in all these scenes
        bitmap = mi.Bitmap(material.textures["base_color"].copy())  # it refuses read-only arrays
        color = {"type": "bitmap", "bitmap": bitmap, "format": settings.texture_format}
    if material.finish == "glass":
        return {"type": "dielectric", "int_ior": 1.5, "ext_ior": 1.0}
    front = {
        "matt": {"type": "diffuse", "reflectance": color},
        "mirror": {"type": "conductor", "material": "none"},
        "gltf": {
            "type": "principled",
            "base_color": color,
            "metallic": material.metallic,
            "roughness": material.roughness,
        },
    }[material.finish]
    return {"type": "twosided", "front": front} if material.double_sided else front


def _rgb(color):
    return {"type": "rgb", "value": [float(channel) for channel in color]}
