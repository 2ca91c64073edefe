"""Choosing, making and keeping the shadows of one view."""

import math

import numpy as np

from veduta.render.settings import Raster
from veduta.render.shadows.casters import casters_of, is_cut_out, is_solid
from veduta.render.shadows.lamps import Lamps, lamps_of
from veduta.render.shadows.maps import map_tests
from veduta.render.shadows.occlusion import occlusion_stage
from veduta.render.shadows.probes import NEEDS, cast_shadow, pack_shadow
from veduta.render.shadows.rays import ray_test
from veduta.render.shadows.volumes import MOST_TRIANGLES, volume_test
from veduta.scene import Camera
from veduta.scene.framing import world_bounds
from veduta.scene.packing import pack_instances
from veduta.scene.snapshot import Snapshot
from veduta.shading.lights import Lighting
from veduta.shading.surface import Surroundings
from veduta.simd import Stage

#: The texels of all the maps of a view, and how many full maps' worth one light may have.
MOST_TEXELS, MAPS_FOR_A_LIGHT = 1 << 25, 4
# Of the diagonal of the casters' bounds.
_OCCLUSION_REACH = 0.25


def map_side(size: tuple[int, int]) -> int:
    """The longer side of a map, for a picture of that size."""
    mean = math.isqrt(size[0] * size[1])
    return min(max(2 * mean, 1024), max(mean, 2048), 4096)


def find_surroundings(scene: Snapshot, lighting: Lighting, camera: Camera, method: Raster) -> Surroundings:
    """The stages that give a view its shadows and occlusion."""
    surroundings = Surroundings()
    if method.shadows and not lighting.is_studio:
        stages = _shadows(scene, lighting, camera, method.shadows)
        if any(stage.entry for stage in stages):
            surroundings.update(needs=NEEDS, shadows=stages)
    if method.occlusion and lighting.has_ambient:
        solids = casters_of(scene).snapshot.subset(is_solid)
        if solids.layout.meshes:
            reach = _OCCLUSION_REACH * _diagonal(solids) if method.occlusion is True else method.occlusion
            surroundings.update(needs=NEEDS, occlusion=occlusion_stage(solids, min(reach, _diagonal(scene))))
    return surroundings


def _shadows(scene: Snapshot, lighting: Lighting, camera: Camera, kind: str) -> list[Stage]:
    """A stage for each light. Maps are kept until the next view, which may need the same."""
    count = sum(light.shadows for light, _ in lighting.sources)
    if not count:
        return []
    casters, side = casters_of(scene), map_side(camera.size)
    texels = min(MAPS_FOR_A_LIGHT * side * side, MOST_TEXELS // count)
    entered = casters.entered(camera)
    keys = [(light, matrix.tobytes(), side, texels, entered) for light, matrix in lighting.sources]
    # Those that are no longer needed go first, so that their memory serves the new ones.
    found: dict[object, Stage] = {}
    if kind == "map":
        found = casters.shadows = {key: stage for key in keys if (stage := casters.shadows.get(key))}
    elif kind == "volume":
        _check_room_for_volumes(casters.snapshot.subset(is_solid), lighting)

    for key, (light, matrix) in zip(keys, lighting.sources, strict=True):
        if key not in found:
            stage, lamps = Stage(), lamps_of(light, matrix)
            if light.shadows and (hiding := casters.hiding(lamps, entered)).layout.meshes:
                # Rays and volumes know nothing of textures, so cut-outs always go through maps.
                mapped = hiding if kind == "map" else hiding.subset(is_cut_out)
                tests = [map_tests(mapped, lamps, side, texels)] if mapped.layout.meshes else []
                if mapped is not hiding:
                    tests.append(_exact_tests(scene, hiding.subset(is_solid), lamps, camera, kind))
                stage = Stage(cast_shadow, pack_shadow(lamps, [[*own] for own in zip(*tests, strict=True)]))
            found[key] = stage
    return [found[key] for key in keys]


def _check_room_for_volumes(solids: Snapshot, lighting: Lighting) -> None:
    lamps = sum(len(lamps_of(light, matrix).points) for light, matrix in lighting.sources if light.shadows)
    if (
        solids.layout.meshes
        and (count := solids.layout.derived(pack_instances).triangles) * lamps > MOST_TRIANGLES
    ):
        raise ValueError(
            f"shadows='volume' takes at most {MOST_TRIANGLES // lamps:,} casting triangles for these lights, "
            f"and the scene has {count:,}; use 'map' or 'ray'"
        )


def _exact_tests(scene: Snapshot, solids: Snapshot, lamps: Lamps, camera: Camera, kind: str) -> list[Stage]:
    """A test for each lamp, by rays or by volumes."""
    if kind == "ray":
        rays = math.prod(camera.size) * len(lamps.points) // 2  # many pixels are empty, or face away
        return [ray_test(solids, rays)] * len(lamps.points)
    return [volume_test(solids, point, 2 * _diagonal(scene), camera) for point in lamps.points]


def _diagonal(snapshot: Snapshot) -> float:
    return math.hypot(*np.ptp(snapshot.derived(world_bounds), axis=0))
