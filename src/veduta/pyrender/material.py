"""Materials, with glTF's names. A texture may be a `Texture`, an array or a Pillow image."""

from typing import Any, ClassVar

from veduta import checks
from veduta.pyrender.constants import TexFlags
from veduta.pyrender.fields import Checked, Named, between, defaulting
from veduta.pyrender.texture import Texture
from veduta.pyrender.utils import Colors, color_of

_fraction = between(0, 1)


def _texture(channels: str) -> Checked[Texture | None]:
    def rule(name: str, value: Any) -> Texture | None:
        if value is None or isinstance(value, Texture):
            return value
        texture = Texture(source_channels=channels)
        texture._set_source(name, value)
        return texture

    return Checked(rule)


class Material(Named):
    """What both kinds of material have. `alphaMode` is "OPAQUE", "MASK" or "BLEND"."""

    normalTexture = _texture("RGB")
    occlusionTexture = _texture("R")
    emissiveTexture = _texture("RGB")
    emissiveFactor = Checked(defaulting(color_of(3), 0.0))
    alphaMode: Checked[str] = Checked(
        defaulting(lambda name, value: checks.choice(name, value, ("OPAQUE", "MASK", "BLEND")), "OPAQUE")
    )
    alphaCutoff = Checked(defaulting(_fraction, 0.5))
    doubleSided = Checked(checks.flag)
    smooth = Checked(checks.flag)
    wireframe = Checked(checks.flag)

    _TEXTURE_FLAGS: ClassVar[dict[str, int]] = {
        "normalTexture": TexFlags.NORMAL,
        "occlusionTexture": TexFlags.OCCLUSION,
        "emissiveTexture": TexFlags.EMISSIVE,
    }

    def __init__(
        self,
        name: object = None,
        normalTexture: Any = None,
        occlusionTexture: Any = None,
        emissiveTexture: Any = None,
        emissiveFactor: Any = None,
        alphaMode: str | None = None,
        alphaCutoff: float | None = None,
        doubleSided: bool = False,
        smooth: bool = True,
        wireframe: bool = False,
    ) -> None:
        self.name = name
        self.normalTexture, self.occlusionTexture = normalTexture, occlusionTexture
        self.emissiveTexture, self.emissiveFactor = emissiveTexture, emissiveFactor
        self.alphaMode, self.alphaCutoff = alphaMode, alphaCutoff
        self.doubleSided, self.smooth, self.wireframe = doubleSided, smooth, wireframe

    @property
    def textures(self) -> set[Texture]:
        return {getattr(self, name) for name in self._TEXTURE_FLAGS} - {None}

    @property
    def tex_flags(self) -> int:
        return sum(flag for name, flag in self._TEXTURE_FLAGS.items() if getattr(self, name) is not None)

    @property
    def is_transparent(self) -> bool:
        """Whether anything can be seen through it."""
        return False

    def _shows_through(self, factor: Colors, texture: Texture | None) -> bool:
        if self.alphaMode == "OPAQUE":
            return False
        cutoff = 1.0 if self.alphaMode == "BLEND" else self.alphaCutoff
        return bool(factor[3] < cutoff) or (texture is not None and texture.is_transparent(cutoff))


class MetallicRoughnessMaterial(Material):
    """glTF's usual material. Its defaults make a white, rough metal."""

    baseColorFactor = Checked(defaulting(color_of(4), 1.0))
    baseColorTexture = _texture("RGBA")
    metallicFactor = Checked(defaulting(_fraction, 1.0))
    roughnessFactor = Checked(defaulting(_fraction, 1.0))
    metallicRoughnessTexture = _texture("GB")

    _TEXTURE_FLAGS = Material._TEXTURE_FLAGS | {
        "baseColorTexture": TexFlags.BASE_COLOR,
        "metallicRoughnessTexture": TexFlags.METALLIC_ROUGHNESS,
    }

    def __init__(
        self,
        name: object = None,
        normalTexture: Any = None,
        occlusionTexture: Any = None,
        emissiveTexture: Any = None,
        emissiveFactor: Any = None,
        alphaMode: str | None = None,
        alphaCutoff: float | None = None,
        doubleSided: bool = False,
        smooth: bool = True,
        wireframe: bool = False,
        baseColorFactor: Any = None,
        baseColorTexture: Any = None,
        metallicFactor: float | None = 1.0,
        roughnessFactor: float | None = 1.0,
        metallicRoughnessTexture: Any = None,
    ) -> None:
        textures = normalTexture, occlusionTexture, emissiveTexture
        super().__init__(
            name, *textures, emissiveFactor, alphaMode, alphaCutoff, doubleSided, smooth, wireframe
        )
        self.baseColorFactor, self.baseColorTexture = baseColorFactor, baseColorTexture
        self.metallicFactor, self.roughnessFactor = metallicFactor, roughnessFactor
        self.metallicRoughnessTexture = metallicRoughnessTexture

    @property
    def is_transparent(self) -> bool:
        return self._shows_through(self.baseColorFactor, self.baseColorTexture)


class SpecularGlossinessMaterial(Material):
    """glTF's older material, with a diffuse and a specular colour."""

    diffuseFactor = Checked(defaulting(color_of(4), 1.0))
    diffuseTexture = _texture("RGBA")
    specularFactor = Checked(defaulting(color_of(3), 1.0))
    glossinessFactor = Checked(_fraction)
    specularGlossinessTexture = _texture("GB")

    _TEXTURE_FLAGS = Material._TEXTURE_FLAGS | {
        "diffuseTexture": TexFlags.DIFFUSE,
        "specularGlossinessTexture": TexFlags.SPECULAR_GLOSSINESS,
    }

    def __init__(
        self,
        name: object = None,
        normalTexture: Any = None,
        occlusionTexture: Any = None,
        emissiveTexture: Any = None,
        emissiveFactor: Any = None,
        alphaMode: str | None = None,
        alphaCutoff: float | None = None,
        doubleSided: bool = False,
        smooth: bool = True,
        wireframe: bool = False,
        diffuseFactor: Any = None,
        diffuseTexture: Any = None,
        specularFactor: Any = None,
        glossinessFactor: float = 1.0,
        specularGlossinessTexture: Any = None,
    ) -> None:
        textures = normalTexture, occlusionTexture, emissiveTexture
        super().__init__(
            name, *textures, emissiveFactor, alphaMode, alphaCutoff, doubleSided, smooth, wireframe
        )
        self.diffuseFactor, self.diffuseTexture = diffuseFactor, diffuseTexture
        self.specularFactor, self.glossinessFactor = specularFactor, glossinessFactor
        self.specularGlossinessTexture = specularGlossinessTexture

    @property
    def is_transparent(self) -> bool:
        return self._shows_through(self.diffuseFactor, self.diffuseTexture)
