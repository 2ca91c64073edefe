"""Choosing an exposure for a file's own lights, whose physical units span many powers of ten."""

import math

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import transform_points
from veduta.scene import DirectionalLight, Scene, Snapshot
from veduta.scene.lights import PunctualLight, SpotLight

_METERED_NODES = 256
_METERED_TRIANGLES = 4096

# Like a photographer, expose for the highlights: this share of the surface ends up no brighter than white.
_SHARE_BELOW_WHITE = 0.9


def exposure_for_lights(scene: Scene) -> float:
    """The factor that brings the well-lit surfaces to white; exactly 1 if they are within a stop of it."""
    snapshot = scene.snapshot().surfaces
    if not snapshot.lights or not snapshot.layout.meshes:
        return 1.0
    with np.errstate(all="ignore"):  # a light that lies on a sample, or coordinates near overflow
        points, areas = _surface_samples(snapshot)
        irradiance = _facing_irradiance(snapshot, points, is_bounded=True)
        if not irradiance.any():  # the light may fall between the samples of a coarse mesh
            irradiance = _facing_irradiance(snapshot, points, is_bounded=False)
        usable = np.isfinite(irradiance) & np.isfinite(areas) & (irradiance > 0) & (areas > 0)
        if not usable.any():
            return 1.0
        bright = np.quantile(
            irradiance[usable], _SHARE_BELOW_WHITE, weights=areas[usable], method="inverted_cdf"
        )
    exposure = math.pi / min(max(float(bright), 1e-12), 1e12)
    return 1.0 if 0.5 <= exposure <= 2 else exposure


def _surface_samples(snapshot: Snapshot) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """(N, 3) world centres of some of the triangles, and (N,) the area that each stands for."""
    layout = snapshot.layout
    rows = range(0, len(layout.node_id), math.ceil(len(layout.node_id) / _METERED_NODES))
    centres, areas = [], []
    for row in rows:
        mesh = layout.meshes[layout.mesh_index[row]]
        step = math.ceil(len(mesh.faces) * len(rows) / _METERED_TRIANGLES)
        faces = mesh.faces[::step]
        a, b, c = transform_points(snapshot.world_from_object[row], mesh.vertices[faces.T])
        centres.append((a + b + c) / 3)
        areas.append(np.linalg.norm(np.cross(b - a, c - a), axis=1) * len(mesh.faces) / len(faces))
    return np.concatenate(centres), np.concatenate(areas)


def _facing_irradiance(
    snapshot: Snapshot, points: NDArray[np.float64], is_bounded: bool
) -> NDArray[np.float64]:
    """(N,) what a surface at each point would get if it faced every light.

    If `is_bounded`, a light counts only within its range and cone.
    """
    irradiance = np.zeros(len(points))
    for light, world_from_light in snapshot.lights:
        strength = light.intensity * max(light.color)
        if isinstance(light, DirectionalLight):
            irradiance += strength
        elif isinstance(light, PunctualLight):
            offsets = points - transform_points(world_from_light, light.position)
            falling = strength / np.einsum("ij,ij->i", offsets, offsets)
            irradiance += (
                np.where(_reaches(light, world_from_light, offsets), falling, 0) if is_bounded else falling
            )
    return irradiance


def _reaches(
    light: PunctualLight, world_from_light: NDArray[np.float64], offsets: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """(N,) whether the points at those world offsets from a light are within its range and cone."""
    distances = np.linalg.norm(offsets, axis=1)
    is_reached: NDArray[np.bool_] = distances < (light.range or math.inf)
    if isinstance(light, SpotLight):
        axis = world_from_light[:3, :3] @ light.direction
        is_reached &= offsets @ axis > distances * math.hypot(*axis) * math.cos(light.outer_angle)
    return is_reached
