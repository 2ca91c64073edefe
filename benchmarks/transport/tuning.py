"""The search for Mitsuba's most efficient settings. Its results are kept in `mitsuba.BEST`."""

from dataclasses import replace
from time import process_time

from benchmarks.process import isolated
from benchmarks.transport.noise import render_in_turns
from benchmarks.transport.scenes import SAMPLES, SCENES

CHOICES = {
    "sampler": ["independent", "stratified", "multijitter", "orthogonal", "ldsampler"],
    "mis_compensation": [False, True],
    "rr_depth": [1, 2, 3, 4, 5, 6, 8, 12],
    "texture_format": ["auto", "fp16", "variant"],
}


def run(options):
    """Search for Mitsuba's best settings in each lit scene; judges nothing, and runs only by name"""
    for name in options.lit_scenes:
        print(f'"{name}": {isolated(search, name, options)},')
    return []


def search(name, options):
    """Choose one setting at a time, by processor time, which other work on the machine disturbs least."""
    from benchmarks.transport import mitsuba

    lit = SCENES[name](options.corpus)
    lit = lit.halved() if options.quick else lit
    applies = {"mis_compensation": lit.sky, "texture_format": any(p.material.textures for p in lit.parts)}
    best = mitsuba.Settings()
    for key in (key for key in CHOICES if applies.get(key, True)):
        candidates = [replace(best, **{key: value}) for value in CHOICES[key]]
        tracers = [mitsuba.tracing(lit, SAMPLES, settings) for settings in candidates]
        results = dict(
            zip(candidates, render_in_turns(tracers, lit.seeds // 2 + 1, process_time), strict=True)
        )
        for settings, each in results.items():
            print(f"  {each.seconds:6.2f} s  MSE {each.mse:.3e}  {each.efficiency:8.1f}  {settings}")
        best = max(results, key=lambda settings: results[settings].efficiency)
    return best
