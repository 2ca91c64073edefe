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


class Triangles(NamedTuple):
    corners: np.ndarray  # (3, F, 3), relative to `centre`
    centre: np.ndarray
    first: np.ndarray  # for each node id, the row of its face 0
    slack: float  # how far float32 may move a point of them

    def row_of(self, hits):
        return self.first[hits.node_id] + hits.face_id


def triangles_of(scene):
    """Every triangle, in the world."""
    nodes = [node for node in scene.nodes if node.geometry is not None and node.visible]
    parts = [
        node.geometry.vertices[node.geometry.faces.T] @ node.world_transform[:3, :3].T
        + node.world_transform[:3, 3]
        for node in nodes
    ]
    first = np.zeros(max(node.id for node in nodes) + 1, int)
    first[[node.id for node in nodes]] = np.cumsum([0] + [part.shape[1] for part in parts[:-1]])
    corners = np.concatenate(parts, 1)
    centre = (corners.min((0, 1)) + corners.max((0, 1))) / 2
    return Triangles(corners - centre, centre, first, 1e-5 * abs(corners - centre).max())


def distance_to(corners, points):
    """From (..., 3) points to (3, ..., 3) triangles: to the nearest edge, or straight down to the face."""
    normal = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    nearest, is_above = np.inf, True
    with np.errstate(divide="ignore", invalid="ignore"):
        for start, end in zip(corners, np.roll(corners, -1, 0), strict=True):
            edge, offset = end - start, points - start
            along = np.nan_to_num(dot(offset, edge) / dot(edge, edge)).clip(0, 1)
            nearest = np.minimum(nearest, length(offset - along * edge))
            is_above &= (
                dot(offset, np.cross(normal, edge))[..., 0] > 1e-12 * length(offset) * length(edge) ** 3
            )
        return np.where(is_above, abs(dot(offset, normal)[..., 0]) / length(normal), nearest)


def sure_hits(triangles, origins, directions):
    """(rays, F): a distance within which a unit ray has met a triangle whatever the rounding, or else inf."""
    a, b, c = triangles.corners
    skip = -dot(origins - triangles.centre, directions)  # to the middle, for the sake of far origins
    o, d = (origins - triangles.centre + skip * directions)[:, None], directions[:, None]
    normal = np.cross(b - a, c - a)
    facing = dot(d, normal)[..., 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        t, error = dot(a - o, normal)[..., 0] / facing + skip, triangles.slack * length(normal) / abs(facing)
        is_sure = t > error
        for start, end in (a, b), (b, c), (c, a):
            inward = np.cross(d, end - start)
            is_sure &= np.sign(facing) * dot(o - start, inward)[..., 0] > triangles.slack * length(inward)
        return np.where(is_sure, t * (1 + 1e-6) + error, np.inf)


def assert_on_their_faces(triangles, hits):
    """Position, weights and ids tell one story, and misses are marked in every field."""
    hit = hits.hit
    assert np.array_equal(hit, hits.distance < np.inf)
    assert np.array_equal(hit, hits.node_id >= 0)
    assert all(np.isnan(field[~hit]).all() for field in (hits.position, hits.normal, hits.barycentric))
    assert (hits.distance >= 0).all()
    assert (hits.barycentric[hit] > -1e-5).all()
    blended = np.einsum(
        "nk,knj->nj", hits.barycentric[hit], triangles.corners[:, triangles.row_of(hits)[hit]]
    )
    assert (length(hits.position[hit] - triangles.centre - blended) <= triangles.slack).all()


def assert_rays_match(scene, origins, directions, first, every):
    """What `raycast` and `raycast_all` found lies on the rays, and they passed no sure hit."""
    triangles, directions = triangles_of(scene), directions / length(directions)[:, None]
    for hits, ray in (first, np.arange(len(origins))), (every, every.ray_id):
        assert_on_their_faces(triangles, hits)
        ray, distance = ray[hits.hit], hits.distance[hits.hit]
        offset = hits.position[hits.hit] - origins[ray]
        np.testing.assert_array_less(
            length(np.cross(offset, directions[ray])), triangles.slack + 1e-14 * distance
        )
        np.testing.assert_allclose(distance, dot(offset, directions[ray])[:, 0], 1e-6, triangles.slack)
    sure = sure_hits(triangles, origins, directions)
    assert (first.distance <= sure.min(1)).all()
    listed = np.zeros(sure.shape, int)
    np.add.at(listed, (every.ray_id, triangles.row_of(every)), 1)
    assert listed.max() <= 1
    assert listed[sure < np.inf].all()
    assert np.array_equal(np.lexsort((every.distance, every.ray_id)), np.arange(len(every.ray_id)))
    rays, firsts = np.unique(every.ray_id, return_index=True)
    assert np.array_equal(rays, np.flatnonzero(first.hit))
    np.testing.assert_allclose(every.distance[firsts], first.distance[rays], 1e-5, triangles.slack)


def assert_points_match(scene, points, hits):
    """`closest_point` found the least distance, and a point of the surface that far away."""
    triangles = triangles_of(scene)
    assert_on_their_faces(triangles, hits)
    least = distance_to(triangles.corners, (points - triangles.centre)[:, None]).min(1)
    for distance in hits.distance, length(hits.position - points):
        np.testing.assert_allclose(distance, least, 1e-6, triangles.slack)


def length(vectors):
    return np.linalg.norm(vectors, axis=-1)


def to_linear(srgb):
    srgb = np.asarray(srgb, float)
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def to_levels(linear):
    """sRGB from 0 to 255, not rounded."""
    linear = np.clip(linear, 0, 1)
    return 255 * np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def dot(a, b):
    return np.sum(np.multiply(a, b), -1, keepdims=True)


def ggx_albedo(n_v, roughness, steps=48):
    """The integrals of GGX and of GGX times Schlick's term, by drawing visible normals (Dupuy 2023)."""
    alpha, n_v = max(roughness**2, 2e-3), np.clip(n_v, 1e-4, 1)[..., None]
    root, turn = (each.ravel() for each in np.meshgrid(*[(np.arange(steps) + 0.5) / steps] * 2))
    sine = np.sqrt(1 - n_v**2)
    stretch = np.hypot(alpha * sine, n_v)
    z = root**2 * (1 + n_v / stretch) - n_v / stretch
    x, y = np.sqrt(1 - z * z) * np.cos(np.pi * turn), np.sqrt(1 - z * z) * np.sin(np.pi * turn)
    half = np.stack([alpha * (x + alpha * sine / stretch), alpha * y, z + n_v / stretch])
    half /= np.linalg.norm(half, axis=0)
    v_h = half[0] * sine + half[2] * n_v
    n_l = np.maximum(2 * v_h * half[2] - n_v, 0)
    unshadowed = n_l * (n_v + stretch) / (n_l * stretch + n_v * np.sqrt(alpha**2 + (1 - alpha**2) * n_l**2))
    return (2 * root * unshadowed).mean(-1), (2 * root * unshadowed * (1 - v_h) ** 5).mean(-1)


def gltf_brdf(n, v, towards, color, metallic, roughness, specular=1.0, ior=1.5):
    """Appendix B of glTF 2.0, with KHR_materials_specular and KHR_materials_ior, times the light's cosine.

    Metal also gets back the light that bounces between facets (Turquin 2019).
    """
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
    if metallic:
        metal = metal * (1 + color * (1 / ggx_albedo(n_v, roughness)[0] - 1))
    return ((1 - metallic) * dielectric + metallic * metal) * np.maximum(n_l, 0)
