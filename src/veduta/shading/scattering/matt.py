"""Lambertian surfaces."""

from math import pi

from veduta.shading.packed import PackedMaterial
from veduta.shading.physical import Maps, point_at, sample_maps
from veduta.shading.scattering.stages import SPREAD, Bounce, Matter, Query, Scattering
from veduta.shading.surface import Batch
from veduta.shading.warps import cosine_direction
from veduta.simd import Array, Ints, dot, kernel, local, maximum


def matt_scattering() -> Scattering:
    return Scattering(prepare=_prepare.address, evaluate=_evaluate.address, sample=_sample.address)


def no_scattering() -> Scattering:
    """For a black surface, which at most glows."""
    return Scattering(prepare=_prepare.address)


@kernel
def _prepare(batch: Batch, material: PackedMaterial, matter: Array[Matter], data: int) -> None:
    maps = local(Maps)
    sample_maps(maps, batch, material)
    for group in range(batch.groups):
        point, own = point_at(maps, batch, material, group), matter[group]
        own.normal, own.view = point.normal, batch.surfaces[group].view
        own.emission, own.albedo = point.emission, point.color


@kernel
def _evaluate(batch: Batch, matter: Array[Matter], queries: Array[Query], is_punctual: int) -> None:
    for group in range(batch.groups):
        own, query = matter[group], queries[group]
        density = maximum(dot(own.normal, query.direction), 0.0) * (1 / pi)
        query.value, query.density = own.albedo * density, density


@kernel
def _sample(batch: Batch, matter: Array[Matter], bounces: Array[Bounce]) -> None:
    for group in range(batch.groups):
        own, bounce = matter[group], bounces[group]
        direction = cosine_direction(own.normal, bounce.random)
        bounce.direction, bounce.weight = direction, own.albedo
        bounce.density, bounce.kind = maximum(dot(own.normal, direction), 1e-6) * (1 / pi), Ints(SPREAD)
