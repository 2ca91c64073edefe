"""NPY: one NumPy array, taken as values[x, y, z]. Nothing is ever unpickled."""

import io
import tokenize

from numpy.lib import format as npy

from veduta.geometry import Volume
from veduta.geometry.immutable import Unshared
from veduta.io.source import Source
from veduta.io.volumes.voxels import reordered, voxels_in
from veduta.scene import Scene


def read(source: Source) -> Scene:
    file = io.BytesIO(source.data)
    try:
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(file)
    except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError) as error:
        raise ValueError(f"not a valid NPY header: {str(error).splitlines()[0]}") from None
    if dtype.kind not in "fiub":
        raise ValueError(f"a volume holds real numbers or booleans, but this array holds {dtype}")
    sides = list(shape)
    while len(sides) > 3 and 1 in sides:  # a batch or a channel of one
        sides.remove(1)
    if len(sides) != 3:
        raise ValueError(f"a volume has three axes, but this array has shape {shape}")
    data = memoryview(source.data)[file.tell() :]
    values = voxels_in(data, tuple(sides[::-1] if is_fortran else sides), dtype)
    scene = Scene()
    # The file's bytes never change, and hold little else, so they need no copy if they lie as kernels want.
    kept = reordered(values.T) if is_fortran else values.view(Unshared) if values.flags.aligned else values
    scene.add(Volume(kept), name=source.name)
    return scene
