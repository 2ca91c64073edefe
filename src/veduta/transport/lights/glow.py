"""Glowing parts as one source: a triangle is drawn by its power, and a point on it by area."""

import weakref
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.images import Image
from veduta.images.resampling import linear_pixels
from veduta.scene import Material, Texture
from veduta.scene.clusters import pack_mesh
from veduta.scene.materials import BaseMaterial
from veduta.shading.surface import BATCH_SIZE, CHANNEL, Batch
from veduta.shading.warps import in_triangle
from veduta.simd import (
    WIDTH,
    Array,
    Int32,
    Ints,
    Reference,
    Single,
    Stage,
    Struct,
    Uniform3,
    Vec2,
    Vec3,
    bits,
    compress,
    count_bits,
    gather_coherent_rows,
    inlined,
    kernel,
    lane_index,
    load,
    load_vec3,
    local,
    minimum,
    padded,
    splat,
    store,
    store_vec3,
)
from veduta.transport.lights.flats import offer_point
from veduta.transport.lights.stages import Offer, Source
from veduta.transport.lights.tables import Table, draw, table_of
from veduta.transport.parts import Scenery
from veduta.transport.spots import ROUNDING, Desk, Examiner, alpha_of, examine, examiner

_PLAIN = -1  # in place of the number of a part whose emission is the same everywhere
ROWS = 6  # of vectors, for each triangle


class _Triangles(Struct):
    table: Table
    # For each: corner a, edges ab and ac, the normal, the emission (1 unless the part is plain),
    # and (density for each unit of area, margin, whether it is double-sided).
    rows: Array[Uniform3]
    parts: Array[Int32]  # or _PLAIN
    faces: Array[Int32]  # as in `Spot`


class _Varied(Struct):
    """Triangles of which some must be examined."""

    triangles: Reference[_Triangles]
    scenery: Reference[Scenery]
    examiner: Examiner


class _Drawn(Struct):
    """The points that were drawn for a batch."""

    parts: Annotated[Array[Int32], BATCH_SIZE]
    faces: Annotated[Array[Int32], BATCH_SIZE]
    weights: Annotated[Array[Single], 2 * CHANNEL]
    directions: Annotated[Array[Single], 3 * CHANNEL]
    emissions: Annotated[Array[Single], 3 * CHANNEL]
    on_desk: Annotated[Array[Int32], CHANNEL]  # which of them are being examined


class Glow(NamedTuple):
    triangles: _Triangles | None  # none if nothing glows
    is_plain: bool
    peak: float  # no channel of any part's radiance exceeds it
    densities: NDArray[np.float32]  # see `Lights.glow_densities`


class _Texels(NamedTuple):
    mean: NDArray[np.float64]
    peak: float


_glows: weakref.WeakKeyDictionary[Scenery, Glow] = weakref.WeakKeyDictionary()
_summaries: weakref.WeakKeyDictionary[Image, _Texels] = weakref.WeakKeyDictionary()


def glow_of(scenery: Scenery) -> Glow:
    """Made on first use, and kept as long as the scenery lives."""
    return _glows.get(scenery) or _glows.setdefault(scenery, _tabulate(scenery))


def glow_sources(scenery: Scenery, is_studio: bool) -> tuple[NDArray[np.float32], list[Source]]:
    """`Lights.glow_densities`, and the source that goes with them."""
    triangles, is_plain, peak, densities = glow_of(scenery)
    # Beside the studio, what is no brighter than white adds too little noise to be worth a shadow ray.
    if triangles is None or (is_studio and peak <= 1):
        return np.zeros_like(densities), []
    if is_plain:
        return densities, [Source(stage=Stage(_offer_plain, triangles))]
    varied = _Varied(triangles=triangles, scenery=scenery, examiner=examiner())
    return densities, [Source(stage=Stage(_offer_varied, varied))]


def mean_glow(material: BaseMaterial) -> float:
    """Roughly the radiance that a material gives off, over all its channels and texels."""
    if not isinstance(material, Material) or material.unlit or not any(material.emissive):
        return 0.0
    alpha = material.base_color[3] if material.alpha_mode == "blend" else 1.0
    return float(np.mean(material.emissive * _texels(material.emissive_texture).mean)) * alpha


def _texels(texture: Texture | None) -> _Texels:
    if texture is None:
        return _Texels(np.ones(3), 1.0)
    if texture.image not in _summaries:
        pixels = linear_pixels(texture.image)
        mean = pixels.mean(axis=0).mean(axis=0, dtype=np.float64)[:3]
        _summaries[texture.image] = _Texels(mean, float(pixels.max()))
    return _summaries[texture.image]


def _tabulate(scenery: Scenery) -> Glow:
    rows, powers, owners, faces, peak = [], [], [], [], 0.0
    strengths, is_plain = np.zeros(len(scenery.parts)), np.zeros(len(scenery.parts), bool)
    for number, (mesh, material, _) in enumerate(scenery.contents[: scenery.merged_parts]):
        if not isinstance(material, Material) or not (glow := mean_glow(material)):
            continue
        order = np.asarray(mesh.derived(pack_mesh).face)[: len(mesh.faces)]
        is_plain[number] = _is_plain(material)
        emission = material.emissive if is_plain[number] else (1, 1, 1)
        own, areas = _rows_of(mesh.vertices.reshape(-1, 3, 3)[order], emission, material.double_sided)
        kept = np.flatnonzero(areas)
        strengths[number] = glow if len(kept) else 0
        peak = max(peak, max(material.emissive) * _texels(material.emissive_texture).peak)
        rows.append(own[kept])
        powers.append(areas[kept] * glow)
        owners.append(np.full(len(kept), number))
        faces.append(scenery.parts[number].first_face + kept)
    if not strengths.any():
        return Glow(None, True, 0, strengths.astype(np.float32))
    all_rows, power, owner = np.concatenate(rows), np.concatenate(powers), np.concatenate(owners)
    densities = np.minimum(strengths / power.sum(), 1e36).astype(np.float32)
    all_rows[:, 5, 0] = densities[owner]
    triangles = _Triangles(
        table=table_of(power[None], 4096),
        rows=padded(all_rows),
        parts=np.where(is_plain[owner], _PLAIN, owner).astype(np.int32),
        faces=np.concatenate(faces).astype(np.int32),
    )
    return Glow(triangles, bool(is_plain[owner].all()), peak, densities)


def _is_plain(material: Material) -> bool:
    return material.emissive_texture is None and material.alpha_mode == "opaque" and not material.clearcoat


def _rows_of(
    corners: NDArray[np.floating], emission: tuple[float, ...], is_double_sided: bool
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """`_Triangles.rows` without the densities, and the areas."""
    rows, edges = (
        np.zeros((len(corners), ROWS, 3), np.float32),
        corners[:, 1:] - corners[:, :1].astype(float),
    )
    normals = np.cross(edges[:, 0], edges[:, 1])
    lengths = np.linalg.norm(normals, axis=1)
    rows[:, 0], rows[:, 1:3], rows[:, 4] = corners[:, 0], edges, emission
    rows[:, 3] = normals / np.where(lengths > 0, lengths, 1)[:, None]
    rows[:, 5, 1], rows[:, 5, 2] = np.abs(rows[:, :3]).sum(axis=1).max(axis=1) * 2 * ROUNDING, is_double_sided
    return rows, lengths / 2


@inlined
def _offer(triangles: _Triangles, position: Vec3, offer: Offer) -> tuple[Ints, Vec2]:
    triangle, rest = draw(triangles.table, offer.random.x)
    weights = in_triangle(Vec2(rest, offer.random.y))
    a, ab, ac, normal, emission, more = gather_coherent_rows(triangles.rows, triangle * ROWS, ROWS)
    offset = (a - position) + ab * weights.x + ac * weights.y
    offer_point(offer, offset, normal, more.z > 0, more.y, more.x, emission)
    return triangle, weights


@kernel
def _offer_plain(batch: Batch, offers: Array[Offer], triangles: _Triangles) -> None:
    for group in range(batch.groups):
        _offer(triangles, batch.surfaces[group].position, offers[group])


@kernel
def _offer_varied(batch: Batch, offers: Array[Offer], varied: _Varied) -> None:
    triangles, drawn, desk = varied.triangles, local(_Drawn), local(Desk)
    for group in range(batch.groups):
        first = group * WIDTH
        triangle, weights = _offer(triangles, batch.surfaces[group].position, offers[group])
        store(drawn.parts, first, triangles.parts[triangle])
        store(drawn.faces, first, triangles.faces[triangle])
        store(drawn.weights, first, weights.x)
        store(drawn.weights, first + CHANNEL, weights.y)
        store_vec3(drawn.directions, first, CHANNEL, offers[group].direction)
        store_vec3(drawn.emissions, first, CHANNEL, splat(Vec3(1, 1, 1)))
    for i in range(batch.groups * WIDTH):
        if drawn.parts[i] != _PLAIN:
            _find_emissions(varied, drawn, desk, drawn.parts[i], batch.groups)
    for group in range(batch.groups):
        offers[group].light *= load_vec3(drawn.emissions, group * WIDTH, CHANNEL)


@inlined
def _find_emissions(varied: _Varied, drawn: _Drawn, desk: Desk, number: int, groups: int) -> None:
    """Examine all the points on one part together, and strike them off."""
    part, count = varied.scenery.parts[number], 0
    for first in range(0, groups * WIDTH, WIDTH):
        is_its = load(drawn.parts, first) == number
        store(drawn.on_desk, count, compress(first + lane_index(), is_its))
        store(drawn.parts, first, Ints(_PLAIN), is_its)
        count += count_bits(bits(is_its))
    desk.count = count
    for first in range(0, count, WIDTH):
        spot, at = desk.spots[first // WIDTH], drawn.on_desk[minimum(first + lane_index(), count - 1)]
        spot.face, spot.weights = drawn.faces[at], Vec2(drawn.weights[at], drawn.weights[at + CHANNEL])
        directions = drawn.directions
        spot.direction = Vec3(directions[at], directions[at + CHANNEL], directions[at + 2 * CHANNEL])
    examine(varied.examiner, desk, varied.scenery, part)
    for first in range(0, count, WIDTH):
        at = drawn.on_desk[minimum(first + lane_index(), count - 1)]
        emission = desk.matter[first // WIDTH].emission * alpha_of(desk, part, first // WIDTH)
        drawn.emissions[at], drawn.emissions[at + CHANNEL] = emission.x, emission.y
        drawn.emissions[at + 2 * CHANNEL] = emission.z
