"""Path tracing against Mitsuba: efficiency, and whether the pictures agree."""

from dataclasses import dataclass

import numpy as np

from benchmarks.process import isolated
from benchmarks.race import Result, at_worst, on_average
from benchmarks.report import Verdict
from benchmarks.transport import noise
from benchmarks.transport.scenes import SAMPLES, SCENES, UNJUDGED

ROW = "{:<16}{:<9}{:>8}{:>10}{:>11}{:>11}{:>17}{:>11}"


@dataclass(frozen=True)
class Outcome:
    scene: str
    ratio: float  # veduta's efficiency over Mitsuba's
    agreement: noise.Agreement


def run(options):
    """Path tracing's efficiency, 1 / (time × mean squared error), against Mitsuba"""
    print(ROW.format("", "", "seconds", "Mpaths/s", "MSE", "relative", "efficiency", "relative"))
    outcomes = [isolated(measure, name, options) for name in options.lit_scenes]
    judged = [outcome for outcome in outcomes if outcome.scene not in UNJUDGED]
    if not judged:
        return []
    results = [Result(each.scene, each.ratio, each.agreement.holds) for each in judged]
    subject = "Path tracing's efficiency against Mitsuba"
    return [on_average(subject, results, 2), at_worst(subject, results, 1), *map(_agrees, judged)]


def measure(name, options):
    from benchmarks.transport import mitsuba, veduta

    lit = SCENES[name](options.corpus)
    lit = lit.halved() if options.quick else lit
    best = mitsuba.BEST[name]
    tracers = veduta.tracing(lit, SAMPLES), mitsuba.tracing(lit, SAMPLES, best)
    ours, theirs = noise.render_in_turns(tracers, lit.seeds)
    _print_rows(name, ours, theirs)

    reference = theirs
    if best != mitsuba.unbiased(best):
        (reference,) = noise.render_in_turns(
            [mitsuba.tracing(lit, SAMPLES, mitsuba.unbiased(best))], lit.seeds
        )
    if options.pictures:
        noise.save(options.pictures / f"path-{name}.png", ours.mean, reference.mean)
    return Outcome(name, ours.efficiency / theirs.efficiency, noise.compare(ours, reference))


def _print_rows(name, ours, theirs):
    reference = (ours.mean + theirs.mean) / 2
    paths = SAMPLES * reference[..., 0].size
    relative = [1 / (side.seconds * side.relative_mse(reference)) for side in (ours, theirs)]
    for tracer, side, its_relative in zip(("veduta", "Mitsuba"), (ours, theirs), relative, strict=True):
        speed = f"{side.seconds:.2f}", f"{paths / side.seconds / 1e6:.2f}"
        errors = f"{side.mse:.2e}", f"{side.relative_mse(reference):.2e}"
        label = name if side is ours else ""
        print(ROW.format(label, tracer, *speed, *errors, f"{side.efficiency:.0f}", f"{its_relative:.1f}"))
    uncertainty = np.hypot(ours.mse_uncertainty(), theirs.mse_uncertainty())
    efficiency = f"{ours.efficiency / theirs.efficiency:.2f}x ± {uncertainty:.0%}"
    speed, noisiness = f"{theirs.seconds / ours.seconds:.2f}x", f"{theirs.mse / ours.mse:.2f}x"
    print(ROW.format("", "ratio", "", speed, noisiness, "", efficiency, f"{relative[0] / relative[1]:.2f}x"))


def _agrees(outcome):
    agreement = outcome.agreement
    return Verdict(
        f"Agreement with Mitsuba, {outcome.scene}",
        f"mean {agreement.mean_error:+.2%}, stray blocks {agreement.stray_share:.1%}, "
        f"RMS {agreement.rms_sigmas:.2f} σ",
        f"<= {noise.MOST_MEAN_ERROR:.0%}, <= {noise.MOST_STRAY_BLOCKS:.0%}",
        agreement.holds,
    )
