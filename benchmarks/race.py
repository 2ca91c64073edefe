"""veduta against one peer, over a list of cases: the pictures compared, the times printed."""

from dataclasses import dataclass
from statistics import geometric_mean

from benchmarks import pictures, scenes
from benchmarks.report import at_least
from benchmarks.timing import take_turns, timed

ROW = "{:<11}{:>10}{:>11}{:>13}{:>9}{:>21}{:>11}{:>8}  {}"


@dataclass(frozen=True)
class Result:
    case: str
    ratio: float  # the peer's median time over veduta's
    agreed: bool


def scene_cases(shading, samples, peer, options):
    """Yield a case for each chosen scene and size. `peer` is a module of benchmarks.renderers."""
    from benchmarks.renderers import veduta

    for name in options.scenes:
        model = scenes.load(name, options)
        ours, theirs = veduta.build(model, shading), peer.build(model)
        for size in options.sizes:
            yield name, size, veduta.drawing(ours, model, size, samples), peer.drawing(theirs, model, size)


def race(suite, peer, cases, tolerance, options):
    """Return a Result for each case: (scene name, size, veduta's draw function, the peer's)."""
    print(
        ROW.format(
            "", "size", "veduta ms", f"{peer} ms", "ratio", "first calls, ms", "depth off", "colour", ""
        )
    )
    results = []
    for scene, (width, height), *rivals in cases:
        size = f"{width}x{height}"
        first_times, first_pictures = zip(*(timed(draw, 0) for draw in rivals), strict=True)
        agreed, wrong_share, levels = pictures.compare(*first_pictures, tolerance)
        if options.pictures:
            pictures.save(options.pictures / f"{suite}-{scene}-{size}.png", *first_pictures)

        ours, theirs = take_turns(rivals, options.seconds, options.least_turns)
        results.append(Result(f"{scene} {size}", theirs / ours, agreed))
        times = f"{1e3 * ours:.3f}", f"{1e3 * theirs:.3f}", f"{theirs / ours:.2f}x"
        first_calls = " / ".join(f"{1e3 * seconds:.1f}" for seconds in first_times)
        differences = f"{wrong_share:.2%}", f"{levels:.2f}", "" if agreed else "PICTURES DIFFER"
        print(ROW.format(scene, size, *times, first_calls, *differences).rstrip(), flush=True)
    return results


def on_average(subject, results, target):
    ratio = geometric_mean(result.ratio for result in results)
    return at_least(f"{subject}, geometric mean", ratio, target, valid=all(r.agreed for r in results))


def at_worst(subject, results, target):
    worst = min(results, key=lambda result: result.ratio)
    return at_least(f"{subject}, worst case ({worst.case})", worst.ratio, target, valid=worst.agreed)
