"""A scene as plain arrays, from which every renderer builds its own, so that all do the same work."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

# One directional light and a little ambient, in glTF's units.
LIGHT_DIRECTION = np.array([-1.0, -2.0, -2.0]) / 3
LIGHT_INTENSITY = 2.5
AMBIENT = 0.15

# Blinn-Phong's highlight.
SPECULAR = 0.25
SHININESS = 32.0

YFOV = np.radians(45)

# Steps of this angle spread any number of frames evenly round a circle.
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


@dataclass(frozen=True, eq=False)
class Material:
    """glTF's opaque metallic-roughness material. Blinn-Phong takes its base colour as the diffuse one."""

    base_color: tuple = (0.7, 0.7, 0.7)
    metallic: float = 0.0
    roughness: float = 0.5
    emissive: tuple = (0.0, 0.0, 0.0)
    double_sided: bool = False
    textures: dict = field(default_factory=dict)  # a key of GLTF_TEXTURES -> (H, W, 3) uint8, row 0 on top
    finish: str = "gltf"  # or, for the path tracers, an ideal "matt", "mirror" or "glass"


GLTF_TEXTURES = {
    "base_color": "baseColorTexture",
    "metallic_roughness": "metallicRoughnessTexture",
    "normal": "normalTexture",
    "occlusion": "occlusionTexture",
    "emissive": "emissiveTexture",
}


@dataclass(frozen=True, eq=False)
class Part:
    """A mesh, and every place where it stands."""

    vertices: np.ndarray  # (V, 3) float32
    faces: np.ndarray  # (F, 3) int32
    normals: np.ndarray | None  # (V, 3) float32
    uv: np.ndarray | None = None  # (V, 2) float32, (0, 0) at the top left; only with textures
    material: Material = field(default_factory=Material)
    poses: np.ndarray = field(default_factory=lambda: np.eye(4)[None])  # (N, 4, 4) world_from_object


@dataclass(frozen=True, eq=False)
class Model:
    parts: list[Part]
    pose: Callable[[int], np.ndarray]  # frame number -> world_from_camera
    yfov: float
    near: float  # for OpenGL, which needs both planes; neither cuts anything
    far: float


def unit(vectors):
    """Scale (..., 3) vectors to length 1. Zero vectors, such as an unused vertex's normal, become +Y."""
    length = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.where(length > 0, vectors / np.where(length > 0, length, 1), np.float32([0, 1, 0]))


def look_at(eye, target):
    """Return world_from_camera, with Y up."""
    back = unit(eye - target)
    right = unit(np.cross((0, 1, 0), back))
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(back, right), back, eye])
    return pose


def orbit(centre, distance):
    """Return a function from a frame number to the pose of a camera that looks a little down on `centre`."""

    def pose(frame):
        azimuth = 0.7 + frame * GOLDEN_ANGLE
        return look_at(centre + distance * unit(np.array([np.sin(azimuth), 0.3, np.cos(azimuth)])), centre)

    return pose


def orbited(parts, closeness=1.0):
    """Return a model whose camera circles `parts`. At closeness 1 their bounding sphere just fits."""
    points = np.concatenate([part.vertices for part in merged(parts)]).astype(np.float64)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    radius = np.linalg.norm(points - centre, axis=1).max()
    distance = radius / np.sin(YFOV / 2) / closeness
    return Model(parts, orbit(centre, distance), YFOV, 0.5 * (distance - radius), 1.1 * (distance + radius))


def on_a_floor(model):
    """Return the model with a square just under it, twice as wide, for its shadow to fall on."""
    vertices, _ = as_one_mesh(model.parts)
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    centre, size = (low + high) / 2, (high - low).max()
    centre[1] = low[1] - 0.01 * size
    corners = np.float32(centre + size * np.array([(-1, 0, 1), (1, 0, 1), (1, 0, -1), (-1, 0, -1)]))
    floor = Part(corners, np.int32([(0, 1, 2), (0, 2, 3)]), np.float32([(0, 1, 0)] * 4))
    return replace(model, parts=[*model.parts, floor], near=model.near / 4, far=model.far * 2)


def batched(parts):
    """Return `parts` as OpenGL draws them quickest: instances kept, and all else merged by material."""
    instanced = [part for part in parts if len(part.poses) > 1]
    return instanced + merged(part for part in parts if len(part.poses) == 1)


def as_one_mesh(parts):
    """Return the vertices and faces of all `parts`, in world space."""
    plain = Material()
    (whole,) = merged(replace(part, material=plain) for part in parts)
    return whole.vertices, np.ascontiguousarray(whole.faces)


def merged(parts):
    """Return one part for each material, in world space."""
    by_material = {}
    for part in parts:
        by_material.setdefault(part.material, []).extend(_placed(part, pose) for pose in part.poses)
    return [_joined(pieces) for pieces in by_material.values()]


def _placed(part, world_from_object):
    linear, offset = world_from_object[:3, :3], world_from_object[:3, 3]
    return replace(
        part,
        vertices=part.vertices @ linear.T + offset,
        normals=unit(part.normals @ np.linalg.inv(linear)),
        faces=part.faces if np.linalg.det(linear) > 0 else part.faces[:, ::-1],
    )


def _joined(pieces):
    starts = np.cumsum([0] + [len(piece.vertices) for piece in pieces[:-1]])
    material = pieces[0].material
    return Part(
        np.concatenate([piece.vertices for piece in pieces], dtype=np.float32),
        np.concatenate([p.faces + start for p, start in zip(pieces, starts, strict=True)], dtype=np.int32),
        np.concatenate([piece.normals for piece in pieces], dtype=np.float32),
        np.concatenate([piece.uv for piece in pieces]) if material.textures else None,
        material,
    )


def vertex_normals_of(faces, vertex_count):
    """Return a function from (V, 3) vertices to area-weighted normals, as quick as NumPy and SciPy allow."""
    from scipy.sparse import csr_array

    corners = faces.ravel(), np.repeat(np.arange(len(faces), dtype=np.int32), 3)
    vertex_from_face = csr_array((np.ones(faces.size, np.float32), corners), (vertex_count, len(faces)))
    columns = np.ascontiguousarray(faces.T, np.intp)

    def vertex_normals(vertices):
        a, b, c = (vertices.take(column, axis=0) for column in columns)
        sums = vertex_from_face @ np.cross(b - a, c - a)
        return sums / np.sqrt(np.einsum("ij,ij->i", sums, sums))[:, None]

    return vertex_normals
