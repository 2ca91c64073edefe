"""`Reduction`: a mesh on its way to fewer faces."""

import math

import numpy as np

from veduta.geometry import Mesh
from veduta.geometry.topology import NONE, first_coincident
from veduta.modeling.coarsening.collapsing import price, sweep
from veduta.modeling.coarsening.preparing import prepare
from veduta.modeling.coarsening.wedges import find_wedges, rebuilt
from veduta.simd import run_tasks, tasks_for

# The share of the vertices that one sweep tries. With fewer, the order is nearer to cheapest first.
_SHARE = 0.3
# How many costs are enough to find that share's.
_SAMPLES = 4096
# Cosines of how far a face may turn from its first normal. The second serves once nothing else is left.
_LEAST_FACING = (0.2, -0.5)


class Reduction:
    """It can be taken further again and again, and always measures against the original."""

    def __init__(self, mesh: Mesh, *, is_probed: bool = False) -> None:
        """If `is_probed`, it measures the middles of edges and faces too, which takes a few times as long."""
        places = first_coincident(mesh.vertices)
        self._mesh, self._unit = mesh, math.dist(*mesh.bounds) or 1.0
        self._wedges, self._corners = find_wedges(mesh, places), places[mesh.faces]
        self._surface = prepare(mesh, self._corners, self._wedges, self._unit, is_probed)
        self._costs, self._is_stale = np.empty(len(places)), np.ones(len(places), np.uint8)
        self._surface.update(costs=self._costs, is_stale=self._is_stale)
        self._budget = 0.0

    @property
    def face_count(self) -> int:
        return self._surface.face_count

    @property
    def error(self) -> float:
        """A bound on the error at the original's vertices, and along its borders and seams."""
        return self._surface.error * self._unit

    def reduce(self, faces: int, error: float = math.inf) -> None:
        """Go on until at most `faces` are left, or no vertex can be removed within `error`."""
        surface, costs = self._surface, self._costs
        for least_facing in _LEAST_FACING:
            while surface.face_count > faces:
                run_tasks(price, tasks_for(len(costs), 8192), surface)
                if not len(finite := costs[costs < math.inf]):
                    break
                # Near the goal, try few more than are needed, or those first in memory would go first.
                share = min(_SHARE, max((surface.face_count - faces) / len(finite), 0.02))
                sample = finite[:: len(finite) // _SAMPLES + 1]
                rank = int(share * len(sample))
                self._budget = max(self._budget, float(np.partition(sample, rank)[rank]))
                sweep(surface, faces, self._budget, error / self._unit, least_facing)
            if surface.face_count <= faces or error < math.inf:
                return
            self._is_stale[self._corners[self._corners != NONE]] = 1

    def result(self) -> Mesh:
        """The mesh as it is now."""
        faces = np.flatnonzero(self._corners[:, 0] != NONE)
        return rebuilt(self._mesh, self._wedges, faces)
