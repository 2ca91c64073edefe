"""How much light GGX and the sheen reflect in all, by the view's angle and the roughness.

The rasterizer's fits are several percent out at a slant. Light that bounces many times would compound
that, so these tables are integrated from the lobes themselves, when first needed.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from veduta.shading.brdf import LEAST_ALPHA, LEAST_SHEEN_ROUGHNESS, facet_grazing, schlick, sheen_lobe
from veduta.shading.scattering.facets import gloss, is_rough, visible_facet
from veduta.shading.warps import on_circle
from veduta.simd import (
    WIDTH,
    Array,
    Floats,
    Ints,
    Single,
    Struct,
    Vec2,
    Vec3,
    bits,
    clamp,
    floor,
    gather_rows,
    inlined,
    kernel,
    lane_index,
    maximum,
    mix,
    padded,
    reflect,
    saturate,
    splat,
    sqrt,
    sum_lanes,
    where,
)

# Columns are even in the fourth root of the cosine, and rows in the square root of the roughness: both
# lobes change fastest where these are small.
_COLUMNS, _ROWS = 64, 32
_SMOOTHEST_GLOSS, _SMOOTHEST_SHEEN = LEAST_ALPHA**0.25, LEAST_SHEEN_ROUGHNESS**0.5
_SAMPLES = 1024
_GOLDEN = (5**0.5 - 1) / 2


class GlossTables(Struct):
    albedo: Array[Single]
    grazing: Array[Single]  # less that of a mirror


@functools.cache
def gloss_tables() -> GlossTables:
    albedo, grazing = np.empty((2, _ROWS + 1, _COLUMNS + 1), np.float32)
    _integrate_gloss(albedo, grazing)
    return GlossTables(albedo=_by_cell(albedo), grazing=_by_cell(grazing))


@functools.cache
def sheen_table() -> NDArray[np.float32]:
    albedo = np.empty((_ROWS + 1, _COLUMNS + 1), np.float32)
    _integrate_sheen(albedo)
    return _by_cell(albedo)


@inlined
def gloss_integrals(tables: GlossTables, n_v: Floats, roughness: Floats) -> tuple[Floats, Floats]:
    """What `lobe_albedo` and `lobe_grazing` are fits to. A mirror loses nothing."""
    albedo, grazing, rough = Floats(1), schlick(saturate(n_v)), is_rough(roughness)
    if bits(rough):
        place = _place(n_v, roughness, _SMOOTHEST_GLOSS)
        albedo = where(rough, _look_up(tables.albedo, place), 1.0)
        grazing = saturate(grazing + where(rough, _look_up(tables.grazing, place), 0.0))
    return albedo, grazing


@inlined
def sheen_integral(table: Array[Single], n_v: Floats, roughness: Floats) -> Floats:
    """What `sheen_albedo` is a fit to. At a slant it may exceed 1."""
    return _look_up(table, _place(n_v, roughness, _SMOOTHEST_SHEEN))


def _by_cell(nodes: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each cell's four corners side by side, to be fetched at once."""
    return padded(np.stack([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, :-1], nodes[1:, 1:]], axis=-1))


@inlined
def _place(n_v: Floats, roughness: Floats, smoothest: float) -> Vec2:
    column, row = sqrt(sqrt(n_v)) * _COLUMNS, (sqrt(roughness) - smoothest) * (_ROWS / (1 - smoothest))
    return Vec2(clamp(column, 0.0, _COLUMNS - 1e-4), clamp(row, 0.0, _ROWS - 1e-4))


@inlined
def _look_up(table: Array[Single], place: Vec2) -> Floats:
    column, row = floor(place.x), floor(place.y)
    a, b, c, d = gather_rows(table, Ints(row * _COLUMNS + column) * 4, 4)
    value: Floats = mix(mix(a, b, place.x - column), mix(c, d, place.x - column), place.y - row)
    return value


@inlined
def _node(node: int, smoothest: float) -> tuple[Vec3, Floats]:
    """The inverse of `_place`: a view of a surface that faces along z, and a roughness."""
    x, y = Floats(node % (_COLUMNS + 1) / _COLUMNS), Floats(node // (_COLUMNS + 1) / _ROWS)
    n_v, root = maximum((x * x) * (x * x), 1e-6), smoothest + (1 - smoothest) * y
    return Vec3(sqrt(1 - n_v * n_v), Floats(0), n_v), root * root


@inlined
def _lattice(start: int) -> Vec2:
    """WIDTH of `_SAMPLES` points that cover the unit square evenly."""
    index = Floats(start + lane_index()) + 0.5
    return Vec2(index * (1 / _SAMPLES), index * _GOLDEN - floor(index * _GOLDEN))


@kernel
def _integrate_gloss(albedos: Array[Single], grazings: Array[Single]) -> None:
    normal = splat(Vec3(0, 0, 1))
    for node in range(len(albedos)):
        view, roughness = _node(node, _SMOOTHEST_GLOSS)
        alpha, total, grazing = roughness * roughness, Floats(0), Floats(0)
        for start in range(0, _SAMPLES, WIDTH):
            towards = reflect(view, visible_facet(normal, view, alpha, _lattice(start)))
            value, density = gloss(normal, view, towards, alpha)
            weight = where(density > 0, value / density, 0.0)
            total += weight
            grazing += weight * (facet_grazing(view, towards) - schlick(view.z))
        albedos[node], grazings[node] = sum_lanes(total) / _SAMPLES, sum_lanes(grazing) / sum_lanes(total)


@kernel
def _integrate_sheen(albedos: Array[Single]) -> None:
    normal = splat(Vec3(0, 0, 1))
    for node in range(len(albedos)):
        (view, roughness), total = _node(node, _SMOOTHEST_SHEEN), Floats(0)
        for start in range(0, _SAMPLES, WIDTH):
            point = _lattice(start)
            n_l = point.x * point.x  # most of the sheen lies near the horizon
            rim = on_circle(0.5 * point.y) * sqrt(1 - n_l * n_l)  # and its two halves are alike
            total += sheen_lobe(normal, view, Vec3(rim.x, rim.y, n_l), roughness) * point.x
        albedos[node] = sum_lanes(total) * (4 / _SAMPLES)
