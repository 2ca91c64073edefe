"""Models that are extreme in one way each. Every function takes the number that says how extreme."""

from dataclasses import replace

import numpy as np

from benchmarks.model import GOLDEN_ANGLE, YFOV, Material, Model, Part, look_at, orbit, unit
from benchmarks.scenes import cube, rippled_torus

_BOTH_SIDES = Material(double_sided=True)


def scattered_poses(count, seed=0):
    """Turned at random, in a box of which unit cubes fill a fortieth."""
    from scipy.spatial.transform import Rotation

    random = np.random.default_rng(seed)
    poses = np.tile(np.eye(4), (count, 1, 1))
    poses[:, :3, :3] = Rotation.from_quat(random.normal(size=(count, 4))).as_matrix()
    poses[:, :3, 3] = random.uniform(-0.5, 0.5, (count, 3)) * _side_of_box(count)
    return poses


def shared_nodes(count):
    return _orbiting([replace(cube(), poses=scattered_poses(count))], 0.87 * _side_of_box(count) + 1)


def distinct_nodes(count):
    box, sizes = cube(), np.random.default_rng(1).uniform(0.5, 1.2, (count, 3)).astype(np.float32)
    parts = [
        replace(box, vertices=box.vertices * size, poses=pose[None])
        for size, pose in zip(sizes, scattered_poses(count), strict=True)
    ]
    return _orbiting(parts, 0.87 * _side_of_box(count) + 1)


def one_mesh(triangles):
    across = round((triangles / 4) ** 0.5)
    return _orbiting([rippled_torus(2 * across, across)], 1.5)


def fan(triangles):
    """A shallow cone whose triangles all meet at its tip, as CAD programs cut a round face."""
    rim, i = _circle(triangles), np.arange(triangles)
    vertices = np.vstack([rim, (0, 0, 0.3)])
    faces = np.column_stack([i, (i + 1) % triangles, np.full(triangles, triangles)])
    return _facing([_part(vertices, faces, vertices * (0.3, 0.3, 0) + (0, 0, 1))], 2.2)


def slivers(triangles):
    """Straws that cross the picture in every direction, each about a pixel wide at its blunt end."""
    random = np.random.default_rng(2)
    angle = random.uniform(0, 2 * np.pi, triangles)
    along = np.column_stack([np.cos(angle), np.sin(angle), np.zeros(triangles)])
    middle = random.uniform(-0.5, 0.5, (triangles, 3))
    corners = [middle - along, middle + along, middle + along + 0.002 * np.cross((0, 0, 1), along)]
    vertices = np.stack(corners, axis=1).reshape(-1, 3)
    normals = np.repeat(0.5 * along + (0, 0, 1), 3, axis=0)
    return _facing([_part(vertices, np.arange(3 * triangles).reshape(-1, 3), normals)], 2.5)


def cylinder(triangles):
    """A leaning tube whose facets run its whole length."""
    count, half = triangles // 2, np.array([0, 0, 1.2])
    rim, i = _circle(count), np.arange(count)
    j = (i + 1) % count
    faces = np.column_stack([i, j, j + count, i, j + count, i + count]).reshape(-1, 3)
    tube = _part(np.vstack([0.5 * rim - half, 0.5 * rim + half]), faces, np.vstack([rim, rim]))
    leaning = look_at(np.zeros(3), np.array([1.0, 1.0, 0.2]))
    return _orbiting([replace(tube, poses=leaning[None], material=_BOTH_SIDES)], 1.3, closeness=1.2)


def inside(triangles):
    """The camera travels through the tube of a torus, close to its wall."""

    def pose(frame):
        angle = frame * GOLDEN_ANGLE
        here, ahead = (np.array([np.cos(a), np.sin(a), 0.0]) for a in (angle, angle + 0.6))
        return look_at(here + np.array([0, 0, 0.38]), ahead)

    (torus,) = one_mesh(triangles).parts
    return Model([replace(torus, material=_BOTH_SIDES)], pose, np.radians(80), near=0.005, far=5.0)


def textures(count, side=256):
    """A wall of cubes, each with a material and a smooth picture of its own."""
    random, across = np.random.default_rng(3), int(np.ceil(count**0.5))
    uv, ramp = np.tile(np.float32([(0, 0), (1, 0), (1, 1), (0, 1)]), (6, 1)), np.arange(side) / side
    parts = []
    for number in range(count):
        waves = np.sin(2 * np.pi * (random.integers(1, 4, (2, 1, 3)) * ramp[:, None] + random.random(3)))
        image = (64 + 63 * waves).astype(np.uint8)
        material = Material(textures={"base_color": image[0][:, None] + image[1]})
        pose = np.eye(4)
        pose[:2, 3] = 1.2 * (np.array(divmod(number, across)) - (across - 1) / 2)
        parts.append(replace(cube(), uv=uv, material=material, poses=pose[None]))
    return _facing(parts, 1.5 * across)


def overdraw(sheets):
    """Sheets that each fill the picture, in one mesh and in no order."""
    square = np.array([(-9, -9, 0), (9, -9, 0), (9, 9, 0), (-9, 9, 0)])
    depths = np.random.default_rng(4).permutation(sheets) / sheets
    vertices = (square - depths[:, None, None] * (0, 0, 1)).reshape(-1, 3)
    faces = (4 * np.arange(sheets)[:, None, None] + [(0, 1, 2), (0, 2, 3)]).reshape(-1, 3)
    return _facing([_part(vertices, faces, vertices * (0.1, 0.1, 0) + (0, 0, 1))], 3.0)


def _side_of_box(cubes):
    return (40 * cubes) ** (1 / 3)


def _circle(count):
    angle = 2 * np.pi * np.arange(count) / count
    return np.column_stack([np.cos(angle), np.sin(angle), np.zeros(count)])


def _part(vertices, faces, normals):
    return Part(np.float32(vertices), np.int32(faces), np.float32(unit(normals)))


def _orbiting(parts, radius, closeness=1.0):
    """`orbited` for parts about the origin, whose radius is known: finding it would merge them all."""
    distance = radius / np.sin(YFOV / 2) / closeness
    return Model(parts, orbit(np.zeros(3), distance), YFOV, (distance - radius) / 2, 2 * (distance + radius))


def _facing(parts, distance):
    """The camera sways about the Z axis."""

    def pose(frame):
        angle = frame * GOLDEN_ANGLE
        return look_at(distance * unit(np.array([0.3 * np.cos(angle), 0.3 * np.sin(angle), 1])), np.zeros(3))

    return Model(parts, pose, YFOV, distance / 4, 3 * distance)
