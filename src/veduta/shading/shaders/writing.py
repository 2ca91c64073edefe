"""From a traced shader to the text of its kernels, and to the kernels themselves."""

import functools
import hashlib
import math
from collections.abc import Sequence
from typing import Any

from veduta import simd
from veduta.scene.trigonometry import arctan2
from veduta.shading import angles
from veduta.shading.lights import Lighting, incident
from veduta.shading.materials import Texels, or_white, sample_batch
from veduta.shading.shaders import runtime
from veduta.shading.shaders.inputs import Lookup, Needs, Uniform
from veduta.shading.shaders.values import Loop, Scalar, Value, ancestry, is_truth
from veduta.shading.surface import Batch, footprints_of

MAX_OPERATIONS = 5000

_NAMES: dict[str, Any] = {
    **vars(simd),
    **vars(angles),
    **vars(runtime),
    **{each.__name__: each for each in (Batch, Lighting, Texels)},
    **{each.__name__: each for each in (arctan2, footprints_of, incident, or_white, sample_batch)},
    "TURNS_PER_RADIAN": 0.5 / math.pi,
    "inf": math.inf,
    "nan": math.nan,
}


class Program:
    """A traced shader: the bodies of its two stages, and what they must be given.

    Attributes:
        color, alpha: lines of kernel code.
        has_alpha: whether the alpha may be anything but 1.
        numbers, textures: what `runtime.PackedShader` must hold, in order.
        needs, uses_lights: what the stages read of the batch.
    """

    def __init__(self, rgba: Sequence[Value]) -> None:
        self.numbers: list[Uniform] = []
        self.textures: list[Lookup] = []
        self.needs, self.uses_lights = 0, False
        self.color = _Writer(self).write("emit_color(batch, group, Vec3({}, {}, {}))", rgba[:3])
        self.alpha = _Writer(self).write("emit_coverage(batch, material, group, {})", rgba[3:])
        self.has_alpha = isinstance(rgba[3], Scalar) or rgba[3] < 1


class _Writer:
    """Writes each operation once, and as far out of the loops as it can go."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.before: list[str] = []  # once for the batch
        self.body: list[str] = []  # for each group
        self.turn: list[str] = []  # for each light, in the loop being written
        self.carried: list[Scalar] = []
        self.names: dict[Scalar, str] = {}
        self.written: dict[tuple[Loop | None, str], str] = {}

    def write(self, ending: str, results: Sequence[Value]) -> str:
        order = ancestry(results)
        last_results = {each.origin: each for each in order if isinstance(each.origin, Loop)}
        for value in order:
            self.names[value] = self._define(value)
            if isinstance(value.origin, Loop) and last_results[value.origin] is value:
                self._close(value.origin)
        if len(self.written) > MAX_OPERATIONS:
            count = f"{len(self.written):,} operations, and the limit is {MAX_OPERATIONS:,}"
            raise ValueError(f"the shader is too long once its loops are written out: it has {count}")
        self.body.append(ending.format(*(self._name(each, None) for each in results)))
        return "\n".join(
            _indented([*self.before, "for group in range(batch.groups):", *_indented(self.body)])
        )

    def _name(self, value: Value, loop: Loop | None) -> str:
        if not isinstance(value, Scalar):
            code = f"Mask({-int(value)})" if is_truth(value) else f"Floats({float(value)!r})"
            return self._assign(self.before, None, code)
        if value.loop not in (None, loop):
            raise ValueError("a value from one light is kept, and used outside its loop")
        return self.names[value]

    def _assign(self, lines: list[str], loop: Loop | None, code: str) -> str:
        if (loop, code) not in self.written:
            self.written[loop, code] = name = f"v{len(self.written)}"
            lines.append(f"{name} = {code}")
        return self.written[loop, code]

    def _define(self, value: Scalar) -> str:
        if isinstance(value.origin, Loop):
            return self.names[value.operands[0]]
        if value.loop and value in value.loop.initial:
            self.carried.append(value)
            return f"carried{len(self.names)}"
        operands = [self._name(each, value.loop) for each in value.operands]
        code = value.code.format(*operands, slot=self._provide(value.origin))
        return self._assign(
            self.turn if value.loop else self.body if value.varies else self.before, value.loop, code
        )

    def _provide(self, origin: object) -> int | None:
        """See that an input will be there. Returns its place among the parameters."""
        program, slot, preparation = self.program, None, None
        if isinstance(origin, Needs):
            program.needs |= origin.fields
            program.uses_lights |= origin.is_lit
            preparation = "find_lights(batch, material, lighting)" if origin.is_lit else None
        elif isinstance(origin, Uniform):
            slot = _place(program.numbers, origin)
        elif isinstance(origin, Lookup):
            slot = _place(program.textures, origin)
            if origin.is_batched:
                preparation = f"texels_{slot} = sample_batch(local(Texels), batch, textures[{slot}])"
        if preparation and preparation not in self.before:
            self.before.insert(0, preparation)
        return slot

    def _close(self, loop: Loop) -> None:
        names = [self.names[each] for each in self.carried]
        for name, each in zip(names, self.carried, strict=True):
            self.body.append(f"{name} = {self._name(loop.initial[each], None)}")
            self.turn.append(f"next_{name} = {self._name(loop.following[each], loop)}")
        self.turn += [f"{name} = next_{name}" for name in names]
        self._provide(Needs(is_lit=True))
        self.body += ["for light in range(batch.light_count):", *_indented(self.turn)]
        self.turn, self.carried = [], []


def _place(items: list[Any], item: object) -> int:
    if item not in items:
        items.append(item)
    return items.index(item)


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


@functools.cache
def stage_of(body: str) -> simd.Kernel:
    """The kernel for one of a program's stages."""
    # The cache of machine code knows a kernel by its name and its file, so the name must tell its text.
    name = f"shader_{hashlib.sha256(body.encode()).hexdigest()[:32]}"
    text = (
        f"def {name}(batch: Batch, material: PackedShader, lighting: Lighting) -> None:\n"
        f"    numbers, textures = material.numbers, material.textures\n{body}"
    )
    namespace = dict(_NAMES)
    exec(compile(text, __file__, "exec"), namespace)
    return simd.kernel(namespace[name])
