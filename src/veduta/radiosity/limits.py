"""How large a scene radiosity takes."""

import numpy as np
from numpy.typing import NDArray

from veduta.scene.snapshot import Layout

#: Counting every instance. Each takes about three kilobytes while it is baked.
MAX_FACES = 4_000_000


def face_counts(layout: Layout) -> NDArray[np.intp]:
    """For each row of a layout of meshes."""
    return np.array([len(mesh.faces) for mesh in layout.meshes], np.intp)[layout.mesh_index]


def check_size(layout: Layout) -> None:
    """Refuse a layout of meshes that has too many triangles."""
    if (total := int(face_counts(layout).sum())) > MAX_FACES:
        raise ValueError(f"the scene has {total:,} triangles; radiosity takes at most {MAX_FACES:,}")
