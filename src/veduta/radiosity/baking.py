"""The steps of a bake, in order."""

from veduta.radiosity.assembling import baked_scene
from veduta.radiosity.benches import bakery_for
from veduta.radiosity.faces import faces_of
from veduta.radiosity.illumination import Effort, Survey
from veduta.radiosity.patches import Patches
from veduta.radiosity.refining import refine
from veduta.radiosity.stand_ins import matt_stand_in
from veduta.scene import Camera, Scene
from veduta.transport.lights import lights_of
from veduta.transport.lights.choosing import choose_traced_lighting

# A dense scene gets a patch for each this many triangles at least: that adds little to what it costs anyway.
_DENSE = 10


def bake(scene: Scene, lighting: str, camera: Camera, effort: Effort) -> Scene:
    if not scene.snapshot().surfaces.layout.meshes:
        return scene.copy()
    faces = faces_of(scene.snapshot(), matt_stand_in)
    lights, exposure = choose_traced_lighting(scene, faces.snapshot, lighting, camera.pose)
    patches = Patches(faces)
    effort = effort._replace(patches=max(effort.patches, patches.table.shown_count // _DENSE))
    bakery = bakery_for(patches, lights_of(faces.scenery, lights))
    refine(patches, bakery, lights, effort)
    survey = Survey(patches, bakery, effort)
    return baked_scene(scene, patches, survey.sharp_light() + survey.solve().gathered, exposure)
