"""Filmic tone maps. Each is a kernel, called by address, so that only those in use are compiled."""

from veduta.simd import (
    Exact3,
    Floats,
    Struct,
    Vec3,
    dot,
    inlined,
    kernel,
    log2,
    maximum,
    power,
    saturate,
    splat,
)


class Color(Struct):
    """Radiance on the way in, and linear display colour on the way out."""

    value: Vec3


@kernel
def aces(color: Color) -> None:
    """Stephen Hill's fit of the ACES reference and output transforms, with the usual gain of 1 / 0.6."""
    x = _mixed(
        color.value * (1 / 0.6),
        Exact3(0.59719, 0.35458, 0.04823),
        Exact3(0.07600, 0.90834, 0.01566),
        Exact3(0.02840, 0.13383, 0.83777),
    )
    color.value = _mixed(
        (x * (x + 0.0245786) - 0.000090537) / (x * (0.983729 * x + 0.432951) + 0.238081),
        Exact3(1.60475, -0.53108, -0.07367),
        Exact3(-0.10208, 1.10813, -0.00605),
        Exact3(-0.00327, -0.07276, 1.07602),
    )


@kernel
def agx(color: Color) -> None:
    """Troy Sobotka's AgX: a sigmoid over 16.5 stops, between primaries drawn in towards white."""
    x = _mixed(
        color.value,
        Exact3(0.842479, 0.078434, 0.079224),
        Exact3(0.042328, 0.878469, 0.079166),
        Exact3(0.042376, 0.078434, 0.879143),
    )
    shown = _mixed(
        Vec3(_agx_curve(x.x), _agx_curve(x.y), _agx_curve(x.z)),
        Exact3(1.196879, -0.098021, -0.099030),
        Exact3(-0.052897, 1.151903, -0.098961),
        Exact3(-0.052972, -0.098043, 1.151074),
    )
    shown = maximum(shown, 0.0)
    color.value = Vec3(power(shown.x, 2.2), power(shown.y, 2.2), power(shown.z, 2.2))


@inlined
def _agx_curve(radiance: Floats) -> Floats:
    """Benjamin Wrensch's polynomial, from 10 stops below middle grey to 6.5 above."""
    x = saturate((log2(maximum(radiance, 0.0)) + 12.47393) * (1 / 16.5))
    return -0.00232 + x * (0.1191 + x * (0.4298 + x * (-6.868 + x * (31.96 + x * (-40.14 + x * 15.5)))))


@inlined
def _mixed(color: Vec3, red: Exact3, green: Exact3, blue: Exact3) -> Vec3:
    return Vec3(dot(splat(red), color), dot(splat(green), color), dot(splat(blue), color))
