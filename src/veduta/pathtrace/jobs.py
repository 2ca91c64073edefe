"""From a scene and a camera to the `Job` that workers read."""

import hashlib
import math

import numpy as np

from veduta.pathtrace.paths import BOUNCES, GROUND, LAYERS, MISSED, Job, View
from veduta.scene import Camera, Scene
from veduta.shading.lights import Lighting
from veduta.spatial.sight import lens_of
from veduta.transport.lights import lights_of
from veduta.transport.marks import all_parts, with_marks
from veduta.transport.setting import set_up

# In radii of the scene: rays that start further away are brought up to here.
_FAR_AWAY = 16
_FAR_OVER_GROUND = 1024  # so that they do not pass over long shadows


def job_for(
    scene: Scene,
    camera: Camera,
    lighting: Lighting,
    workers: int,
    *,
    bounces: int | None,
    seed: int,
    aperture: float,
    focus: float,
    ground: float | None,
    wants_guides: bool,
) -> Job:
    """`ground` is a height along the scene's up, or None."""
    snapshot = scene.snapshot()
    scenery, marks_radius = with_marks(snapshot, camera)
    eye, pose = np.asarray(scenery.eye), camera.pose[:3].copy()
    pose[:, 3] -= eye
    radius = max(math.hypot(*np.abs(scene.bounds - eye).max(axis=0)), marks_radius)
    view = View(
        lens=lens_of(camera),
        pose=pose.tolist(),
        width=camera.size[0],
        aperture=aperture,
        focus=focus,
        has_radial_depth=camera.has_radial_depth,
        reach=(_FAR_AWAY if ground is None else _FAR_OVER_GROUND) * radius or math.inf,
    )
    job = Job(
        setting=set_up(scenery, lights_of(all_parts(snapshot), lighting), workers),
        view=view,
        seed=int.from_bytes(hashlib.blake2s(b"%x" % seed, digest_size=4).digest(), signed=True),
        bounces=BOUNCES if bounces is None else min(bounces, BOUNCES),
        layers=LAYERS if wants_guides else 1 + (MISSED if ground is None else GROUND),
    )
    if ground is not None:
        from veduta.pathtrace.ground import ground_stage

        job.ground = ground_stage(scene.up, ground - float(eye @ np.array(scene.up)), snapshot, job.setting)
    return job
