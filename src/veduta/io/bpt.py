"""BPT: a count of Bézier patches, then for each its two degrees and a line for every control point."""

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.io.rows import Rows, read_rows
from veduta.io.source import Source
from veduta.io.text import as_text, without_invisibles
from veduta.modeling.bezier import tessellate
from veduta.scene import Scene

MAX_DEGREE = 64
# A share of the model's size. It is finer than `tessellate`'s own, since the patches are not kept.
_TOLERANCE = 2.5e-4


def read(source: Source) -> Scene:
    """One mesh, which faces outwards."""
    patches, scene = _patches(read_rows(as_text(without_invisibles(source.data)), 0)), Scene(up="z")
    if patches:
        points = np.concatenate([patch.reshape(-1, 3) for patch in patches])
        tolerance = _TOLERANCE * float(np.linalg.norm(np.ptp(points, axis=0))) or None
        mesh = tessellate(patches, tolerance)
        # The format does not say which side is the front.
        if mesh.volume < 0:  # as if u and v were swapped
            assert mesh.normals is not None and mesh.uv is not None
            mesh = Mesh(mesh.vertices, mesh.faces[:, ::-1], normals=-mesh.normals, uv=mesh.uv[:, ::-1])
        scene.add(mesh, name=source.name)
    return scene


def _patches(rows: Rows) -> list[NDArray[np.float64]]:
    lengths = np.diff(rows.starts)

    def whole_numbers(row: int, count: int, meaning: str, least: int, most: int) -> list[int]:
        if row >= len(lengths):
            raise ValueError(f"cut off: it ends before {meaning}")
        values = rows.numbers[rows.starts[row] : rows.starts[row + 1]]
        if (
            len(values) != count
            or not ((values == np.floor(values)) & (least <= values) & (values <= most)).all()
        ):
            raise ValueError(f"{rows.place(row)}: expected {meaning}, from {least} to {most:,}")
        return [int(value) for value in values]

    (count,), row, patches = whole_numbers(0, 1, "the number of patches", 0, 2**31), 1, []
    for number in range(1, count + 1):
        m, n = whole_numbers(row, 2, f"the two degrees of patch {number} of {count}", 1, MAX_DEGREE)
        first, row = row + 1, row + 1 + (m + 1) * (n + 1)
        if row > len(lengths):
            raise ValueError(f"cut off: it ends within patch {number} of {count}")
        if (is_wrong := lengths[first:row] != 3).any():
            raise ValueError(
                f"{rows.place(first + int(is_wrong.argmax()))}: expected a point of three numbers"
            )
        points = rows.numbers[rows.starts[first] : rows.starts[row]].reshape(-1, 3)
        if (is_wrong := ~np.isfinite(points).all(axis=1)).any():
            raise ValueError(f"{rows.place(first + int(is_wrong.argmax()))}: the point is not finite")
        patches.append(points.reshape(m + 1, n + 1, 3))
    if row < len(lengths):
        raise ValueError(f"{rows.place(row)}: it holds more than the {count} patches declared")
    return patches
