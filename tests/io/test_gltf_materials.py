"""glTF's material extensions and samplers, as they are read."""

import pytest

import veduta as vd
from model_files import Gltf, png


def read(load, sampler=None, **extensions):
    """The material with these extensions. Texture i has an image whose red is i."""
    names = [f"KHR_materials_{name}" for name in extensions]
    gltf = Gltf(extensionsRequired=names, samplers=[sampler or {}])
    for i in range(9):
        gltf.add("images", bufferView=gltf.view(png((i, 0, 0))))
        gltf.add("textures", source=i, sampler=0)
    gltf.add("materials", extensions=dict(zip(names, extensions.values(), strict=True)))
    gltf.show(gltf.primitive(material=0))
    return load("a.glb", gltf.glb()).nodes[0].material


def test_factors(load):
    m = read(
        load,
        clearcoat={"clearcoatFactor": 0.1, "clearcoatRoughnessFactor": 0.2},
        sheen={"sheenColorFactor": [0.3, 0.4, 0.5], "sheenRoughnessFactor": 0.6},
        specular={"specularColorFactor": [1, 2, 3]},
        volume={"thicknessFactor": 4, "attenuationColor": [0.7, 0.8, 0.9], "attenuationDistance": 5},
    )
    assert (m.clearcoat, m.clearcoat_roughness, m.sheen_color, m.sheen_roughness) == (
        0.1,
        0.2,
        (0.3, 0.4, 0.5),
        0.6,
    )
    assert (m.specular_color, m.thickness) == ((1, 2, 3), 4)
    assert (m.attenuation_color, m.attenuation_distance) == ((0.7, 0.8, 0.9), 5)
    assert read(load, volume={"attenuationDistance": 3.4028235e38}).attenuation_distance is None


def test_textures(load):
    m = read(
        load,
        clearcoat={
            "clearcoatTexture": {"index": 0},
            "clearcoatRoughnessTexture": {"index": 1},
            "clearcoatNormalTexture": {"index": 2, "scale": 3},
        },
        sheen={"sheenColorTexture": {"index": 3}, "sheenRoughnessTexture": {"index": 4}},
        specular={"specularTexture": {"index": 5}, "specularColorTexture": {"index": 6}},
        transmission={"transmissionTexture": {"index": 7}},
        volume={"thicknessTexture": {"index": 8}},
    )
    names = "clearcoat", "clearcoat_roughness", "clearcoat_normal", "sheen_color", "sheen_roughness"
    names += "specular", "specular_color", "transmission", "thickness"
    assert [getattr(m, f"{name}_texture").image.pixels[0, 0, 0] for name in names] == list(range(9))
    assert m.clearcoat_normal_scale == 3


def test_specular_glossiness_replaces_the_core_model(load):
    m = read(
        load,
        pbrSpecularGlossiness={
            "diffuseFactor": [0.1, 0.2, 0.3, 1],
            "specularFactor": [0.4, 0.5, 0.6],
            "glossinessFactor": 0.75,
            "diffuseTexture": {"index": 1},
            "specularGlossinessTexture": {"index": 2},
        },
    )
    assert (m.base_color, m.specular_color) == ((0.1, 0.2, 0.3, 1), (0.4, 0.5, 0.6))
    assert (m.metallic, m.roughness, m.ior) == (0, 0.25, 0)
    textures = m.base_color_texture, m.specular_color_texture, m.glossiness_texture
    assert [texture.image.pixels[0, 0, 0] for texture in textures] == [1, 2, 2]


@pytest.mark.parametrize(
    ("sampler", "expected"),
    [
        ({}, ("linear", "linear", True)),
        ({"magFilter": 9728, "minFilter": 9987}, ("nearest", "linear", True)),
        ({"minFilter": 9984}, ("linear", "nearest", "nearest")),
        ({"minFilter": 9728}, ("linear", "nearest", False)),
    ],
)
def test_filters(load, sampler, expected):
    texture = read(load, sampler, sheen={"sheenColorTexture": {"index": 0}}).sheen_color_texture
    assert (texture.filter, texture.min_filter, texture.mipmaps, texture.anisotropy) == (*expected, 8)


def test_a_bad_factor_is_blamed_on_its_material(load):
    with pytest.raises(vd.FileError, match=r"materials\[0\].*thickness must be at least 0"):
        read(load, volume={"thicknessFactor": -1})
