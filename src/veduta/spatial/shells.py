"""What winding numbers need of a mesh beside its tree: the weights of its faces, and its open edges.

A short rim is kept as it is. A long one is spanned by a cap of triangles, so that its far parts can be
taken as dipoles.
"""

from math import pi
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.local import groups_of, lanes_from, local_points
from veduta.geometry.topology import NONE
from veduta.simd import (
    WIDTH,
    Array,
    Exact3,
    Int32,
    Reference,
    Single,
    Struct,
    Uniform3,
    cross,
    dot,
    empty,
    kernel,
    lane_index,
    sqrt,
    store_vec3,
    where,
)
from veduta.spatial.bvh import Tree, thorough_tree
from veduta.spatial.dipoles import Dipoles, Pole, exact, fit_dipoles, leaf_poles
from veduta.spatial.orientation import orientation_of

# Past so many open edges, a cap is quicker.
_LONGEST_RIM = 160


class Rim(Struct):
    """WIDTH open edges. Unused places have no length."""

    start: Annotated[Array[Single], 3 * WIDTH]
    end: Annotated[Array[Single], 3 * WIDTH]


class Shell(Struct):
    """In the mesh's local space. The first three fields are those of `Orientation`."""

    weights: Array[Single]
    open_area: float
    guessed_area: float
    is_open: bool
    whole: Pole  # the mesh, seen from outside its box
    rim: Array[Rim]

    has_cap: bool  # in place of `rim`
    cap: Reference[Tree]
    cap_unit: float  # local units for one of the cap's own; a power of two
    dipoles: Array[Dipoles]  # for each node of the cap


def shell_of(mesh: Mesh) -> Shell:
    """Use as `mesh.derived(shell_of)`."""
    weights, edges, _, open_area, guessed_area = orientation_of(mesh)
    shell = Shell(weights=weights, open_area=open_area, guessed_area=guessed_area, is_open=len(edges) > 0)
    if shell.is_open:
        points = mesh.derived(local_points).points
        _fit_whole(shell, points, edges)
        if len(edges) <= _LONGEST_RIM:
            shell.update(rim=empty(groups_of(len(edges)), Rim.dtype))
            _fill_rim(shell.rim, points, edges)
        else:
            cap = _cap(points, edges)
            tree, unit = thorough_tree(cap), cap.derived(local_points).unit
            shell.update(has_cap=True, cap=tree, cap_unit=unit, dipoles=fit_dipoles(tree, leaf_poles(tree)))
    return shell


def _cap(points: NDArray[np.float32], edges: NDArray[np.int32]) -> Mesh:
    """Triangles whose border is the rim. They may cross anything."""
    faces, (links, loop) = np.empty((len(edges), 3), np.int32), np.empty((2, len(edges)), np.int32)
    count = _span_loops(edges, np.full(len(points), NONE, np.int32), links, loop, faces)
    return Mesh(points.take(faces[:count].ravel(), axis=0), np.arange(3 * count).reshape(-1, 3))


@kernel
def _span_loops(
    edges: Array[Int32], heads: Array[Int32], links: Array[Int32], loop: Array[Int32], faces: Array[Int32]
) -> int:
    """As many edges leave each vertex as reach it, so a walk along them can only end where it began."""
    for edge in range(len(links)):
        links[edge], heads[edges[2 * edge]] = heads[edges[2 * edge]], edge
    count = 0
    for first in range(len(links)):
        vertex, size = edges[2 * first], 0
        while heads[vertex] != NONE:
            edge = heads[vertex]
            loop[size], heads[vertex] = vertex, links[edge]
            vertex, size = edges[2 * edge + 1], size + 1
        # Cutting off every other corner, again and again, makes mostly small triangles.
        while size > 2:
            for i in range(0, size - 1, 2):
                for k in range(3):
                    faces[3 * count + k] = loop[(i + k) % size]
                count += 1
            size = (size + 1) // 2
            for i in range(size):
                loop[i] = loop[2 * i]
    return count


@kernel
def _fill_rim(rim: Array[Rim], points: Array[Uniform3], edges: Array[Int32]) -> None:
    count = len(edges) // 2
    for group in range(len(rim)):
        edge, is_used = lanes_from(group, count), group * WIDTH + lane_index() < count
        store_vec3(rim[group].start, 0, WIDTH, points[edges[2 * edge]])
        store_vec3(rim[group].end, 0, WIDTH, points[edges[2 * edge + where(is_used, 1, 0)]])


@kernel
def _fit_whole(shell: Shell, points: Array[Uniform3], edges: Array[Int32]) -> None:
    """From outside, the mesh looks like any surface with the same rim, such as a cone from its middle."""
    total, perimeter = Exact3(0, 0, 0), 1e-300
    for i in range(0, len(edges), 2):
        start, end = exact(points[edges[i]]), exact(points[edges[i + 1]])
        length = sqrt(dot(end - start, end - start))
        total, perimeter = total + (start + end) * (length / 2), perimeter + length
    centre, moment, area, squared_radius = total / perimeter, Exact3(0, 0, 0), 0.0, 0.0
    for i in range(0, len(edges), 2):
        start, end = exact(points[edges[i]]) - centre, exact(points[edges[i + 1]]) - centre
        vector = cross(start, end) / 2
        moment, area = moment + vector, area + sqrt(dot(vector, vector))
        squared_radius = max(squared_radius, dot(start, start))
    pole = shell.whole
    pole.moment, pole.centre, pole.radius, pole.area = moment / (4 * pi), centre, sqrt(squared_radius), area
