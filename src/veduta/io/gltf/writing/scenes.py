"""A whole `Scene`, as a GLB file."""

from veduta.io.gltf.vocabulary import EXTRAS_VERSION
from veduta.io.gltf.writing.animations import write_clips
from veduta.io.gltf.writing.builder import Builder, Json, extras, present
from veduta.io.gltf.writing.nodes import Hierarchy
from veduta.io.target import Target
from veduta.scene import Scene


def write(scene: Scene, target: Target) -> None:
    """One self-contained file, which requires no extension of those who read it."""
    builder = Builder(target)
    hierarchy = Hierarchy(builder, scene)
    write_clips(builder, scene, hierarchy.index_of, hierarchy.morphed, hierarchy.moved)
    builder.root["scene"] = builder.add("scenes", present(nodes=hierarchy.tops))
    builder.root |= extras(
        version=EXTRAS_VERSION,
        up=scene.up,
        units=scene.units,
        exposure=scene.exposure,
        fill_light=scene.fill_light,
        environment=_environment(scene, target),
    )
    builder.finish()


def _environment(scene: Scene, target: Target) -> Json | None:
    if (environment := scene.environment) is None:
        return None
    if environment.image:
        target.leave_out("environment panoramas")
        return None
    return {"color": environment.color, "intensity": environment.intensity}
