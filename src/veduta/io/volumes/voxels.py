"""What the volume readers share: from bytes to an array, and from that to a scene."""

import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Volume
from veduta.memory import check_room
from veduta.scene import Scene

_BEST_RATIO = 1032  # that deflate can reach
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS
_PIECE = 1 << 16  # of input at a time, since zlib copies whatever follows a stream


def byte_count(shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    """The size of the voxels that a header declares."""
    if min(shape) < 0:
        raise ValueError(f"the header declares a negative size, {shape}")
    return math.prod(shape) * dtype.itemsize


def voxels_in(data: memoryview, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """An array over `data`, last axis fastest. Bytes to spare mean that the shape or the type is wrong."""
    size = byte_count(shape, dtype)
    # Editors end a file with a newline.
    if len(data) < size or len(data) > size + 2 or bytes(data[size:]).strip(b"\r\n"):
        raise ValueError(
            f"{'cut off: ' if len(data) < size else ''}the header declares {size:,} bytes of voxels "
            f"({math.prod(shape):,} of {dtype.name}), but there are {len(data):,}"
        )
    return np.frombuffer(data[:size], dtype).reshape(shape)


def inflated(data: bytes | memoryview, size: int) -> bytes:
    """zlib or gzip data that should come to `size` bytes. No more than that is ever unpacked."""
    if size > _BEST_RATIO * len(data):
        raise ValueError(
            f"the header declares {size:,} bytes, which {len(data):,} compressed ones cannot hold"
        )
    check_room("its voxels", 2.0 * size)
    pieces, missing, view = [], size, memoryview(data)
    while view and missing:  # parallel compressors write several streams, end to end
        stream = zlib.decompressobj(_ZLIB_OR_GZIP)
        while view and not stream.eof:
            try:
                pieces.append(stream.decompress(view[:_PIECE], missing + 1))
            except zlib.error as error:
                raise ValueError(f"the compressed data is damaged: {error}") from None
            if (missing := missing - len(pieces[-1])) < 0:
                raise ValueError(f"the compressed data holds more than the {size:,} bytes declared")
            view = view[min(len(view), _PIECE) - len(stream.unused_data) :]
        if not stream.eof:
            raise ValueError("cut off: the compressed data has no end")
    if missing:
        raise ValueError(f"cut off: the compressed data holds {size - missing:,} of {size:,} bytes")
    return b"".join(pieces)


def scan_scene(values: NDArray[Any], affine: NDArray[Any], name: str | None, units: str | None) -> Scene:
    """Of (X, Y, Z, channels) values, and the 4×4 matrix from their indices to the world."""
    matrix = checks.affine("its placement", affine).copy()
    spacing = np.linalg.norm(matrix[:3, :3], axis=0)
    if not spacing.all() or np.linalg.matrix_rank(matrix[:3, :3] / spacing) < 3:
        raise ValueError(
            f"its spacing and orientation flatten the voxels: their sides are {matrix[:3, :3].T.tolist()}"
        )
    matrix[:3, :3] /= spacing
    is_upright = np.array_equal(matrix[:3, :3], np.eye(3))
    volume = Volume(
        values[..., 0],
        spacing=spacing,
        origin=matrix[:3, 3] if is_upright else (0, 0, 0),
        voxel_data={"channels": values} if values.shape[3] > 1 else None,
    )
    scene = Scene(up="z", units=units)
    scene.add(volume, transform=None if is_upright else matrix, name=name)
    return scene
