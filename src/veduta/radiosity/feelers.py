"""`Feelers`: rays that find where a patch is too large to notice what happens on it.

A box, its shadow or a spot of light can lie wholly between the samples of a wide floor. So rays leave from
the small things themselves, and the patches that they meet are split until they are of a like size.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.transforms import unit_vectors
from veduta.radiosity.benches import Bakery, run_waves, wave_of
from veduta.radiosity.patches import Patches, face_normal_of, nearest_corner, patch_of
from veduta.scene import DirectionalLight, SpotLight
from veduta.shading.lights import Lighting
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Floats,
    Int32,
    Mask,
    Single,
    Task,
    Vec2,
    dot,
    kernel,
    load,
    load_vec3,
    store,
    where,
)
from veduta.transport.spots import ROUNDING
from veduta.transport.streams import NO_PART, ROOM, find_hits, push

_FROM_SURFACES, _FROM_A_SPOT = 8192, 16
_LIKE_SIZE = 2  # times that of the patch that a ray leaves
_BOUNCE_SPREAD, _SHADOW_SPREAD = 0.5, 0.02


class Feelers(NamedTuple):
    """Each allows the patch that it meets a size of width + spread × distance."""

    origins: NDArray[np.float64]  # (N, 3) in the scenery's space
    directions: NDArray[np.float64]
    widths: NDArray[np.float64]
    spreads: NDArray[np.float64]

    def excess(self, patches: Patches, bakery: Bakery) -> NDArray[np.float64]:
        """(P,) how many times too large each patch is, or 0 if it is not."""
        count, excess = len(self.widths), np.zeros(len(patches))
        origins, directions = (
            np.pad(each, ((0, -count % WIDTH), (0, 0)), mode="edge").T.astype(np.float32).ravel()
            for each in (self.origins, self.directions)
        )
        met, distances = np.empty(len(origins) // 3, np.int32), np.empty(len(origins) // 3, np.float32)
        run_waves(_feel, len(met), bakery, origins, directions, met, distances)
        hits = np.flatnonzero((met[:count] >= 0) & (distances[:count] > 0))
        ratios = patches.sizes()[met[hits]] / (self.widths[hits] + self.spreads[hits] * distances[hits])
        np.maximum.at(excess, met[hits], ratios * (ratios > 1))
        return excess


def feelers_for(patches: Patches, lighting: Lighting, seed: int) -> Feelers | None:
    """From surfaces, at random and along their shadows, and from spot lights. None if nothing has area."""
    rng, sizes = np.random.default_rng(seed), patches.sizes() * patches.is_shown[patches["side"]]
    if not sizes.any():
        return None
    # Neither the many faces of a dense mesh nor the area of a wide floor may take all the rays.
    _, octave, peers = np.unique(np.frexp(sizes)[1], return_inverse=True, return_counts=True)
    chances = (sizes > 0) / peers[octave]
    chosen = rng.choice(len(sizes), _FROM_SURFACES, p=chances / chances.sum())
    side, corners = patches["side"][chosen], patches["points"][patches["point"][chosen]]
    normals = patches.face_normals[side >> 1] * (1 - 2 * (side & 1))[:, None]
    margins = 8 * ROUNDING * np.abs(patches.faces.corners[side >> 1]).max(axis=(1, 2))
    origins = np.einsum("ni,nij->nj", rng.dirichlet((1, 1, 1), len(side)), corners)
    origins += normals * margins[:, None]
    directions = normals + 0.99 * unit_vectors(rng.normal(size=normals.shape))
    spreads = np.full(len(side), _BOUNCE_SPREAD)

    eye, beams = np.asarray(patches.faces.scenery.eye), []
    for i, (light, matrix) in enumerate(lighting.sources):
        position = matrix[:3] @ (*getattr(light, "position", (0, 0, 0)), 1) - eye
        axis = unit_vectors(matrix[:3, :3] @ getattr(light, "direction", (0, 0, -1)))
        own = slice(i, len(side) // 2, len(lighting.sources))
        directions[own] = axis if isinstance(light, DirectionalLight) else origins[own] - position
        spreads[own] = _SHADOW_SPREAD
        if isinstance(light, SpotLight):
            ones, angle = np.ones(_FROM_A_SPOT), light.outer_angle
            cone = axis + np.sin(angle) * 0.9 * unit_vectors(rng.normal(size=(_FROM_A_SPOT, 3)))
            beams.append((position * ones[:, None], cone, 0 * ones, angle / 2 * ones))
    from_surfaces = origins, directions, _LIKE_SIZE * sizes[chosen], spreads
    origins, directions, widths, spreads = map(np.concatenate, zip(from_surfaces, *beams, strict=True))
    directions[~directions.any(axis=1)] = 0, 0, 1
    return Feelers(origins, unit_vectors(directions).astype(np.float64), widths, spreads)


@kernel
def _feel(
    task: Task,
    bakery: Bakery,
    origins: Array[Single],
    directions: Array[Single],
    met: Array[Int32],
    distances: Array[Single],
) -> None:
    bench, table, (first, end) = bakery.benches[task.worker], bakery.table, wave_of(task, len(met))
    stream = bench.stream
    stream.count = 0
    for i in range(first, end, WIDTH):
        origin, direction = load_vec3(origins, i, len(met)), load_vec3(directions, i, len(met))
        push(stream, origin, direction, Floats(INFINITY), Mask(-1))
    find_hits(bench.shop.tracer, bakery.setting.scenery, stream, stream.count)
    for i in range(0, end - first, WIDTH):
        is_hit = load(stream.parts, i) != NO_PART
        face = where(is_hit, load(stream.faces, i), 0)
        weights = where(is_hit, Vec2(load(stream.weights, i), load(stream.weights, ROOM + i)), 0.0)
        slant = dot(face_normal_of(table, face), load_vec3(stream.directions, i, ROOM))
        corner = nearest_corner(table, 2 * face + where(slant > 0, 1, 0), weights)
        store(met, first + i, where(is_hit, patch_of(corner), -1))
        store(distances, first + i, load(stream.distances, i))
