"""Compile every kernel for the machine that VEDUTA_COMPILE_FOR names, into the package that is imported."""

import itertools
import struct

import numpy as np

import veduta as vd
from veduta.cli.warmup import import_kernels
from veduta.pyrender.drawing import shaders
from veduta.shading.shaders.writing import stage_of
from veduta.simd import linker, shipped
from veduta.simd.kernel import KERNELS
from veduta.simd.target import ARCHITECTURE, COMPILE_FOR, MACHINE

ELF_MACHINES = {"x86_64": 62, "aarch64": 183}


def stock_materials():
    """A material for each form that veduta.pyrender gives its shaders, while all lights count.

    The code depends on which arguments are None, and not on their values.
    """
    rgb, rgba = (1.0, 1.0, 1.0), (1.0, 1.0, 1.0, 1.0)
    texture_or_none = vd.Texture(np.zeros((1, 1, 3), np.uint8)), None
    for color_map in texture_or_none:
        yield shaders.flat(rgba, color_map)
        yield shaders.plain(rgba, color_map, ink=rgb, shows_alpha=False)
        for other_map, normal_map in itertools.product(texture_or_none, repeat=2):
            maps = dict.fromkeys(("finish_map", "occlusion_map", "emission_map"), other_map)
            numbers = {"metallic": 1.0, "roughness": 1.0, "emission": rgb, "ambient": rgb, "eye": rgba}
            yield shaders.lit(
                rgba, color_map, normal_map=normal_map, has_normals=True, lights=None, **maps, **numbers
            )


def every_kernel():
    """The kernels of all modules and of the stock shaders, by symbol."""
    import_kernels()
    for material in stock_materials():
        stage_of(material._program.color)
        stage_of(material._program.alpha)
    return {linker.symbol_of(kernel): kernel for kernel in KERNELS}


def main():
    if not COMPILE_FOR:
        raise SystemExit("This is a step of `python run.py release`.")
    kernels = every_kernel()
    for symbol, kernel in kernels.items():
        code = linker.machine_code(kernel, symbol)  # the compiler refuses code with undefined symbols
        if struct.unpack_from("<4s14xH", code) != (b"\x7fELF", ELF_MACHINES[ARCHITECTURE]):
            raise SystemExit(f"{symbol} is not an object file for {MACHINE}")
        shipped.write(symbol, code)
    print(f"{MACHINE}: {len(kernels)} kernels")


if __name__ == "__main__":
    main()
