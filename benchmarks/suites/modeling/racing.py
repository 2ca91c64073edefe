"""What the modelling suites share."""

from benchmarks.report import at_least, at_most
from benchmarks.scenes import rippled_torus
from benchmarks.timing import take_turns


def torus(triangles=1_000_000):
    """The vertices and faces of a closed mesh with about so many triangles."""
    across = round((triangles / 4) ** 0.5)
    part = rippled_torus(2 * across, across)
    return part.vertices, part.faces


def against_peers(subject, ours, peers, options, *, valid=True):
    """Judge `ours()` against the fastest of `peers`, which are calls by name. Each must start from arrays."""
    seconds, *others = _times([ours, *peers.values()], options)
    print(f"{subject:<34} veduta {seconds * 1e3:8.1f} ms", end="")
    print(*(f"   {name} {time * 1e3:.1f} ms" for name, time in zip(peers, others, strict=True)))
    return at_least(subject, min(others) / seconds, 2, valid=valid)


def around_library(subject, ours, bare, options):
    """Judge what `ours()` adds to the library's own `bare()`."""
    seconds, library = _times([ours, bare], options)
    print(f"{subject:<34} veduta {seconds * 1e3:8.1f} ms   the library alone {library * 1e3:.1f} ms")
    return at_most(f"{subject}, added to its library", 100 * (seconds / library - 1), 25, "%")


def _times(calls, options):
    calls[0]()  # loads the kernels
    return take_turns(
        [lambda _, call=call: call() for call in calls], options.seconds, options.least_turns, turn=1
    )
