"""Glowing parts as one source: a side of a bunch is drawn, then a triangle by power and a point by area."""

import weakref
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.images import Image
from veduta.images.resampling import linear_pixels
from veduta.scene import Material, Texture
from veduta.scene.materials import BaseMaterial
from veduta.shading.surface import BATCH_SIZE, CHANNEL, Batch, Surface
from veduta.shading.warps import in_triangle, power_heuristic
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Floats,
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
    dot,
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
    sqrt,
    store,
    store_vec3,
    where,
)
from veduta.transport.lights.bunches import Bunches, bunched, choose_side, favour
from veduta.transport.lights.flats import DENSEST, offer_point, per_steradian
from veduta.transport.lights.stages import Lights, Offer, Source
from veduta.transport.lights.tables import Table, draw, table_of
from veduta.transport.parts import Scenery
from veduta.transport.soups import cluster_order
from veduta.transport.spots import ROUNDING, Desk, Examiner, alpha_of, examine, examiner

_PLAIN = -1  # in place of the number of a part whose emission is the same everywhere
ROWS = 6  # of vectors, for each triangle


class _Triangles(Struct):
    bunches: Reference[Bunches]
    sides: int
    table: Table  # in order of side, each of which has the same total
    # For each: corner a, edges ab and ac, the normal, the emission (1 unless the part is plain),
    # and (density for each unit of area in its side, margin, whether it is double-sided).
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
    powers: NDArray[np.float64]  # of the triangles


class _Texels(NamedTuple):
    mean: NDArray[np.float64]
    peak: float


_glows: weakref.WeakKeyDictionary[Scenery, Glow] = weakref.WeakKeyDictionary()
_summaries: weakref.WeakKeyDictionary[Image, _Texels] = weakref.WeakKeyDictionary()


def glow_of(scenery: Scenery) -> Glow:
    """Made on first use, and kept as long as the scenery lives."""
    return _glows.get(scenery) or _glows.setdefault(scenery, _tabulate(scenery))


def glow_sources(scenery: Scenery, is_studio: bool) -> tuple[NDArray[np.float32], Bunches, list[Source]]:
    """`Lights.glow_densities` and `Lights.bunches`, and the source that goes with them."""
    triangles, is_plain, peak, densities, _ = glow_of(scenery)
    # Beside the studio, what is no brighter than white adds too little noise to be worth a shadow ray.
    if triangles is None or (is_studio and peak <= 1):
        return np.zeros_like(densities), Bunches(), []
    if is_plain:
        return densities, triangles.bunches, [Source(stage=Stage(_offer_plain, triangles))]
    varied = _Varied(triangles=triangles, scenery=scenery, examiner=examiner())
    return densities, triangles.bunches, [Source(stage=Stage(_offer_varied, varied))]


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
    rows, sizes, owners, faces, peak = [], [], [], [], 0.0
    strengths, is_plain = np.zeros(len(scenery.parts)), np.zeros(len(scenery.parts), bool)
    for number, (mesh, material, _) in enumerate(scenery.contents[: scenery.merged_parts]):
        if not isinstance(material, Material) or not (glow := mean_glow(material)):
            continue
        is_plain[number] = _is_plain(material)
        emission = material.emissive if is_plain[number] else (1, 1, 1)
        corners = mesh.vertices.reshape(-1, 3, 3)[cluster_order(mesh)]
        own, areas = _rows_of(corners, emission, material.double_sided)
        kept = np.flatnonzero(areas)
        strengths[number] = glow if len(kept) else 0
        peak = max(peak, max(material.emissive) * _texels(material.emissive_texture).peak)
        rows.append(own[kept])
        sizes.append(areas[kept])
        owners.append(np.full(len(kept), number))
        faces.append(scenery.parts[number].first_face + kept)
    if not strengths.any():
        return Glow(None, True, 0, strengths.astype(np.float32), np.zeros(0))
    all_rows, areas, owner = np.concatenate(rows), np.concatenate(sizes), np.concatenate(owners)
    corners = all_rows[:, :1].astype(float) + all_rows[:, :3] * [[0], [1], [1]]
    normals, radiances = all_rows[:, 3] * (1 - all_rows[:, 5, 2:]), strengths[owner]
    bunches, sides = bunched(corners, normals, areas, radiances, scenery.has_transmission)
    per_area = radiances / np.bincount(sides, areas * radiances)[sides]
    all_rows[:, 5, 0], order = np.minimum(per_area, DENSEST), sides.argsort(kind="stable")
    triangles = _Triangles(
        bunches=bunches,
        sides=int(sides.max()) + 1,
        table=table_of((areas * per_area)[None, order], 4096),
        rows=padded(all_rows[order]),
        parts=np.where(is_plain[owner], _PLAIN, owner)[order].astype(np.int32),
        faces=np.concatenate(faces)[order].astype(np.int32),
    )
    densities = np.minimum(strengths / (areas @ radiances), DENSEST).astype(np.float32)
    return Glow(triangles, bool(is_plain[owner].all()), peak, densities, (areas * radiances)[order])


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
def found_share(
    lights: Lights, part: Ints, origin: Vec3, length: Floats, slant: Floats, density: Floats
) -> Floats:
    """The weight of a bounce from `origin`, drawn with `density`, that has found a glowing part."""
    if not bits(density < INFINITY):
        return Floats(1)
    per_area = lights.glow_densities[part]
    per_area *= favour(lights.bunches, origin, length, per_area)
    return power_heuristic(density, per_steradian(per_area, length, abs(slant)))


@inlined
def _offer(triangles: _Triangles, surface: Surface, offer: Offer) -> tuple[Ints, Vec2]:
    choice = choose_side(triangles.bunches, surface.position, surface.normal, offer.random.x)
    triangle, rest = draw(triangles.table, (choice.side + choice.rest) * (1 / triangles.sides))
    weights = in_triangle(Vec2(rest, offer.random.y))
    a, ab, ac, normal, emission, more = gather_coherent_rows(triangles.rows, triangle * ROWS, ROWS)
    offset = (a - surface.position) + ab * weights.x + ac * weights.y
    # The offer states the density that `found_share` will work out, and its light makes up the difference.
    distance = sqrt(dot(offset, offset))
    stated = choice.share * favour(triangles.bunches, surface.position, distance, more.x * choice.share)
    glow = emission * where(choice.chance > 0, stated / choice.chance, 0.0)
    offer_point(offer, offset, normal, more.z > 0, more.y, more.x * stated, glow)
    return triangle, weights


@kernel
def _offer_plain(batch: Batch, offers: Array[Offer], triangles: _Triangles) -> None:
    for group in range(batch.groups):
        _offer(triangles, batch.surfaces[group], offers[group])


@kernel
def _offer_varied(batch: Batch, offers: Array[Offer], varied: _Varied) -> None:
    triangles, drawn, desk = varied.triangles, local(_Drawn), local(Desk)
    for group in range(batch.groups):
        first = group * WIDTH
        triangle, weights = _offer(triangles, batch.surfaces[group], offers[group])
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
