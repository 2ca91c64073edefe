"""Work for other processes, which must be able to import it."""

import itertools
import os
from pathlib import Path

import numpy as np

import veduta as vd
from shapes import CAMERA_A, CUBE, draw, quad
from traced import GREY, floor, stage, trace

CALIBRATED = vd.Camera.from_opencv(
    [[100, 0, 20], [0, 80, 30], [0, 0, 1]], [(0, 0, -1), (0, 1, 0), (1, 0, 0)], (0.1, -0.2, 3), (64, 48)
)
SPOKES = [direction for direction in itertools.product((-1, 0, 1), repeat=3) if any(direction)]


def rectangle_and_cube():
    return stage(quad([(1, 0.1875, -0.27), (1, 0.4125, -0.27), (1, 0.4125, 0.11), (1, 0.1875, 0.11)])), stage(
        CUBE
    )


def picture_and_rays(scenes):
    frame, hits = draw(scenes[0], CALIBRATED), vd.raycast_all(scenes[1], (0, 0, 0), SPOKES)
    stack = vd.render(scenes[1], vd.orbit_cameras(scenes[1], 20, (16, 16)))
    return [each.tobytes() for each in (frame.color, frame.depth, hits.distance, hits.face_id, stack.color)]


def lit_square(threads, seed):
    vd.set_threads(threads)
    scene = stage((floor(0, 0.5), GREY), (floor(1, 0.5), vd.Material.emitter()))
    camera = CAMERA_A.with_pose(vd.look_at((0, 0.5, 0), (0, 0, 0), (0, 0, -1)))
    return trace(scene, camera, 16, seed=seed).radiance.tobytes()


def fresh_picture(number):
    mesh = vd.Mesh(CUBE.vertices * (1 + number % 3), CUBE.faces)
    return np.count_nonzero(vd.render(mesh, size=(256, 256), outputs=("color", "normal", "depth")).depth)


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
