"""What every material with several lobes does: pick one, and weigh the direction by all of them."""

from veduta.shading.scattering.stages import SPREAD, Base, Bounce
from veduta.shading.warps import ALMOST_ONE
from veduta.simd import INFINITY, Floats, Ints, Mask, Vec2, Vec3, clamp, floor, inlined, maximum, where

#: Keeps a division by a chance or a density finite.
TINY = 1e-20


@inlined
def brightness(color: Vec3) -> Floats:
    """What a lobe's chance is in proportion to."""
    return color.x + color.y + color.z


@inlined
def reused(random: Floats, start: Floats, chance: Floats) -> Floats:
    """A number that fell within `chance` of `start`, spread over 0-1 again. It stays stratified."""
    return clamp((random - start) / chance, 0.0, ALMOST_ONE)


@inlined
def pick_base(base: Base, random: Vec2) -> tuple[Mask, Vec2]:
    """Where the glossy lobe is chosen over the diffuse one, and numbers to sample either with."""
    is_gloss = random.x < base.gloss_chance
    start, chance = (
        where(is_gloss, 0.0, base.gloss_chance),
        where(is_gloss, base.gloss_chance, base.diffuse_chance),
    )
    return is_gloss, Vec2(reused(random.x, start, chance), random.y)


@inlined
def spare_number(random: Vec2) -> Floats:
    """A third number, from digits of the other two that move a direction too little to matter."""
    fine = random * 1024.0
    total = (fine.x - floor(fine.x)) + (fine.y - floor(fine.y))
    return total - floor(total)


@inlined
def spread_to(bounce: Bounce, direction: Vec3, value: Vec3, density: Floats, is_valid: Mask) -> None:
    """Write a bounce off the rough lobes, whose sums are `value` and `density`."""
    density = maximum(density, TINY)
    bounce.direction, bounce.weight = direction, where(is_valid, value * (1 / density), 0.0)
    bounce.density, bounce.kind = density, Ints(SPREAD)


@inlined
def sharpen(bounce: Bounce, lanes: Mask, share: Vec3, chance: Floats, kind: Ints) -> None:
    """After `spread_to`: these lanes came off a smooth lobe instead."""
    bounce.weight = where(lanes, share * (1 / maximum(chance, TINY)), bounce.weight)
    bounce.density, bounce.kind = where(lanes, INFINITY, bounce.density), where(lanes, kind, bounce.kind)
