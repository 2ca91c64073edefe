"""Slow, obvious answers in float64 NumPy, which share no code with the kernels."""

from typing import NamedTuple

import numpy as np


class Hits(NamedTuple):
    distance: np.ndarray  # in units of the ray's direction; inf for a miss
    node_id: np.ndarray
    face_id: np.ndarray
    weights: np.ndarray  # (..., 3), barycentric


def cast(scene, origins, directions, *, start=0.0, end=np.inf, cull=False):
    """Every ray against every triangle, for the nearest hit between `start` and `end`.

    With `cull`, single-sided materials are invisible from behind.
    """
    origins, directions = np.broadcast_arrays(np.asarray(origins, float), np.asarray(directions, float))
    shape, centre = origins.shape[:-1], origins.reshape(-1, 3)[0]
    o, d = origins.reshape(-1, 3) - centre, directions.reshape(-1, 3)
    start, end = (np.broadcast_to(each, shape).reshape(-1, 1) for each in (start, end))
    lines, rays = np.hstack([d, np.cross(o, d)]), np.arange(len(o))
    hits = Hits(np.full(len(o), np.inf), np.full(len(o), -1), np.full(len(o), -1), np.zeros(o.shape))
    for node in scene.nodes:
        if node.geometry is None or not node.visible:
            continue
        linear, offset = node.world_transform[:3, :3], node.world_transform[:3, 3]
        vertices = node.geometry.vertices @ linear.T + (offset - centre)
        a, b, c = vertices[node.geometry.faces.T]
        # Plücker's product of a ray and an edge is proportional to the weight of the opposite corner.
        edges = np.array([np.hstack([np.cross(p, q), q - p]).T for p, q in ((b, c), (c, a), (a, b))])
        normal = np.cross(b - a, c - a)
        sides, facing = lines @ edges, d @ normal.T
        with np.errstate(divide="ignore", invalid="ignore"):
            t, weights = ((normal * a).sum(1) - o @ normal.T) / facing, sides / facing
        found = (weights >= 0).all(0) & (t >= start) & (t <= end)
        if cull and node.material and not node.material.double_sided:
            found &= facing * np.linalg.det(linear) < 0
        t = np.where(found, t, np.inf)
        face = t.argmin(1)
        nearer = t[rays, face] < hits.distance
        hits.node_id[nearer], hits.face_id[nearer] = node.id, face[nearer]
        hits.distance[nearer], hits.weights[nearer] = t[rays, face][nearer], weights[:, rays, face].T[nearer]
    return Hits(*(each.reshape(shape + each.shape[1:]) for each in hits))


def view(scene, camera, shift=(0, 0), clip_from_view=None):
    """The hits at pixel centres plus `shift`, with depth for distance.

    What is kept lies between the camera's near and far, or else within OpenGL's −w ≤ z ≤ w.
    """
    pixels = np.stack(np.meshgrid(*map(np.arange, camera.size)), -1) + shift
    at_origin = camera.with_pose(np.eye(4))
    starts = at_origin.unproject(pixels, 0)
    steps = at_origin.unproject(pixels, 1) - starts
    start, end = camera.near or 0, camera.far or np.inf
    if clip_from_view is not None:
        z, w = np.asarray(clip_from_view, float)[2:]
        with np.errstate(divide="ignore"):  # The far plane may lie at infinity.
            start, end = (-(starts @ plane[:3] + plane[3]) / (steps @ plane[:3]) for plane in (w + z, w - z))
        end = np.where(steps @ (w - z)[:3] < 0, end, np.inf)
    turn, eye = camera.pose[:3, :3], camera.pose[:3, 3]
    return cast(scene, starts @ turn.T + eye, steps @ turn.T, start=start, end=end, cull=True)


def assert_matches(frame, scene, clip_from_view=None):
    """Ids are exact and depth good to 1e-4, wherever an edge is not within 1/100 of a pixel."""
    exact = view(scene, frame.camera, (0, 0), clip_from_view)
    sure = np.ones(exact.distance.shape, bool)
    for shift in (0.02, 0), (-0.01, 0.018), (-0.01, -0.018):
        beside = view(scene, frame.camera, shift, clip_from_view)
        sure &= (beside.node_id == exact.node_id) & (beside.face_id == exact.face_id)
    hit = exact.node_id >= 0
    assert sure.mean() > 0.9
    assert hit.mean() > 0.03
    np.testing.assert_array_equal(frame.node_id[sure], exact.node_id[sure])
    np.testing.assert_array_equal(frame.face_id[sure], exact.face_id[sure])
    np.testing.assert_allclose(frame.depth[sure], np.where(hit, exact.distance, 0)[sure], rtol=1e-4)


def to_linear(srgb):
    srgb = np.asarray(srgb, float)
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def to_levels(linear):
    """sRGB from 0 to 255, not rounded."""
    linear = np.clip(linear, 0, 1)
    return 255 * np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def dot(a, b):
    return np.sum(np.multiply(a, b), -1, keepdims=True)


def gltf_brdf(n, v, towards, color, metallic, roughness, specular=1.0, ior=1.5):
    """Appendix B of glTF 2.0, with KHR_materials_specular and KHR_materials_ior, times the light's cosine."""
    h = (v + towards) / np.linalg.norm(v + towards, axis=-1, keepdims=True)
    n_l, n_v, n_h = dot(n, towards), dot(n, v), dot(n, h)
    color, a2 = np.asarray(color), roughness**4
    distribution = a2 / (np.pi * (n_h**2 * (a2 - 1) + 1) ** 2)
    masking = abs(n_l) * np.sqrt(a2 + (1 - a2) * n_v**2) + abs(n_v) * np.sqrt(a2 + (1 - a2) * n_l**2)
    lobe = distribution * 0.5 / masking

    def fresnel(f0):
        return f0 + (1 - f0) * (1 - abs(dot(v, h))) ** 5

    coat = specular * fresnel(((ior - 1) / (ior + 1)) ** 2)
    dielectric, metal = (1 - coat) * color / np.pi + coat * lobe, fresnel(color) * lobe
    return ((1 - metallic) * dielectric + metallic * metal) * np.maximum(n_l, 0)
