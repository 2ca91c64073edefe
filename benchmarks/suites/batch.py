"""`veduta batch`, from start to exit: its speed, how it scales, and what its driver costs."""

import json
import math
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import mesa
from benchmarks.batching import library
from benchmarks.batching.commands import all_cores, dask_cluster, seconds_of, veduta_batch
from benchmarks.batching.library import SIZE, VIEWS
from benchmarks.process import isolated
from benchmarks.report import Verdict, at_least, at_most
from benchmarks.suites.memory import peak_megabytes

MODELS = 200
# Each side rounds and anti-aliases edges in its own way.
LEAST_OVERLAP = 0.97
# One process for each core is the peer's quickest form, so none starts threads of its own.
ONE_THREAD = {"LP_NUM_THREADS": "0", "OPENBLAS_NUM_THREADS": "1"}
# What a model of the standard library takes on one core, in round figures.
TYPICAL_SECONDS = 0.1
# SQLite's page caches and Dask's log of its last thousand messages fill up, and then stay as they are.
CACHES_MB = 15


def run(options):
    """200 models × 12 views to PNG files, against trimesh and pyrender in a process pool"""
    counts = (40, 24) if options.quick else (MODELS, 80)
    return [
        *race("mixed", library.STANDARD, counts[0], options),
        *race("unseen", library.UNSEEN, counts[1], options),
    ]


def race(title, names, count, options):
    from benchmarks.batching.watching import counting_busy_threads

    with tempfile.TemporaryDirectory() as scratch:
        folder, cores = Path(scratch), len(all_cores())
        models = library.copy_models(options.corpus, names, count, folder / "models")
        originals = models[: len(names)]
        # Untimed, and it leaves the kernels compiled. The peer is handed its cameras for nothing.
        cameras = isolated(cameras_of, originals)
        jobs = [
            [str(path), str(folder / "theirs" / path.parent.name), SIZE, *cameras[number % len(names)]]
            for number, path in enumerate(models)
        ]
        (folder / "jobs.json").write_text(json.dumps(jobs))
        pool = [sys.executable, "-m", "benchmarks.batching.pyrender_pool", folder / "jobs.json", str(cores)]

        with counting_busy_threads() as busy:
            ours = seconds_of(veduta_batch(models, folder / "ours"))
        theirs = seconds_of(pool, environment=mesa.environment(options.mesa) | ONE_THREAD)
        overlap = least_overlap(originals, folder)
        sizes = [
            [file.stat().st_size for file in folder.glob(f"{side}/*/*.png")] for side in ("ours", "theirs")
        ]
    print(
        f"{count} {title} models on {cores} cores: veduta {ours:.1f} s and {sum(sizes[0]) / 1e6:.0f} MB, "
        f"pyrender {theirs:.1f} s and {sum(sizes[1]) / 1e6:.0f} MB; masks overlap by {overlap:.3f} or more"
    )
    valid = overlap >= LEAST_OVERLAP and len(sizes[0]) == len(sizes[1]) == count * VIEWS
    return [
        at_least(f"{count} {title} models against a pyrender pool", theirs / ours, 5, valid=valid),
        within_the_cores(f"Busy threads, {title} models", busy),
    ]


def cameras_of(paths):
    """For each model, the field of view, near and far planes and poses that `--views` gives it."""
    import veduta as vd

    warnings.simplefilter("ignore", vd.FileWarning)  # A few lack their materials, on both sides.
    found = []
    for path in paths:
        scene = vd.load(path)
        cameras, (centre, radius) = vd.orbit_cameras(scene, VIEWS, (SIZE, SIZE)), scene.bounding_sphere
        vd.render(scene, cameras[0], outputs="color")
        distance, yfov = (
            math.dist(cameras[0].pose[:3, 3], centre),
            2 * math.atan(SIZE / 2 / cameras[0].K[1, 1]),
        )
        planes = 0.9 * (distance - radius), 1.1 * (distance + radius)
        found.append([yfov, *planes, [camera.pose.tolist() for camera in cameras]])
    return found


def least_overlap(models, folder):
    """The intersection over union of the two sides' masks, over all views of the model where it is worst."""

    def masks(home):
        return np.array([np.asarray(Image.open(file))[..., 3] > 127 for file in sorted(home.glob("*.png"))])

    lines = map(json.loads, (folder / "ours" / "manifest.jsonl").read_text().splitlines())
    homes = {Path(line["input"]).parent.name: line["output"] for line in lines}
    overlaps = []
    for name in (path.parent.name for path in models):
        ours, theirs = masks(folder / "ours" / homes[name]), masks(folder / "theirs" / name)
        overlaps.append(np.count_nonzero(ours & theirs) / np.count_nonzero(ours | theirs))
    return min(overlaps)


def within_the_cores(subject, counts):
    most, cores = max(counts, default=0), len(all_cores())
    return Verdict(subject, str(most), f"<= {cores} cores", most <= cores)


def scaling(options):
    """Two one-core batch workers against one, locally and on Dask"""
    if len(all_cores()) < 2:
        print("This needs two cores.")
        return []
    count, verdicts = MODELS, []  # With fewer, the command's start would decide the ratio.
    with tempfile.TemporaryDirectory() as scratch:
        models = library.copy_models(options.corpus, library.STANDARD, count, Path(scratch))
        isolated(cameras_of, models[: len(library.STANDARD)])  # compiles the kernels
        for place, timing in {"locally": seconds_locally, "on Dask": seconds_on_dask}.items():
            one, two = (timing(models, all_cores()[:workers]) for workers in (1, 2))
            print(f"{count} models {place}: one worker {one:.1f} s, two {two:.1f} s")
            verdicts.append(at_least(f"Two batch workers against one, {place}", one / two, 1.8))
    return verdicts


def seconds_locally(models, cores):
    """The driver is held to the workers' cores, and starts a worker for each."""
    with tempfile.TemporaryDirectory() as out:
        return seconds_of(veduta_batch(models, out), cores)


def seconds_on_dask(models, cores):
    with tempfile.TemporaryDirectory() as out, dask_cluster([{core} for core in cores]) as cluster:
        return seconds_of(veduta_batch(models, out, cluster), cores)


def sharing(options):
    """Dask workers that share the cores and an empty kernel cache"""
    from benchmarks.batching.watching import EmptyCache, counting_busy_threads

    with tempfile.TemporaryDirectory() as scratch:
        folder, cores = Path(scratch), all_cores()
        models = library.copy_models(options.corpus, library.STANDARD, 20 * len(cores), folder / "models")
        cache = EmptyCache(folder / "cache")
        with (
            dask_cluster([cores] * len(cores), cache.environment) as cluster,
            counting_busy_threads() as busy,
        ):
            seconds = seconds_of(veduta_batch(models, folder / "out", cluster), None, cache.environment)
        compilations, kernels = cache.compilations(), cache.kernels()
    print(f"{len(models)} models on {len(cores)} workers, compiling included: {seconds:.1f} s")
    return [
        Verdict(
            "Compilations by all workers", str(compilations), f"{kernels} kernels", compilations == kernels
        ),
        within_the_cores("Busy threads on Dask", busy),
    ]


def driver(options):
    """The batch driver's peak memory and CPU time, over 1,000 and 100,000 trivial jobs"""
    import psutil

    few, many = 1000, 10_000 if options.quick else 100_000
    verdicts = []
    with tempfile.TemporaryDirectory() as scratch:
        folders = [library.empty_files(count, Path(scratch, str(count))) for count in (few, many)]

        def measure(place, address=None, scheduler_seconds=lambda: 0):
            low, low_cpu = isolated(drive, folders[0], few, address)
            began = scheduler_seconds()
            high, high_cpu = isolated(drive, folders[1], many, address)
            # The difference leaves out the cost of starting.
            cost, schedulers = (high_cpu - low_cpu) / (many - few), (scheduler_seconds() - began) / many
            print(
                f"{place}: peak {low:.1f} MB at {few:,} inputs, {high:.1f} MB at {many:,}; for each task, "
                f"{1e3 * cost:.2f} ms in the driver"
                + f" and {1e3 * schedulers:.2f} ms in the scheduler"
                * bool(address)
            )
            fed = TYPICAL_SECONDS / max(cost, schedulers)
            print(f"  That feeds {fed:.0f} workers whose models take {TYPICAL_SECONDS:g} s.")
            verdicts.append(
                at_most(f"Driver's growth to {many:,} inputs, {place}", high - low, CACHES_MB, "MB")
            )

        measure("locally")
        with dask_cluster([all_cores()] * 2) as cluster:
            scheduler = psutil.Process(cluster.scheduler.pid)
            measure("on Dask", cluster.address, lambda: sum(scheduler.cpu_times()[:2]))
    return verdicts


def drive(folder, count, address):
    """Return this process's peak MB and its CPU seconds, as the driver of a job that does nothing."""
    from veduta import batch

    with tempfile.TemporaryDirectory() as out:
        summary = batch.map(lambda path, folder: None, folder, out, scheduler=address, progress=False)
        if summary.ok != count:
            raise RuntimeError(f"only {summary.ok:,} of {count:,} jobs succeeded")
        return peak_megabytes(), time.process_time()
