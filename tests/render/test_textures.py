"""Sampling textures, and what each of a material's five does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import veduta as vd
from reference import to_levels, to_linear
from shapes import draw, scene_of, unit, wall

UV = np.array([(0, 1), (1, 1), (1, 0), (0, 0)], float)
TEXELS = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
LINEAR = to_linear(TEXELS / 255)
LIGHTS = vd.DirectionalLight((-1, -2, -2)), vd.PointLight((0.5, 0, 0))


def shown(texture, size, samples=1, **attributes):
    """The radiance of an unlit rectangle that just fills the picture."""
    x, y = size[0] / 2, size[1] / 2
    mesh = wall(-1, (-x, x), (-y, y), **({"uv": UV} | attributes))
    scene = scene_of(mesh, material=vd.Material(unlit=True, base_color_texture=texture))
    return draw(scene, vd.Camera.orthographic(np.eye(4), size[1], size), samples).radiance


def centres(size):
    return (np.stack(np.meshgrid(*map(np.arange, size)), -1) + 0.5) / size


def sampled(image, uv, wrap=("repeat", "repeat"), filter="linear"):
    """OpenGL's rules for one level."""

    def texel(x, y):
        for mode, index, side in zip(wrap, (x, y), image.shape[1::-1], strict=True):
            mirrored = np.minimum(index % (2 * side), (-1 - index) % (2 * side))
            yield {"repeat": index % side, "clamp": index.clip(0, side - 1), "mirror": mirrored}[mode]

    position = uv * image.shape[1::-1] - 0.5
    if filter == "nearest":
        position = np.rint(position)
    corner, total = np.floor(position).astype(int), 0
    for step in (0, 0), (0, 1), (1, 0), (1, 1):
        x, y = texel(*np.moveaxis(corner + step, -1, 0))
        total += image[y, x] * (1 - abs(position - corner - step)).prod(-1, keepdims=True)
    return total


def assert_looks_like(radiance, expected, levels=0.5):
    assert_allclose(to_levels(radiance), np.broadcast_to(to_levels(expected), radiance.shape), atol=levels)


@pytest.mark.parametrize("filter", ["linear", "nearest"])
@pytest.mark.parametrize("wrap", [("repeat", "clamp"), ("clamp", "mirror"), ("mirror", "repeat")], ids=str)
def test_wrapping_and_filtering(wrap, filter):
    picture = shown(vd.Texture(TEXELS, wrap=wrap, filter=filter), (64, 48), uv=UV * 4 - 1.53)
    assert_looks_like(picture, sampled(LINEAR, centres((64, 48)) * 4 - 1.53, wrap, filter))


def test_texture_transform():
    transform = np.array([[0.8, 0.6, 0.25], [-1.2, 1.6, -0.4], [0, 0, 1]])
    uv = centres((40, 30)) @ transform[:2, :2].T + transform[:2, 2]
    assert_looks_like(shown(vd.Texture(TEXELS, transform=transform), (40, 30)), sampled(LINEAR, uv))


def test_second_uv_set():
    assert_looks_like(shown(vd.Texture(TEXELS, uv_set=1), (7, 5), uv1=1 - UV), LINEAR[::-1, ::-1])
    assert_looks_like(shown(TEXELS, (7, 5), uv1=1 - UV), LINEAR)


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("size", [(1, 1), (1, 9), (17, 1), (33, 19), (130, 67)])
@pytest.mark.parametrize("kind", ["uint8", "uint16", "float", "linear", "grey", "rgba"])
def test_one_texel_to_a_pixel(kind, size, samples):
    levels = np.random.default_rng(1).integers(0, 256, (*size[::-1], 1 if kind == "grey" else 3), np.uint8)
    image = {
        "uint16": levels * np.uint16(257),
        "float": levels / 255,
        "linear": vd.linear(to_linear(levels / 255)),
        "rgba": np.insert(levels, levels.shape[2], 255, axis=2),
    }.get(kind, levels)
    assert_looks_like(shown(image, size, samples), to_linear(levels / 255))


def test_a_linear_texture_may_exceed_one():
    assert_allclose(shown(vd.linear(1 + 20 * LINEAR), (7, 5)), 1 + 20 * LINEAR, rtol=0.01)


@pytest.mark.parametrize("shrink", [2, 3, 16, 64])
def test_mip_maps_average_in_linear_light(shrink):
    checks = np.indices((192, 192)).sum(0) % 2 * 255
    assert_looks_like(shown(checks, (192 // shrink,) * 2), 0.5)


def test_the_level_fits_the_footprint():
    image = np.random.default_rng(2).random((32, 32, 3))
    means = image.reshape(8, 4, 8, 4, 3).mean((1, 3))
    assert_looks_like(shown(vd.linear(image), (8, 8)), means)
    shrunk = vd.Texture(vd.linear(image), transform=np.diag([4, 4, 1]))
    assert_looks_like(shown(shrunk, (32, 32)), np.tile(means, (4, 4, 1)))
    unfiltered = vd.Texture(vd.linear(image), mipmaps=False)
    assert_looks_like(shown(unfiltered, (8, 8)), sampled(image, centres((8, 8))))


@pytest.mark.parametrize("shape", [(5, 7), (1, 13), (37, 3), (63, 65)])
def test_the_last_level_of_an_odd_size_is_the_mean(shape):
    image = np.zeros((*shape, 3))
    image[-1, :, 0] = image[:, -1, 1] = image[::2, ::2, 2] = 1
    assert_looks_like(shown(vd.linear(image), (4, 4), uv=UV * 100), image.mean((0, 1)), levels=1)


def test_a_receding_floor_is_sharp_near_and_even_far():
    floor = wall(0, (-200, 200), (-200, 200), uv=UV * 100).transformed(vd.rotation((1, 0, 0), -np.pi / 2))
    checks = np.kron([[0, 255], [255, 0]], np.ones((32, 32), int))
    material = vd.Material(unlit=True, base_color_texture=checks)
    radiance = draw(scene_of(floor, material=material, transform=vd.translation((0, -1, -1)))).radiance
    assert_looks_like(radiance[24:26], 0.5)
    assert_allclose(np.sort(radiance[47, [20, 43], 0]), (0, 1), atol=0.01)


def texel(*channels):
    return np.array([[channels]], np.uint8)


def lit(material, mesh=None, transform=None):
    mesh = mesh or wall(-2, uv=UV)
    return draw(scene_of(mesh, *LIGHTS, material=material, transform=transform, ambient=0.2)).radiance


def test_textures_multiply_their_factors():
    pixel, factor = texel(200, 102, 153), np.array([0.9, 0.5, 0.7])
    color = factor * to_linear(pixel[0, 0] / 255)
    for textured, plain in [
        (vd.Material(factor, base_color_texture=pixel), vd.Material(color)),
        (vd.Material(emissive=factor, emissive_texture=pixel), vd.Material(emissive=color)),
        (vd.Material(factor, 0.5, 0.8, metallic_roughness_texture=pixel), vd.Material(factor, 0.3, 0.32)),
        (vd.Phong(factor, diffuse_texture=pixel), vd.Phong(color)),
        (vd.Phong(factor, shading="gouraud", diffuse_texture=pixel), vd.Phong(color, shading="gouraud")),
    ]:
        assert_allclose(lit(textured), lit(plain), rtol=3e-3)


@pytest.mark.parametrize("strength", [1, 0.5])
def test_occlusion_dims_only_ambient_light(strength):
    plain = vd.Material(0.5, specular=0)
    occluded = plain.replace(occlusion_texture=texel(51, 255, 0), occlusion_strength=strength)
    assert_allclose(lit(plain) - lit(occluded), 0.5 * 0.2 * 0.8 * strength, atol=1e-5)


BUMP = texel(180, 90, 230)
X, Y, Z = BUMP[0, 0] / 127.5 - 1
TURNED = np.roll(UV, 1, 0)  # the image's right is the world's up


@pytest.mark.parametrize(
    ("attributes", "options", "normal"),
    [
        ({"uv": UV}, {}, (X, Y, Z)),
        ({"uv": UV * 1e-6}, {}, (X, Y, Z)),
        ({"uv": UV * (-1, 1)}, {}, (-X, Y, Z)),
        ({"uv": UV * (1, -1)}, {}, (X, -Y, Z)),
        ({"uv": TURNED}, {}, (-Y, X, Z)),
        ({"uv": UV, "uv1": TURNED}, {"normal_texture": vd.Texture(BUMP, uv_set=1)}, (-Y, X, Z)),
        ({"uv": UV}, {"normal_scale": 0.5}, (X / 2, Y / 2, Z)),
        ({"uv": UV, "tangents": [(1, 0, 0, 1)] * 4}, {}, (X, Y, Z)),
        ({"uv": UV, "tangents": [(1, 0, 0, -1)] * 4}, {}, (X, -Y, Z)),
        ({"uv": UV, "tangents": [(0, 1, 0, 1)] * 4}, {}, (-Y, X, Z)),
    ],
)
@pytest.mark.parametrize("signs", [(1, 1, 1), (-1, 1, 1), (-1, 1, -1), (1, 1, -1)], ids=str)
def test_normal_maps_from_the_front_the_back_and_in_a_mirror(attributes, options, normal, signs):
    transform = vd.translation((0, 0, -2)) @ vd.scaling(signs)
    mapped = lit(vd.Material(**{"normal_texture": BUMP} | options), wall(0, **attributes), transform)
    tilted = wall(-2, normals=[unit(np.multiply(normal, signs)) * signs[2]] * 4)
    assert_allclose(mapped, lit(vd.Material(), tilted), rtol=2e-3)


@pytest.mark.parametrize("uv", [None, UV * 0])
def test_a_flat_normal_map_changes_nothing_even_without_tangents(uv):
    flat = vd.Material(normal_texture=np.array([[(0.5, 0.5, 1)]]))
    assert_allclose(lit(flat, wall(-2, uv=uv)), lit(vd.Material()), rtol=2e-3)
