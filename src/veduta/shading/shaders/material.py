"""The `shader` decorator, and the materials that it makes. Tracing is imported when the first is made."""

import functools
import inspect
import sys
from collections.abc import Callable, Hashable
from types import FunctionType
from typing import TYPE_CHECKING, Any, Self, get_args, overload

import numpy as np

from veduta import checks
from veduta.scene.materials import AlphaMode, BaseMaterial, Material
from veduta.shading.materials import PackedMaterial, pack_material
from veduta.shading.surface import NEEDS_FACE_NORMAL, NEEDS_HIT, NEEDS_POSITION, NEEDS_UV
from veduta.shading.textures import pack_alpha, pack_texture

if TYPE_CHECKING:
    from veduta.shading.shaders.writing import Program


class ShaderError(ValueError):
    """A mistake in a shader. `path` and `line` say where, `cause` says what, and `text` is that line."""

    def __init__(self, path: str, line: int, cause: str, text: str = "") -> None:
        super().__init__(path, line, cause, text)
        self.path, self.line, self.cause, self.text = path, line, cause, text

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}: {self.cause}" + (self.text and f"\n    {self.text}")


def _alpha_mode(name: str, value: object) -> object:
    return checks.choice(
        name, value.lower() if isinstance(value, str) else value, (*get_args(AlphaMode), None)
    )


#: Each option's default, and its check.
_OPTIONS: dict[str, tuple[Any, Callable[[str, Any], Any]]] = {
    "unlit": (False, checks.flag),
    "double_sided": (True, checks.flag),
    "alpha_mode": (None, _alpha_mode),
    "alpha_cutoff": (0.5, lambda name, value: checks.number(name, value, 0)),
    "decal": (False, checks.flag),
    "fallback": (Material(), lambda name, value: checks.instance(name, value, Material)),
    "name": (None, checks.label),
}


def _checked_options(given: dict[str, Any]) -> dict[str, Any]:
    return {name: _OPTIONS[name][1](name, value) for name, value in given.items()}


class ShaderMaterial(BaseMaterial):
    """A shader, with values for its parameters. Call a `Shader` to make one.

    Attributes:
        shader: what made it.
        fallback: a plain `Material`, for whatever cannot run a shader.
        unlit, double_sided, alpha_mode, alpha_cutoff, decal, name: see `shader`.
    """

    shader: "Shader"
    fallback: Material
    unlit: bool
    _program: "Program"

    def __init__(self, shader: "Shader", program: "Program", arguments: dict[str, Any]) -> None:
        vars(self).update({name: arguments[name] for name in _OPTIONS})
        vars(self).update(
            alpha_mode=arguments["alpha_mode"] or ("blend" if program.has_alpha else "opaque"),
            has_base_color=True,
            shader=shader,
            _program=program,
            _arguments=arguments,
        )

    @property
    def parameters(self) -> dict[str, Any]:
        """The shader's arguments, as checked."""
        return {name: value for name, value in self._arguments.items() if name not in _OPTIONS}

    def replace(self, **changes: Any) -> Self:
        """A copy with some parameters or options changed."""
        if changes.keys() <= _OPTIONS.keys():
            return type(self)(self.shader, self._program, self._arguments | _checked_options(changes))
        return self.shader(**self._arguments | changes)  # type: ignore[return-value]

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(self.shader, **self._arguments), ()

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{self.shader.function.__name__}({', '.join(given)})"


class Shader:
    """A function of the surface point. Call it with its other arguments, and any options, for a material."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        from veduta.shading.shaders.sources import source_of

        if not isinstance(function, FunctionType):
            raise TypeError(f"a shader must be a Python function, got {checks.describe(function)}")
        functools.update_wrapper(self, function)
        self.function = function
        self.options = {name: default for name, (default, _) in _OPTIONS.items()} | _checked_options(options)
        source_of(function)  # now, before the file can change

        named = list(inspect.signature(function, follow_wrapped=False).parameters.values())
        if not named or any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in named):
            raise self._error("a shader takes the surface, and then parameters that each have a name")
        if taken := [each.name for each in named[1:] if each.name in _OPTIONS]:
            raise self._error(f"`{taken[0]}` is an option of every shader: give the parameter another name")
        self._surface = named[0].name
        self._signature = inspect.Signature(
            [each.replace(kind=max(each.kind, each.POSITIONAL_OR_KEYWORD)) for each in named[1:]]
        )
        # Parameters whose values a trace needs, such as the count of a loop.
        self._fixed: frozenset[str] = frozenset()
        self._programs: dict[Hashable, tuple[Program, list[Callable[[], bool]]]] = {}

    def __call__(self, /, *arguments: Any, **named: Any) -> ShaderMaterial:
        from veduta.shading.shaders.parameters import checked

        options = _checked_options({name: named.pop(name) for name in _OPTIONS if name in named})
        try:
            bound = self._signature.bind(*arguments, **named)
        except TypeError as error:
            known = ", ".join(self._signature.parameters) or "none"
            raise TypeError(f"{self.function.__name__}: {error}; its parameters are {known}") from None
        bound.apply_defaults()
        values = {name: checked(name, value) for name, value in bound.arguments.items()}
        try:
            return ShaderMaterial(self, self._program_for(values), values | self.options | options)
        except ShaderError as error:
            raise error.with_traceback(None) from None  # the tracer's own frames would tell the user nothing

    def _program_for(self, values: dict[str, Any]) -> "Program":
        from veduta.shading.shaders import flow, inputs, parameters, tracing, writing

        fixed = {name: value for name, value in values.items() if name in self._fixed}
        key = tuple(map(parameters.form_of, values.values())), repr(fixed)
        if (known := self._programs.get(key)) and all(holds() for holds in known[1]):
            return known[0]
        given = {name: parameters.stand_in(name, value) for name, value in values.items()} | fixed
        context = flow.Context()
        try:
            rgba = tracing.trace(self.function, {self._surface: inputs.SurfacePoint()} | given, context)
        except ShaderError as error:
            if not (needed := parameters.needed_by(error.__cause__) - fixed.keys()):
                raise
            self._fixed |= needed
            return self._program_for(values)
        try:
            program = writing.Program(rgba)
        except (ValueError, OverflowError) as error:
            raise self._error(str(error)) from None
        self._programs[key] = program, context.guards
        return program

    def _error(self, cause: str) -> ShaderError:
        code = self.function.__code__
        return ShaderError(code.co_filename, code.co_firstlineno, cause)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name if the decorator took the function's place, and otherwise through the function."""
        module, name = sys.modules.get(self.function.__module__), self.function.__qualname__
        if functools.reduce(lambda owner, part: getattr(owner, part, None), name.split("."), module) is self:  # type: ignore[comparison-overlap]
            return name
        return Shader, (self.function, self.options)

    def __repr__(self) -> str:
        return f"<Shader {self.function.__name__}{self._signature}>"


@overload
def shader(function: Callable[..., Any], /, **options: Any) -> Shader: ...
@overload
def shader(**options: Any) -> Callable[[Callable[..., Any]], Shader]: ...
def shader(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Turn a function of the surface point, which returns linear RGB or RGBA, into a maker of materials.

        @vd.shader
        def matt(surface, color=(0.8, 0.2, 0.2)):
            light = sum(each.strength * max(surface.normal @ each.direction, 0) for each in surface.lights)
            return color * (surface.ambient + light)

        scene.add(mesh, material=matt("#4080ff"))

    These options may be given here, or for each material:
        unlit: show the result as it is, without exposure or tone mapping.
        double_sided, alpha_cutoff, decal, name: as in `Material`.
        alpha_mode: by default "blend" if the function returns an alpha, and otherwise "opaque".
        fallback: a plain `Material`, for whatever cannot run a shader.
    """
    for name in options:
        checks.choice("a shader's option", name, _OPTIONS)
    return functools.partial(Shader, options=options) if function is None else Shader(function, options)


@pack_material.register
def _pack_shader(material: ShaderMaterial) -> PackedMaterial:
    from veduta.shading.shaders.runtime import PackedShader
    from veduta.shading.shaders.values import flatten
    from veduta.shading.shaders.writing import stage_of

    program, values = material._program, material._arguments
    needs, textures = program.needs, []
    if program.uses_lights and material.unlit:  # what lights and shadows read is provided only if it is lit
        needs |= NEEDS_POSITION | NEEDS_HIT | NEEDS_FACE_NORMAL
    for name, channels, is_batched in program.textures:
        texture = values[name]
        is_alpha = channels == "alpha"
        textures.append(
            pack_alpha(texture) if is_alpha else pack_texture(texture, is_color=channels == "color")
        )
        needs |= NEEDS_UV << texture.uv_set if is_batched else 0
    flat = {name: flatten(values[name]) for name in {each.parameter for each in program.numbers}}
    return PackedShader(
        stage=stage_of(program.color).address,
        alpha_stage=0 if material.alpha_mode == "opaque" else stage_of(program.alpha).address,
        is_masked=material.alpha_mode == "mask",
        cutoff=material.alpha_cutoff,
        needs=needs,
        is_lit=not material.unlit,
        numbers=np.array([flat[name][place] for name, place in program.numbers], np.float32),
        textures=textures,
    )
