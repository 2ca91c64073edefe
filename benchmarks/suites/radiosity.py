"""Baking the Cornell box: its time against one of Mitsuba's pictures, and its error against a traced one."""

from dataclasses import replace

from benchmarks.process import isolated
from benchmarks.report import at_least, at_most
from benchmarks.timing import take_turns
from benchmarks.transport import noise
from benchmarks.transport.scenes import cornell

PATCHES = 20_000
SIZE, SAMPLES = (512, 512), 256  # of Mitsuba's picture

# For the picture that the bake is compared with. Its noise adds a few tenths of a per cent to the error.
COMPARED_SAMPLES = 512


def run(options):
    """Baking 20,000 patches of the Cornell box, against one picture by Mitsuba"""
    ratio, error = isolated(measure, options)
    accuracy = at_most("The baked Cornell box against the path-traced one", 100 * error, 3, "%")
    return [at_least(f"Baking {PATCHES:,} patches against Mitsuba", ratio, 1, valid=accuracy.met), accuracy]


def measure(options):
    import veduta as vd
    from benchmarks.transport import mitsuba, veduta

    lit = cornell(options.corpus)
    scene, camera = veduta.build(lit)
    baked = vd.bake_radiosity(scene, patches=PATCHES)
    drawn = veduta.radiance(baked, camera, "raster")
    traced = veduta.radiance(scene, camera, vd.PathTracer(samples=COMPARED_SAMPLES))
    if options.pictures:
        noise.save(options.pictures / "radiosity-cornell.png", drawn, traced)

    def bake(_turn):
        # A new scene, so that nothing cached on its meshes carries over from the last bake.
        vd.bake_radiosity(veduta.build(lit)[0], patches=PATCHES)

    trace = mitsuba.tracing(replace(lit, size=SIZE), SAMPLES, mitsuba.BEST["cornell"])
    trace(0)
    ours, theirs = take_turns([bake, trace], seconds=0, least_turns=options.least_turns, turn=1)
    print(f"veduta bakes {len(baked.to_mesh().faces):,} triangles in {ours:.2f} s")
    print("Mitsuba traces {}x{} at {} samples in {:.2f} s".format(*SIZE, SAMPLES, theirs))
    return theirs / ours, noise.block_error(drawn, traced)
