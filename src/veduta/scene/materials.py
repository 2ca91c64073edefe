"""What surfaces are made of: glTF's physically based `Material`, and the classic `Phong`."""

from typing import Any, Literal, Self, get_args

import numpy as np

from veduta import checks
from veduta.geometry.immutable import Immutable
from veduta.scene.colors import RGB, RGBA, Color, parse_color, parse_rgb
from veduta.scene.textures import Texture, TextureLike, as_texture

AlphaMode = Literal["opaque", "mask", "blend"]
Shading = Literal["phong", "gouraud", "flat"]

LIGHT_GREY: RGBA = (0.8, 0.8, 0.8, 1.0)
WHITE: RGBA = (1.0, 1.0, 1.0, 1.0)


class BaseMaterial(Immutable):
    """What every kind of material has.

    Attributes:
        has_base_color: whether a colour was given. If not, vertex colours show unchanged.
        decal: whether it wins over any other surface that it lies on.
    """

    has_base_color: bool
    double_sided: bool
    alpha_mode: AlphaMode
    alpha_cutoff: float
    decal: bool = False
    name: str | None
    # The checked arguments, with None for those whose default depends on the others.
    _arguments: dict[str, Any]

    def replace(self, **changes: Any) -> Self:
        """A copy with some arguments changed. Defaults that were not overridden are chosen afresh."""
        return type(self)(**{**self._arguments, **changes})

    def __repr__(self) -> str:
        defaults = type(self)()._arguments
        given = (f"{key}={value!r}" for key, value in self._arguments.items() if value != defaults[key])
        return f"{type(self).__name__}({', '.join(given)})"

    def _store(self, color_name: str, alpha_mode: str | None, **arguments: Any) -> None:
        """Keep checked arguments as attributes, filling in the default colour and alpha mode."""
        given, texture = arguments[color_name], arguments[f"{color_name}_texture"]
        color = given or (LIGHT_GREY if texture is None else WHITE)
        if alpha_mode is None:
            mode = "blend" if color[3] < 1 or _has_transparency(texture) else "opaque"
        else:
            spelled = alpha_mode.lower() if isinstance(alpha_mode, str) else alpha_mode
            mode = alpha_mode = checks.choice("alpha_mode", spelled, get_args(AlphaMode))
        vars(self).update(
            {**arguments, color_name: color},
            has_base_color=given is not None,
            alpha_mode=mode,
            _arguments={**arguments, "alpha_mode": alpha_mode},
        )


class Material(BaseMaterial):
    """glTF's metallic-roughness material. Each texture multiplies the factor that it belongs to.

    Attributes:
        base_color: linear RGBA. Light grey by default, or white under a texture.
        metallic, roughness, transmission: from 0 to 1.
        specular: the strength of a non-metal's reflection, from 0 (Lambertian) to 1.
        ior: the index of refraction. As in glTF, 0 stands for infinity: `specular_color` is reflected whole.
        emissive: linear RGB radiance, which may exceed 1. Black by default, or white under a texture.
        unlit: show the base colour as it is, without lights, exposure or tone mapping.
        baked_radiance: for an unlit material, the radiance that white stands for. It then gives off its
            colour times this, plus `emissive`, and goes through exposure and tone mapping as light does.
        double_sided: whether faces show from behind.
        alpha_mode: "opaque", "mask" or "blend". By default, "blend" if any alpha is below 1.
        alpha_cutoff: the least alpha that "mask" keeps.
        metallic_roughness_texture: roughness in green and metalness in blue.
        normal_texture, normal_scale: tangent-space normals, and a factor on their x and y.
        occlusion_texture, occlusion_strength: ambient occlusion in red, and how much of it applies.
        specular_color: tints a non-metal's reflection, most where it is seen head on.
        thickness: how far transmitted light travels inside, in the mesh's own units. 0 is a thin sheet,
            which bends no light. None is half the shortest side of the mesh's bounds.
        attenuation_color, attenuation_distance: what white light turns into after that distance inside,
            in the world's units. A distance of None absorbs nothing.
        clearcoat, clearcoat_roughness: the strength and roughness of a varnish over all the rest.
        clearcoat_normal_texture, clearcoat_normal_scale: the varnish's own normals.
        sheen_color, sheen_roughness: the glow of cloth seen at a slant.
        transmission_texture, clearcoat_texture: read in red.
        thickness_texture, clearcoat_roughness_texture: read in green.
        specular_texture, sheen_roughness_texture: read in alpha.
        glossiness_texture: its alpha multiplies 1 - roughness.
    """

    base_color: RGBA
    metallic: float
    roughness: float
    specular: float
    emissive: RGB
    transmission: float
    ior: float
    unlit: bool
    baked_radiance: float | None
    base_color_texture: Texture | None
    metallic_roughness_texture: Texture | None
    normal_texture: Texture | None
    normal_scale: float
    occlusion_texture: Texture | None
    occlusion_strength: float
    emissive_texture: Texture | None
    specular_color: RGB
    thickness: float | None
    attenuation_color: RGB
    attenuation_distance: float | None
    clearcoat: float
    clearcoat_roughness: float
    clearcoat_normal_scale: float
    sheen_color: RGB
    sheen_roughness: float
    specular_texture: Texture | None
    specular_color_texture: Texture | None
    glossiness_texture: Texture | None
    transmission_texture: Texture | None
    thickness_texture: Texture | None
    clearcoat_texture: Texture | None
    clearcoat_roughness_texture: Texture | None
    clearcoat_normal_texture: Texture | None
    sheen_color_texture: Texture | None
    sheen_roughness_texture: Texture | None

    def __init__(
        self,
        base_color: Color | None = None,
        metallic: float = 0.0,
        roughness: float = 0.5,
        specular: float = 1.0,
        emissive: Color | None = None,
        transmission: float = 0.0,
        ior: float = 1.5,
        unlit: bool = False,
        double_sided: bool = True,
        base_color_texture: TextureLike | None = None,
        *,
        metallic_roughness_texture: TextureLike | None = None,
        normal_texture: TextureLike | None = None,
        normal_scale: float = 1.0,
        occlusion_texture: TextureLike | None = None,
        occlusion_strength: float = 1.0,
        emissive_texture: TextureLike | None = None,
        specular_color: Color = 1.0,
        thickness: float | None = None,
        attenuation_color: Color = 1.0,
        attenuation_distance: float | None = None,
        clearcoat: float = 0.0,
        clearcoat_roughness: float = 0.0,
        clearcoat_normal_scale: float = 1.0,
        sheen_color: Color = 0.0,
        sheen_roughness: float = 0.0,
        specular_texture: TextureLike | None = None,
        specular_color_texture: TextureLike | None = None,
        glossiness_texture: TextureLike | None = None,
        transmission_texture: TextureLike | None = None,
        thickness_texture: TextureLike | None = None,
        clearcoat_texture: TextureLike | None = None,
        clearcoat_roughness_texture: TextureLike | None = None,
        clearcoat_normal_texture: TextureLike | None = None,
        sheen_color_texture: TextureLike | None = None,
        sheen_roughness_texture: TextureLike | None = None,
        baked_radiance: float | None = None,
        alpha_mode: str | None = None,
        alpha_cutoff: float = 0.5,
        decal: bool = False,
        name: str | None = None,
    ) -> None:
        self._store(
            "base_color",
            alpha_mode,
            base_color=None if base_color is None else parse_color("base_color", base_color),
            metallic=checks.number("metallic", metallic, 0, 1),
            roughness=checks.number("roughness", roughness, 0, 1),
            specular=checks.number("specular", specular, 0, 1),
            emissive=None if emissive is None else parse_rgb("emissive", emissive, radiance=True),
            transmission=checks.number("transmission", transmission, 0, 1),
            ior=checks.number("ior", ior, 0),
            unlit=checks.flag("unlit", unlit),
            baked_radiance=None
            if baked_radiance is None
            else checks.number("baked_radiance", baked_radiance, positive=True),
            double_sided=checks.flag("double_sided", double_sided),
            base_color_texture=as_texture("base_color_texture", base_color_texture),
            metallic_roughness_texture=as_texture("metallic_roughness_texture", metallic_roughness_texture),
            normal_texture=as_texture("normal_texture", normal_texture),
            normal_scale=checks.number("normal_scale", normal_scale),
            occlusion_texture=as_texture("occlusion_texture", occlusion_texture),
            occlusion_strength=checks.number("occlusion_strength", occlusion_strength, 0, 1),
            emissive_texture=as_texture("emissive_texture", emissive_texture),
            specular_color=parse_rgb("specular_color", specular_color, radiance=True),
            thickness=None if thickness is None else checks.number("thickness", thickness, 0),
            attenuation_color=parse_rgb("attenuation_color", attenuation_color),
            attenuation_distance=None
            if attenuation_distance is None or checks.is_endless(attenuation_distance)
            else checks.number("attenuation_distance", attenuation_distance, positive=True),
            clearcoat=checks.number("clearcoat", clearcoat, 0, 1),
            clearcoat_roughness=checks.number("clearcoat_roughness", clearcoat_roughness, 0, 1),
            clearcoat_normal_scale=checks.number("clearcoat_normal_scale", clearcoat_normal_scale),
            sheen_color=parse_rgb("sheen_color", sheen_color),
            sheen_roughness=checks.number("sheen_roughness", sheen_roughness, 0, 1),
            specular_texture=as_texture("specular_texture", specular_texture),
            specular_color_texture=as_texture("specular_color_texture", specular_color_texture),
            glossiness_texture=as_texture("glossiness_texture", glossiness_texture),
            transmission_texture=as_texture("transmission_texture", transmission_texture),
            thickness_texture=as_texture("thickness_texture", thickness_texture),
            clearcoat_texture=as_texture("clearcoat_texture", clearcoat_texture),
            clearcoat_roughness_texture=as_texture(
                "clearcoat_roughness_texture", clearcoat_roughness_texture
            ),
            clearcoat_normal_texture=as_texture("clearcoat_normal_texture", clearcoat_normal_texture),
            sheen_color_texture=as_texture("sheen_color_texture", sheen_color_texture),
            sheen_roughness_texture=as_texture("sheen_roughness_texture", sheen_roughness_texture),
            alpha_cutoff=checks.number("alpha_cutoff", alpha_cutoff, 0),
            decal=checks.flag("decal", decal),
            name=checks.label("name", name),
        )
        if thickness is None and not self.transmission:
            vars(self)["thickness"] = 0.0
        if emissive is None:
            vars(self)["emissive"] = (0.0, 0.0, 0.0) if emissive_texture is None else WHITE[:3]

    # Presets. Each also takes any of the constructor's keywords, which override its own.

    @classmethod
    def matt(cls, color: Color | None = None, **more: Any) -> Self:
        """Chalk or paper: Lambertian, with no highlight."""
        return cls._preset(more, base_color=color, specular=0, roughness=1)

    @classmethod
    def glossy(cls, color: Color | None = None, **more: Any) -> Self:
        """Plastic or paint: a colour under a tight, white highlight."""
        return cls._preset(more, base_color=color, roughness=0.2)

    @classmethod
    def mirror(cls, color: Color = 1.0, **more: Any) -> Self:
        """Perfectly smooth metal."""
        return cls._preset(more, base_color=color, metallic=1, roughness=0)

    @classmethod
    def metal(cls, color: Color | None = None, **more: Any) -> Self:
        """Metal with a satin finish."""
        return cls._preset(more, base_color=color, metallic=1, roughness=0.3)

    @classmethod
    def glass(cls, color: Color = 1.0, **more: Any) -> Self:
        """Solid, smooth glass, whose thickness follows the mesh's size."""
        return cls._preset(more, base_color=color, transmission=1, roughness=0)

    @classmethod
    def emitter(cls, color: Color = 1.0, strength: float = 1.0, **more: Any) -> Self:
        """A surface that gives off `strength` times `color` as radiance, and reflects nothing."""
        strength = checks.number("strength", strength, 0)
        radiance = [strength * channel for channel in parse_rgb("color", color, radiance=True)]
        return cls._preset(more, base_color=0, specular=0, emissive=radiance)

    @classmethod
    def specular_glossiness(
        cls,
        diffuse: Color | None = None,
        specular: Color = 1.0,
        glossiness: float = 1.0,
        diffuse_texture: TextureLike | None = None,
        specular_glossiness_texture: TextureLike | None = None,
        **more: Any,
    ) -> Self:
        """glTF's older model. The second texture has the specular colour in RGB and glossiness in alpha."""
        texture = as_texture("specular_glossiness_texture", specular_glossiness_texture)
        return cls._preset(
            more,
            base_color=None if diffuse is None else parse_color("diffuse", diffuse),
            base_color_texture=as_texture("diffuse_texture", diffuse_texture),
            ior=0,
            specular_color=parse_rgb("specular", specular),
            roughness=1 - checks.number("glossiness", glossiness, 0, 1),
            specular_color_texture=texture,
            glossiness_texture=texture,
        )

    @classmethod
    def _preset(cls, overrides: dict[str, Any], **arguments: Any) -> Self:
        return cls(**arguments | overrides)


class Phong(BaseMaterial):
    """A diffuse colour under Blinn's highlight.

    Attributes:
        diffuse: linear RGBA. Light grey by default, or white under a texture.
        specular: the highlight's linear RGB; one number means grey.
        shininess: the highlight's exponent.
        shading: where light is computed: each pixel ("phong"), corner ("gouraud") or face ("flat").
        diffuse_texture: multiplies `diffuse`.
        double_sided, alpha_mode, alpha_cutoff, decal: as in `Material`.
    """

    diffuse: RGBA
    specular: RGB
    shininess: float
    shading: Shading
    diffuse_texture: Texture | None

    def __init__(
        self,
        diffuse: Color | None = None,
        specular: Color = 0.25,
        shininess: float = 32,
        shading: str = "phong",
        diffuse_texture: TextureLike | None = None,
        double_sided: bool = True,
        *,
        alpha_mode: str | None = None,
        alpha_cutoff: float = 0.5,
        decal: bool = False,
        name: str | None = None,
    ) -> None:
        self._store(
            "diffuse",
            alpha_mode,
            diffuse=None if diffuse is None else parse_color("diffuse", diffuse),
            specular=parse_rgb("specular", specular),
            shininess=checks.number("shininess", shininess, 0),
            shading=checks.choice("shading", shading, get_args(Shading)),
            diffuse_texture=as_texture("diffuse_texture", diffuse_texture),
            double_sided=checks.flag("double_sided", double_sided),
            alpha_cutoff=checks.number("alpha_cutoff", alpha_cutoff, 0),
            decal=checks.flag("decal", decal),
            name=checks.label("name", name),
        )


def roughness_of(shininess: Any) -> Any:
    """The roughness whose lobe is as wide as that of Blinn's exponent (Walter et al. 2007)."""
    return (2 / (shininess + 2)) ** 0.25


def _has_transparency(texture: Texture | None) -> bool:
    if texture is None or texture.image.pixels.shape[2] < 4:
        return False
    alpha = texture.image.pixels[..., 3]
    return bool(alpha.min() < (1 if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max))
