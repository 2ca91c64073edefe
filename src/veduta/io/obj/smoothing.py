"""Smoothing groups: faces share a normal at a vertex if they are in the same group."""

import numpy as np

from veduta.geometry import Mesh, Polygons
from veduta.geometry.normals import indexed_normals
from veduta.geometry.welding import weld
from veduta.io.obj.scan import ABSENT, FACE, Contents


def smoothed(contents: Contents, *, is_one_mesh: bool) -> tuple[Contents, bool | None]:
    """`contents` with the normals that its groups imply, or else the `smooth` of `Mesh` that says the same.

    Normals are found before the file is cut into meshes, so that no seam shows between two materials.
    """
    is_face, given = contents.kinds == FACE, contents.normal_index
    if not len(contents.groups) or not is_face.any() or (len(given) and given.min() != ABSENT):
        return contents, None
    groups, sizes = contents.groups[is_face], contents.sizes[is_face]
    if not len(given) and groups.min() == groups.max() and (is_one_mesh or groups[0] == 0):
        return contents, bool(groups[0])

    # Give each group vertices of its own, and smooth every edge that is left. A flat face is a group alone.
    groups = np.where(groups == 0, ~np.arange(len(groups), dtype=np.int32), groups)
    is_of_face = np.repeat(is_face, contents.sizes)
    vertices, corners = weld(np.column_stack([contents.position_index[is_of_face], np.repeat(groups, sizes)]))
    apart = Mesh(contents.positions.take(vertices[:, 0], axis=0), Polygons(corners, sizes), smooth=True)
    normals = indexed_normals(apart).normals[: 3 * len(vertices)].reshape(-1, 3)

    index = np.full(len(is_of_face), ABSENT, np.int32)
    index[is_of_face] = corners + len(contents.normals)
    if len(given):
        index = np.where(given == ABSENT, index, given)
    return contents._replace(normals=np.concatenate([contents.normals, normals]), normal_index=index), None
