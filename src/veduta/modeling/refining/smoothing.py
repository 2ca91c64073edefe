"""`smooth`: Taubin's filter (1995), with the volume of each part restored after every pass.

The filter alone keeps the shapes that span many edges, but still shrinks coarse or thin parts.
"""

import numpy as np

from veduta import checks
from veduta.geometry.mesh import Mesh, relative
from veduta.geometry.topology import find_groups
from veduta.modeling.refining.cages import edges_of, polygon_cage
from veduta.modeling.refining.seams import places_of, shaded_across_seams
from veduta.scene.foreign import Foreign
from veduta.scene.scene import Scene, as_mesh
from veduta.simd import Array, Byte, Exact3, Int32, Struct, cross, dot, inlined, kernel, sqrt, subroutine

# With steps of equal size, forward and back, no frequency grows, however many passes there are.
_STEP = 0.5
_LAST_CORRECTIONS = 4  # Newton's steps, each of which doubles the correct digits
MAX_ITERATIONS = 10_000


class _Part(Struct):
    """A connected part of the mesh."""

    centre: Exact3
    size: int  # in vertices
    is_unsound: int  # it has no inside unless every edge of two faces is run along once in each direction
    first_volume: float  # all volumes are sixfold
    volume: float
    rate: float  # at which the volume grows as its free vertices move along their normals
    reach: float  # the square of the furthest that this pass has moved a vertex
    distance: float  # by which to move its vertices out


class _Smoothing(Struct):
    faces: Array[Int32]
    parts: Array[_Part]
    part_of: Array[Int32]  # this and the rest are by vertex
    is_border: Array[Byte]
    starts: Array[Int32]  # of its run of `neighbours`
    neighbours: Array[Int32]
    points: Array[Exact3]  # from the centre of their part
    halfway: Array[Exact3]
    normals: Array[Exact3]


def smooth(mesh: Mesh | Scene | Foreign, iterations: int = 10, *, keep_borders: bool = True) -> Mesh:
    """Even out noise and steps without shrinking. More `iterations` remove wider bumps.

    Borders, and edges of more than two faces, stay in place; without `keep_borders` they are smoothed as
    curves. Normals are computed afresh.

    Guarantee: only positions change, and coincident vertices stay so. Each consistently wound part keeps
    its volume if it is closed, or its borders are kept.
    """
    source = as_mesh("mesh", mesh)
    iterations = checks.integer("iterations", iterations, 0, MAX_ITERATIONS)
    keep_borders = checks.flag("keep_borders", keep_borders)
    if iterations == 0 or source.is_empty:
        return source
    original = source.vertices.astype(np.float64, copy=False)
    places = places_of(original)
    cage = polygon_cage(source).joined(places)
    edges = edges_of(cage)
    counts = edges.face_counts(cage)
    part_of, part_count = find_groups(len(original), edges.ends.compress(counts > 0, axis=0))
    points = original.copy()
    job = _Smoothing(
        faces=source.faces if places is None else places.take(source.faces),
        parts=np.zeros(part_count, _Part.dtype),
        part_of=part_of,
        is_border=np.zeros(len(points), np.uint8),
        starts=np.zeros(len(points) + 2, np.int32),
        neighbours=np.empty(edges.ends.size, np.int32),
        points=points,
        halfway=np.empty_like(points),
        normals=np.empty_like(points),
    )
    _list_neighbours(job, edges.ends, counts, keep_borders)
    _survey_parts(job, *cage, *edges, counts, np.zeros_like(counts))
    start = points.copy()
    for iteration in range(iterations):
        _make_pass(job, _LAST_CORRECTIONS if iteration == iterations - 1 else 1)
    points -= start  # so that what has not moved is exactly where it was
    points += original
    vertices = checks.read_only(points if places is None else points.take(places, 0))
    # A new family, since the edges that noise had made sharp are so no longer.
    result = relative(source, vertices=vertices, normals=None, tangents=None, _original=None)
    return shaded_across_seams(result, places)


@inlined
def _pulls(job: _Smoothing, vertex: int, faces: int, keep_borders: bool) -> bool:
    """Whether an edge of so many faces pulls on one of its ends."""
    return faces > 0 and (job.is_border[vertex] == 0 or (faces != 2 and not keep_borders))


@kernel
def _list_neighbours(job: _Smoothing, ends: Array[Int32], counts: Array[Int32], keep_borders: bool) -> None:
    for end in range(len(ends)):
        if counts[end // 2] != 0 and counts[end // 2] != 2:
            job.is_border[ends[end]] = 1
    for end in range(len(ends)):
        if _pulls(job, ends[end], counts[end // 2], keep_borders):
            job.starts[ends[end] + 2] += 1
    for i in range(2, len(job.starts)):
        job.starts[i] += job.starts[i - 1]
    for end in range(len(ends)):
        if _pulls(job, ends[end], counts[end // 2], keep_borders):
            job.neighbours[job.starts[ends[end] + 1]] = ends[end ^ 1]
            job.starts[ends[end] + 1] += 1


@kernel
def _survey_parts(
    job: _Smoothing,
    corners: Array[Int32],
    starts: Array[Int32],
    ends: Array[Int32],
    of_side: Array[Int32],
    is_open: Array[Byte],
    counts: Array[Int32],
    rising: Array[Int32],
) -> None:
    """Find the parts that have no inside, centre each part, and measure it."""
    for face in range(len(is_open)):
        for side in range(starts[face], starts[face + 1] if is_open[face] else 0):
            rising[of_side[side]] += 1 if corners[side] == ends[2 * of_side[side]] else 0
    for edge in range(len(counts)):
        if counts[edge] == 2 and rising[edge] != 1:
            job.parts[job.part_of[ends[2 * edge]]].is_unsound = 1
    for vertex in range(len(job.points)):
        part = job.parts[job.part_of[vertex]]
        part.centre, part.size = part.centre + job.points[vertex], part.size + 1
    for vertex in range(len(job.points)):
        part = job.parts[job.part_of[vertex]]
        job.points[vertex] -= part.centre * (1 / part.size)
    _measure(job)
    for i in range(len(job.parts)):
        job.parts[i].first_volume = job.parts[i].volume


@inlined
def _relaxed(job: _Smoothing, points: Array[Exact3], vertex: int, step: float) -> Exact3:
    """A vertex, moved a share of the way to the mean of its neighbours."""
    first, end, own, pull = job.starts[vertex], job.starts[vertex + 1], points[vertex], Exact3(0.0, 0.0, 0.0)
    for i in range(first, end):
        pull += points[job.neighbours[i]]
    return own + (pull * (1 / (end - first)) - own) * step if end > first else own


@kernel
def _make_pass(job: _Smoothing, corrections: int) -> None:
    points, halfway, parts, part_of = job.points, job.halfway, job.parts, job.part_of
    for i in range(len(parts)):
        parts[i].reach = 0.0
    for vertex in range(len(points)):
        halfway[vertex] = _relaxed(job, points, vertex, _STEP)
    for vertex in range(len(points)):
        moved, part = _relaxed(job, halfway, vertex, -_STEP), parts[part_of[vertex]]
        shift, points[vertex] = moved - points[vertex], moved
        if dot(shift, shift) > part.reach:
            part.reach = dot(shift, shift)
    # Each part's vertices move out along their normals, all by the same distance. It is held near that
    # which the filter moved them, which also holds still a part with no volume but rounding.
    for _ in range(corrections):
        _measure(job)
        for i in range(len(parts)):
            part, limit = parts[i], 2 * sqrt(parts[i].reach)
            distance = (part.first_volume - part.volume) / part.rate if part.rate > 0 else 0.0
            part.distance = min(max(distance, -limit), limit)
        for vertex in range(len(points)):
            points[vertex] += job.normals[vertex] * parts[part_of[vertex]].distance


@subroutine
def _measure(job: _Smoothing) -> None:
    """Each part's volume and rate; and unit normals, but zero ones for vertices that are not free."""
    points, faces, normals, parts = job.points, job.faces, job.normals, job.parts
    for vertex in range(len(points)):
        normals[vertex] = Exact3(0.0, 0.0, 0.0)
    for i in range(len(parts)):
        parts[i].volume, parts[i].rate = 0.0, 0.0
    for corner in range(0, len(faces), 3):
        a, b, c = faces[corner], faces[corner + 1], faces[corner + 2]
        area = cross(points[b] - points[a], points[c] - points[a])
        normals[a] += area
        normals[b] += area
        normals[c] += area
    for vertex in range(len(points)):
        part, normal = parts[job.part_of[vertex]], normals[vertex]
        rate = 0.0 if job.is_border[vertex] or part.is_unsound else sqrt(dot(normal, normal))
        part.volume, part.rate = part.volume + dot(points[vertex], normal) * (1 / 3), part.rate + rate
        normals[vertex] = normal * (1 / rate if rate > 0 else 0.0)
