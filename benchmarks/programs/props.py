"""Models and poses for the programs."""

import numpy as np
import trimesh
from trimesh.transformations import rotation_matrix, translation_matrix

from benchmarks.model import GOLDEN_ANGLE, look_at

POSES = 16  # of the walking figure

# Each limb's joint, direction and swing; then the length and radius of each of its ellipsoids.
_LIMBS = [
    ((0, -0.2, 0), (0, 1, 0), 0.05, [(0.3, 0.18), (0.45, 0.21), (0.24, 0.1)]),
    ((0.14, 0.45, 0), (0.6, -1, 0), 0.7, [(0.35, 0.06), (0.35, 0.05)]),
    ((-0.14, 0.45, 0), (-0.6, -1, 0), -0.7, [(0.35, 0.06), (0.35, 0.05)]),
    ((0.09, -0.05, 0), (0.1, -1, 0), -0.5, [(0.42, 0.09), (0.4, 0.065)]),
    ((-0.09, -0.05, 0), (-0.1, -1, 0), 0.5, [(0.42, 0.09), (0.4, 0.065)]),
]


def walking_figure():
    """Return what a body model would: (POSES, V, 3) float32 vertices, and about as many faces as SMPL's."""
    ball, poses = trimesh.creation.icosphere(subdivisions=3), []
    for phase in np.linspace(0, 2 * np.pi, POSES, endpoint=False):
        limbs = []
        for joint, direction, swing, parts in _LIMBS:
            pose = translation_matrix(joint) @ rotation_matrix(swing * np.cos(phase), (1, 0, 0))
            pose = pose @ trimesh.geometry.align_vectors((0, 0, 1), direction)
            for length, radius in parts:
                shape = translation_matrix((0, 0, length / 2)) @ np.diag([radius, radius, 0.62 * length, 1])
                limbs.append(ball.copy().apply_transform(pose @ shape))
                pose = pose @ translation_matrix((0, 0, length))
        figure = trimesh.util.concatenate(limbs)
        poses.append(trimesh.transform_points(figure.vertices, rotation_matrix(phase, (0, 1, 0))))
    return np.float32(poses), np.array(figure.faces)


def model(path):
    """Return a file's mesh, centred, and scaled to fit a sphere of radius 1."""
    mesh = trimesh.load_mesh(path)
    mesh.apply_translation(-mesh.bounds.mean(axis=0))
    mesh.apply_scale(1 / np.linalg.norm(mesh.vertices, axis=1).max())
    return mesh


def floor(side, height):
    return trimesh.creation.box((side, 0.1, side), translation_matrix((0, height - 0.05, 0)))


def aimed(*eye):
    """Return the pose of a camera or a light at `eye` that faces the origin."""
    return look_at(np.array(eye, float), np.zeros(3))


def orbit(frame, distance, rise=0.4):
    azimuth = 0.5 + frame * GOLDEN_ANGLE
    direction = np.array([np.sin(azimuth), rise, np.cos(azimuth)])
    return aimed(*distance * direction / np.linalg.norm(direction))


def orbiting(pyrender, scene, camera, size, distance, rise=0.4, point_size=1.0, **options):
    """Return a function that draws `scene` from a new side in each frame."""
    node = scene.add(camera)
    renderer = pyrender.OffscreenRenderer(*size, point_size=point_size)

    def draw(frame):
        scene.set_pose(node, orbit(frame, distance, rise))
        return renderer.render(scene, **options)

    return draw
