"""Pictures at the extremes: tiny and huge, of many nodes, of long thin triangles, from inside."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks import extremes, mesa, pictures
from benchmarks.process import isolated
from benchmarks.race import Result, at_worst, on_average
from benchmarks.report import at_most
from benchmarks.suites.phong import TOLERANCE
from benchmarks.timing import take_turns, timed

ROW = "{:<16}{:>11}{:>11}{:>11}{:>13}{:>8}{:>19}{:>8}{:>11}{:>8}  {}"
HD, VGA = (1920, 1080), (640, 480)
_VIEWS = 256


class Corner(NamedTuple):
    model: Callable  # from `count` to a Model
    count: int
    quick_count: int
    size: tuple[int, int] = HD
    moves: bool = False  # whether every node gets a new pose in every frame
    one_by_one: bool = False  # whether instances are made by a loop of `scene.add`, as in most programs


CORNERS = {
    "tiny picture": Corner(extremes.one_mesh, 1000, 1000, (16, 16)),
    "8K picture": Corner(extremes.one_mesh, 100_000, 100_000, (7680, 4320)),
    "shared nodes": Corner(extremes.shared_nodes, 50_000, 50_000),
    "shared, looped": Corner(extremes.shared_nodes, 50_000, 50_000, one_by_one=True),
    "shared, moved": Corner(extremes.shared_nodes, 50_000, 50_000, moves=True),
    "distinct nodes": Corner(extremes.distinct_nodes, 50_000, 10_000),
    "distinct, moved": Corner(extremes.distinct_nodes, 50_000, 10_000, moves=True),
    "huge mesh": Corner(extremes.one_mesh, 20_000_000, 2_000_000),
    "fan": Corner(extremes.fan, 20_000, 5000),
    "slivers": Corner(extremes.slivers, 10_000, 2500),
    "cylinder": Corner(extremes.cylinder, 20_000, 5000),
    "inside": Corner(extremes.inside, 200_000, 200_000),
    "textures": Corner(extremes.textures, 500, 500),
    "overdraw": Corner(extremes.overdraw, 1000, 200, VGA),
}
GROWING = "shared nodes", "shared, moved", "distinct nodes", "fan", "slivers", "cylinder", "overdraw"


def run(options):
    """Extreme models, views and sizes, against llvmpipe"""
    frames, firsts = isolated(measure, options, environment=mesa.environment(options.mesa))
    subject = "Corners against llvmpipe"
    return [
        on_average(subject, frames, 3),
        at_worst(subject, frames, 1),
        at_worst(f"{subject}, from arrays to the first picture", firsts, 1),
    ]


def growth(options):
    """How the time of a frame grows with ten times the nodes or triangles"""
    print(f"{'':<16}{'count':>11}{'ms':>9}{'a tenth':>9}{'a hundredth':>13}")
    steps = {}
    for name in GROWING:
        corner = CORNERS[name]
        count = corner.quick_count if options.quick else corner.count
        draws = [_with_veduta(corner, corner.model(count // part)) for part in (1, 10, 100)]
        for draw in draws:
            draw(0)
        large, usual, tiny = take_turns(draws, options.seconds, turn=3)
        print(f"{name:<16}{count:>11,}{1e3 * large:>9.2f}{1e3 * usual:>9.2f}{1e3 * tiny:>13.2f}")
        steps[name] = max(large / usual, usual / tiny)
    worst = max(steps, key=steps.get)
    # Ten times the data falls out of a cache that held a tenth of it.
    return [at_most(f"Time for ten times the work, worst case ({worst})", steps[worst], 15, "x")]


def measure(options, names=tuple(CORNERS)):
    """Return two lists of Results: for a frame, and for building the scene and drawing it once."""
    from benchmarks.renderers import llvmpipe, veduta

    print(f"{veduta.describe()}; {llvmpipe.describe()}")
    titles = "count", "size", "veduta ms", "llvmpipe ms", "ratio", "first, ms", "ratio", "depth off", "colour"
    print(ROW.format("", *titles, ""))
    for model in extremes.one_mesh(100), extremes.textures(1):  # so that no row pays for loading code
        for side in _with_veduta, _with_llvmpipe:
            side(CORNERS["tiny picture"], model)(0)
    rows = [_race(name, CORNERS[name], options) for name in names]
    return [frame for frame, _ in rows], [first for _, first in rows]


def _race(name, corner, options):
    count = corner.quick_count if options.quick else corner.count
    model = _with_views_ready(corner.model(count))

    def first_picture(side):
        draw = side(corner, model)
        return draw, draw(0)

    (our_first, (ours, our_picture)), (their_first, (theirs, their_picture)) = (
        timed(first_picture, side) for side in (_with_veduta, _with_llvmpipe)
    )
    agreed, wrong_share, levels = pictures.compare(our_picture, their_picture, TOLERANCE)
    if options.pictures:
        pictures.save(options.pictures / f"corners-{name}.png", our_picture, their_picture)
    theirs(1, 1)  # its other way to depth has yet to be compiled
    rivals = ours, theirs, lambda number: theirs(number, 1)
    our_time, *their_times = take_turns(rivals, options.seconds, options.least_turns, turn=3)
    frame, first = min(their_times) / our_time, their_first / our_first
    times = f"{1e3 * our_time:.2f}", f"{1e3 * min(their_times):.2f}", f"{frame:.2f}x"
    firsts = f"{1e3 * our_first:.1f} / {1e3 * their_first:.1f}", f"{first:.2f}x"
    differences = f"{wrong_share:.2%}", f"{levels:.2f}", "" if agreed else "PICTURES DIFFER"
    size = "{}x{}".format(*corner.size)
    print(ROW.format(name, f"{count:,}", size, *times, *firsts, *differences).rstrip(), flush=True)
    return Result(name, frame, agreed), Result(name, first, agreed)


def _with_views_ready(model):
    """Working out a pose takes as long as drawing a tiny picture, and is neither side's work."""
    poses = [model.pose(number) for number in range(_VIEWS)]
    return replace(model, pose=lambda number: poses[number % _VIEWS])


def _poses_by_frame(model):
    """Two sets of poses in turn, made beforehand."""
    poses = np.concatenate([part.poses for part in model.parts])
    both = np.roll(poses, 1, axis=0), poses
    return lambda number: both[number % 2]


def _with_veduta(corner, model):
    from benchmarks.renderers import veduta

    scene = veduta.build(model, veduta.phong, corner.one_by_one)
    draw = veduta.drawing(scene, model, corner.size, 1)
    if not corner.moves:
        return draw
    ids, poses_at = range(sum(len(part.poses) for part in model.parts)), _poses_by_frame(model)

    def move_and_draw(number):
        scene.set_transforms(ids, poses_at(number))
        return draw(number)

    return move_and_draw


def _with_llvmpipe(corner, model):
    """Its function also takes which of its two ways to depth to use."""
    from benchmarks.renderers import llvmpipe

    calls = llvmpipe.build(model)
    ways = llvmpipe.ways_to_draw(calls, model, corner.size)
    if not corner.moves:
        return lambda number, way=0: ways[way](number)
    move, poses_at = llvmpipe.moving(calls, model), _poses_by_frame(model)

    def move_and_draw(number, way=0):
        move(poses_at(number))
        return ways[way](number)

    return move_and_draw
