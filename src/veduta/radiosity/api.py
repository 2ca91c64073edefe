"""`bake_radiosity` and `form_factors`: they check their arguments, and load the solver on first use."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.base import Geometry
from veduta.radiosity.factors import FormFactors
from veduta.radiosity.limits import MAX_FACES, check_size, face_counts
from veduta.scene import Camera, Node, Scene
from veduta.scene.scene import as_scene, own_node

MAX_PATCHES = 1_000_000
_SEEDS = 2**31
_MOST_RAYS = 2**30  # of a bake: each may take an entry of the matrix

Groups = str | Sequence[Node | Sequence[Node]] | ArrayLike


def bake_radiosity(
    scene: Scene | Geometry,
    patches: int = 20_000,
    *,
    lighting: str = "auto",
    camera: Camera | None = None,
    rays: int = 1024,
    bounces: int | None = None,
    seed: int = 0,
) -> Scene:
    """A copy of the scene whose surfaces give off the light that they would reflect if they were matt.

    It needs no lights, and `render` draws it from any viewpoint at the rasterizer's speed.

    Args:
        patches: about how many triangles the result has. They are finer where the light changes fast.
            A scene that has more already keeps them all, and gains some.
        lighting: "scene" for its own lights and emitters, "studio", or "auto" for the studio if it has none.
        camera: where the studio is set up from. None is the view that `render` would choose.
        rays: how many find the form factors of each vertex, rounded up to a power of two.
        bounces: 1 is direct light alone. None is no limit.
        seed: picks the random numbers.
    """
    scene = as_scene(scene)
    check_size(scene.snapshot().surfaces.layout)
    patches = checks.integer("patches", patches, 1, MAX_PATCHES)
    checks.choice("lighting", lighting, ("auto", "scene", "studio"))
    view = Camera.fit(scene, (4, 3)) if camera is None else checks.instance("camera", camera, Camera)
    rays = _power_of_two(checks.integer("rays", rays, 1, 2**16), 128)
    if patches * rays > _MOST_RAYS:
        raise ValueError(f"patches × rays must be at most {_MOST_RAYS:,}, got {patches:,} × {rays:,}")
    bounces = None if bounces is None else checks.integer("bounces", bounces, 1, 1024)
    seed = checks.integer("seed", seed) % _SEEDS
    from veduta.radiosity.baking import bake
    from veduta.radiosity.illumination import Effort

    return bake(scene, lighting, view, Effort(patches, patches, rays, bounces, seed))


def form_factors(
    scene: Scene | Geometry, between: Groups | None = None, *, rays: int | None = None, seed: int = 0
) -> FormFactors:
    """Form factors, or view factors, between the fronts of faces. Every visible face blocks the view.

    Args:
        between: the groups of faces. "nodes" is each visible node that has a mesh, depth first. "faces" is
            each triangle, in the order of `scene.to_mesh()`. A list has a node, or a list of nodes, for each
            group, with all below them. An array has each triangle's group, or -1 for none.
            None is "nodes" for a scene, and "faces" for bare geometry.
        rays: from each group, rounded up to a power of two. None shares out about 16 million, but gives
            each group from 256 to a million.
        seed: picks the random numbers.
    """
    if between is None:
        between = "faces" if isinstance(scene, Geometry) else "nodes"
    scene = as_scene(scene)
    labels, groups = _labels(scene, between)
    if rays is None:
        rays = min(max(2**24 >> max(groups - 1, 0).bit_length(), 256), 2**20)
    rays = _power_of_two(checks.integer("rays", rays, 1, _MOST_RAYS), 16)
    seed = checks.integer("seed", seed) % _SEEDS
    from veduta.radiosity.viewing import factors_between

    return factors_between(scene.snapshot().surfaces, labels, groups, rays, seed)


def _power_of_two(count: int, least: int) -> int:
    return max(1 << (count - 1).bit_length(), least)


def _labels(scene: Scene, between: Groups) -> tuple[NDArray[np.int32], int]:
    """Each face's group or -1, and the number of groups."""
    layout = scene.snapshot().surfaces.layout
    check_size(layout)
    sizes = face_counts(layout)
    total = int(sizes.sum())
    if isinstance(between, str):
        if checks.choice("between", between, ("nodes", "faces")) == "faces":
            return np.arange(total, dtype=np.int32), total
        return np.arange(len(sizes), dtype=np.int32).repeat(sizes), len(sizes)
    if isinstance(between, list | tuple) and all(isinstance(each, Node | list | tuple) for each in between):
        group_of: dict[int, int] = {}
        for number, group in enumerate(between):
            for node in [group] if isinstance(group, Node) else group:
                for id in own_node("each node of between", node, scene).subtree_ids:
                    if group_of.setdefault(id, number) != number:
                        raise ValueError(f"{scene.node(id)!r} is in two groups: {group_of[id]} and {number}")
        of_rows = np.array([group_of.get(id, -1) for id in layout.node_id.tolist()], np.int32)
        return of_rows.repeat(sizes), len(between)
    given = checks.array("between", between, (total,))
    if given.dtype.kind not in "iu" or given.min(initial=0) < -1 or given.max(initial=0) >= MAX_FACES:
        raise ValueError(f"between must hold whole numbers from -1 to {MAX_FACES - 1:,}")
    labels = given.astype(np.int32)
    return labels, int(labels.max(initial=-1)) + 1
