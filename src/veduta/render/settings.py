"""The settings of the methods of rendering."""

from dataclasses import KW_ONLY, dataclass

from veduta import checks

#: float32 cannot tell apart more samples than this in a pixel.
MAX_SAMPLES = 1 << 24
_USUAL_SAMPLES, _SAMPLES_UNDER_A_BUDGET = 64, 1 << 16


@dataclass(frozen=True)
class Raster:
    """The rasterizer's settings.

    Attributes:
        samples: 4 for anti-aliasing, or 1 for none.
        shadows: "map", "ray", "volume", or None for no shadows.
        occlusion: whether nearby surfaces dim ambient light. A number says how near, in the scene's units.
        pattern: "opengl" puts the four samples where OpenGL has them. Depth and ids that are drawn with
            colour then come from its first sample, 1/8 pixel left of the centre and 3/8 below.
    """

    samples: int = 4
    shadows: str | None = "map"
    occlusion: bool | float = False
    pattern: str = "centred"

    def __post_init__(self) -> None:
        object.__setattr__(self, "samples", checks.choice("samples", self.samples, (1, 4)))
        checks.choice("shadows", self.shadows, ("map", "ray", "volume", None))
        checks.choice("pattern", self.pattern, ("centred", "opengl"))
        if not isinstance(self.occlusion, bool):
            object.__setattr__(self, "occlusion", checks.number("occlusion", self.occlusion, positive=True))


@dataclass(frozen=True)
class PathTracer:
    """The path tracer's settings. It is unbiased unless `denoise`, `noise` or `clamp` is set.

    Attributes:
        samples: for each pixel: 64 by default, or with `seconds` or `noise` at most 65,536.
        bounces: how often light may be scattered; 1 is direct light, and None sets no limit.
        denoise: whether to filter the picture with Open Image Denoise, which is an extra.
        seed: pictures with different seeds have independent noise.
        seconds: stop after so long. Every pixel gets at least one sample.
        noise: stop sampling wherever the standard error falls below this share of the brightness.
        clamp: hold each sample's radiance to this, after exposure: fewer sparkles, and less light.
        aperture: the lens's radius, in the scene's units, for depth of field.
        focus: the depth that is sharp; None is that of the surface nearest to the picture's middle.
        progress: whether to show a bar on stderr.
    """

    samples: int = None  # type: ignore[assignment]
    bounces: int | None = None
    denoise: bool = False
    seed: int = 0
    _: KW_ONLY
    seconds: float | None = None
    noise: float | None = None
    clamp: float | None = None
    aperture: float = 0.0
    focus: float | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        checked: dict[str, object] = {
            name: checks.number(name, value, positive=True)
            for name in ("seconds", "noise", "clamp", "focus")
            if (value := getattr(self, name)) is not None
        }
        usual = _SAMPLES_UNDER_A_BUDGET if self.seconds or self.noise else _USUAL_SAMPLES
        checked.update(
            samples=checks.integer(
                "samples", usual if self.samples is None else self.samples, 1, MAX_SAMPLES
            ),
            bounces=None if self.bounces is None else checks.integer("bounces", self.bounces, 0),
            denoise=checks.flag("denoise", self.denoise),
            seed=checks.integer("seed", self.seed),
            aperture=checks.number("aperture", self.aperture, 0),
            progress=checks.flag("progress", self.progress),
        )
        vars(self).update(checked)
