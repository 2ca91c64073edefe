"""`voxelize`: from a mesh to a grid of booleans."""

import math

import numpy as np

from veduta import checks
from veduta.geometry import Mesh, Volume
from veduta.geometry.immutable import Unshared
from veduta.memory import check_room
from veduta.modeling.voxels.crossing import crossed_cells
from veduta.modeling.voxels.filling import filled_cells
from veduta.modeling.voxels.lattice import MAX_RESOLUTION, grid_around, lattice_of
from veduta.modeling.voxels.spanning import spanned_cells
from veduta.scene.foreign import Foreign
from veduta.scene.scene import Scene, as_mesh
from veduta.spatial.orientation import orientation_of

_BYTES_PER_CELL = 2  # the result, and at most as much again while it is made


def voxelize(mesh: Mesh | Scene | Foreign, resolution: int, *, solid: bool = True) -> Volume:
    """A boolean `Volume` of cubes, `resolution` along the mesh's longest side, from its least corner on.

    If `solid`, a cell is true when its centre is inside, as `contains` has it: cavities stay empty,
    overlapping parts are united, holes are spanned, and it does not matter which way the faces are wound.

    Otherwise a cell is true when the surface passes through it, so no path from face to face of empty
    cells leads through a closed one. A face that lies between two cells takes only the one behind it.
    """
    mesh, solid = as_mesh("mesh", mesh), checks.flag("solid", solid)
    resolution = checks.integer("resolution", resolution, 1, 2**53)
    if mesh.is_empty:
        return Volume(np.zeros((0, 0, 0), bool))
    grid = grid_around(mesh, resolution)
    sides = " × ".join(f"{side:,}" for side in grid.shape)
    check_room(f"a grid of {sides} voxels", _BYTES_PER_CELL * math.prod(grid.shape))
    checks.integer("resolution", resolution, 1, MAX_RESOLUTION)

    lattice = lattice_of(mesh, grid)
    if not solid:
        cells = crossed_cells(lattice, len(mesh.faces))
    elif len((orientation := orientation_of(mesh)).rim):
        cells = spanned_cells(mesh, grid, crossed_cells(lattice, len(mesh.faces)))
    else:
        cells = filled_cells(lattice, orientation.weights)
    return Volume(cells.view(Unshared), spacing=grid.pitch, origin=grid.corner + grid.pitch / 2)
