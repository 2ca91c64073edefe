"""Ten million queries: how many rays leak out of a closed mesh, and how much memory one call takes."""

from collections import Counter
from functools import partial

import numpy as np

from benchmarks import questions
from benchmarks.model import orbited
from benchmarks.process import isolated
from benchmarks.report import Verdict, at_most
from benchmarks.scenes import rippled_torus
from benchmarks.suites.indexes import INDEXES
from benchmarks.suites.memory import MB, peak_megabytes

MILLION = 1_000_000
GRID = (200, 90)

# The bytes in one result. `Hits` keeps a distance, two ids and two weights; `AllHits` adds the ray's number.
RESULT_BYTES = {
    "raycast": 20,
    "raycast_all": 28,
    "occluded": 1,
    "closest_point": 20,
    "signed_distance": 4,
    "contains": 1,
}


def escapes(options):
    """Rays that get out of a closed mesh, aimed at its edges and vertices"""
    count = _count(options)
    escaped = isolated(count_escapes, count)
    print(*(f"{name}: {number:,}" for name, number in escaped.items()), sep="; ")
    return [
        Verdict(
            f"Escapes of {count:,} rays, {index}",
            f"{escaped[index]:,} (Open3D: {escaped['Open3D']:,})",
            "0",
            escaped[index] == 0,
        )
        for index in INDEXES
    ]


def memory(options):
    """The memory of ten million queries in one call, beyond their inputs and results"""
    count = _count(options)
    return [
        at_most(f"Extra memory, {query} of {count:,}", isolated(extra_megabytes, query, count), 200, "MB")
        for query in RESULT_BYTES
    ]


def _count(options):
    return MILLION if options.quick else 10 * MILLION


def count_escapes(count):
    from benchmarks.tracers import open3d, veduta

    torus = questions.subject_of("torus", orbited([rippled_torus(*GRID)]))
    points = questions.points_in_box(torus, 0)
    inside = points[np.hypot(np.hypot(points[:, 0], points[:, 1]) - 1, points[:, 2]) < 0.35]
    ours, theirs = veduta.build(torus.model.parts), open3d.build(torus.vertices, torus.faces)
    casts = {index: partial(veduta.first_hit, ours, index=index) for index in INDEXES}
    casts["Open3D"] = lambda rays: open3d.first_hit(theirs, open3d.pack(*rays))
    escaped = Counter()
    for seed in range(count // MILLION):
        rays = questions.rays_at_edges(torus, seed, MILLION, inside)
        escaped.update({name: int(np.isinf(cast(rays)).sum()) for name, cast in casts.items()})
    return escaped


def extra_megabytes(name, count):
    """The peak resident size, less the size before the call and the results."""
    import psutil

    import veduta as vd

    torus, query = rippled_torus(*GRID), getattr(vd, name)
    mesh = vd.Mesh(torus.vertices, torus.faces)
    # Made in place, so that no temporary sets the peak.
    inputs = np.random.default_rng(0).random(
        (2 if name.startswith(("ray", "occ")) else 1, count, 3), np.float32
    )
    inputs -= 0.5
    inputs *= np.float32([3, 3, 1])
    query(mesh, *inputs[:, :100])
    before = psutil.Process().memory_info().rss / MB
    answer = query(mesh, *inputs)
    return peak_megabytes() - before - RESULT_BYTES[name] * len(getattr(answer, "distance", answer)) / MB
