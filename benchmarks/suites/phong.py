"""Blinn-Phong, one sample, colour and depth, against llvmpipe."""

from benchmarks import mesa
from benchmarks.pictures import Tolerance
from benchmarks.process import isolated
from benchmarks.race import at_worst, on_average, race, scene_cases

# The formula is the same on both sides; the choice of mip level is not.
TOLERANCE = Tolerance(color=2.0)


def native(options):
    """Blinn-Phong, one sample, against llvmpipe"""
    results = isolated(measure, "phong", options, environment=mesa.environment(options.mesa))
    subject = "Blinn-Phong against llvmpipe"
    return [on_average(subject, results, 3), at_worst(subject, results, 1)]


def avx2(options):
    """Blinn-Phong against llvmpipe, both held to AVX2"""
    environment = mesa.environment(options.mesa) | mesa.AVX2_ONLY | {"VEDUTA_SIMD": "avx2"}
    results = isolated(measure, "avx2", options, environment=environment)
    return [on_average("Blinn-Phong against llvmpipe on AVX2", results, 2)]


def measure(suite, options):
    from benchmarks.renderers import llvmpipe, veduta

    cases = scene_cases(veduta.phong, 1, llvmpipe, options)
    print(f"{veduta.describe()}; {llvmpipe.describe()}")
    return race(suite, "llvmpipe", cases, TOLERANCE, options)
