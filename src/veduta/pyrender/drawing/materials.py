"""A primitive's material as arguments for one of the shaders."""

import functools
from typing import Any

import numpy as np

import veduta as vd
from veduta.pyrender.drawing import shaders
from veduta.pyrender.drawing.geometry import Shape
from veduta.pyrender.drawing.memo import last_for_each
from veduta.pyrender.drawing.textures import map_of
from veduta.pyrender.material import MetallicRoughnessMaterial, SpecularGlossinessMaterial
from veduta.pyrender.primitive import Primitive

Numbers = tuple[float, ...]
_Arguments = tuple[tuple[str, Any], ...]

_WHITE_MAP = vd.Texture(np.full((1, 1, 3), 255, np.uint8))


class Finish:
    """A primitive's material as it is in one frame, which can be drawn in several ways.

    Attributes:
        has_alpha: whether it writes an alpha other than 1 without blending, which veduta's never do.
    """

    def __init__(self, primitive: Primitive, shape: Shape, skips_culling: bool) -> None:
        material = primitive.material
        if isinstance(material, MetallicRoughnessMaterial):
            color, color_map = material.baseColorFactor, material.baseColorTexture
            self._metallic, self._roughness = material.metallicFactor, material.roughnessFactor
            self._finish_map = material.metallicRoughnessTexture
        elif isinstance(material, SpecularGlossinessMaterial):
            color, color_map = material.diffuseFactor, material.diffuseTexture
            self._metallic, self._roughness, self._finish_map = 0.0, 1 - material.glossinessFactor, None
        else:
            raise TypeError(f"a {type(material).__name__} has no colour: use a MetallicRoughnessMaterial")
        self._primitive, self._material = primitive, material
        self._color, self._color_map = tuple(color.tolist()), map_of(color_map)
        is_faint = self._color[3] < 1 or self._color_map.has_alpha or shape.has_alpha
        # `from_trimesh` makes everything BLEND, and most of it need not be sorted.
        self._mode = material.alphaMode.lower() if is_faint else "opaque"
        self.has_alpha = is_faint and self._mode == "opaque"
        self.double_sided = bool(skips_culling or material.doubleSided)

    def lit(self, ambient: Numbers, eye: Numbers, lights: tuple[int, ...] | None) -> vd.ShaderMaterial:
        material = self._material
        textures = self._finish_map, material.occlusionTexture, material.emissiveTexture
        maps = [map_of(each).texture for each in textures]
        if any(maps):  # all or none, since each combination would be compiled
            maps = [each or _WHITE_MAP for each in maps]
        return self._made(
            shaders.lit,
            self._mode,
            metallic=self._metallic,
            roughness=self._roughness,
            emission=tuple(material.emissiveFactor.tolist()),
            finish_map=maps[0],
            occlusion_map=maps[1],
            emission_map=maps[2],
            normal_map=map_of(material.normalTexture).texture,
            has_normals=self._primitive.normals is not None,
            ambient=ambient,
            eye=eye,
            lights=lights,
        )

    def flat(self) -> vd.ShaderMaterial:
        return self._made(shaders.flat, self._mode)

    def solid(self, ink: Numbers) -> vd.ShaderMaterial:
        """One colour, unblended, wherever it is not cut out."""
        return self._made(
            shaders.plain, "mask" if self._mode == "mask" else "opaque", ink=ink, shows_alpha=False
        )

    def alpha(self) -> vd.ShaderMaterial:
        """Its alpha as a colour, which is then blended as OpenGL blends the fourth channel."""
        return self._made(shaders.plain, self._mode, ink=(1.0, 1.0, 1.0), shows_alpha=self._mode != "mask")

    def _made(self, shader: vd.Shader, alpha_mode: str, **arguments: Any) -> vd.ShaderMaterial:
        needs_map = shader is not shaders.plain or self._color_map.has_alpha
        arguments.update(
            color=self._color,
            color_map=self._color_map.texture if needs_map else None,
            alpha_mode=alpha_mode,
            alpha_cutoff=self._material.alphaCutoff,
            double_sided=self.double_sided,
        )
        if any(isinstance(each, vd.Texture) for each in arguments.values()):
            return _TEXTURED[shader](self._primitive, shader, tuple(arguments.items()))
        return _untextured(shader, tuple(arguments.items()))


@functools.lru_cache(4096)
def _untextured(shader: vd.Shader, arguments: _Arguments) -> vd.ShaderMaterial:
    return shader(**dict(arguments))


def _textured(owner: Primitive, shader: vd.Shader, arguments: _Arguments) -> vd.ShaderMaterial:
    """These hold images, so they are kept no longer than their primitive."""
    return shader(**dict(arguments))


_TEXTURED = {shader: last_for_each(_textured) for shader in (shaders.lit, shaders.flat, shaders.plain)}
