"""Ray and distance queries against Open3D's RaycastingScene, with Mitsuba's packets beside them."""

from collections import defaultdict
from functools import partial

import numpy as np

from benchmarks import questions
from benchmarks.process import isolated
from benchmarks.questions import share_differing, subjects
from benchmarks.race import Result, at_worst, on_average
from benchmarks.timing import take_turns

BATCHES = 3  # made beforehand and asked in a loop, so that making them is not timed
CALLS = 200  # of one ray each, in a batch
MOST_DIFFERING = 1e-3
ROW = "{:<11}{:<32}{:>10}{:>10}{:>9}{:>9}  {}"

# What is asked, the query, and the target.
RAYS = {
    "camera rays, as a picture": (questions.camera_rays, "first_hit", 2),
    "camera rays, as a list": (questions.flat_camera_rays, "first_hit", 2),
    "random rays, first hit": (questions.random_rays, "first_hit", 1.5),
    "random rays, occlusion": (questions.random_rays, "occluded", 1.5),
}
POINTS = {"near the surface": questions.points_near_surface, "through the box": questions.points_in_box}


def rays(options):
    """Camera rays and random rays, against Open3D and Mitsuba"""
    results = isolated(measure_rays, options)
    return [on_average(f"{work}, against Open3D", results[work], RAYS[work][2]) for work in RAYS]


def distances(options):
    """Closest points and signed distances, against Open3D"""
    results = isolated(measure_distances, options)
    return [on_average(f"{work}, against Open3D", each, 3) for work, each in results.items()]


def building(options):
    """From arrays to the first ray's answer, against Open3D"""
    results = isolated(measure_building, options)
    return [on_average(f"{work}, against Open3D", each, 1.5) for work, each in results.items()]


def one_ray(options):
    """One ray or one pick in each call, against Open3D"""
    results = isolated(measure_one_ray, options)
    return [at_worst(f"{work}, against Open3D", each, 1) for work, each in results.items()]


def measure_rays(options):
    from benchmarks.tracers import open3d, veduta

    tracers = [veduta, open3d]
    try:
        from benchmarks.tracers import mitsuba

        tracers.append(mitsuba)
    except ImportError as error:
        print(f"Mitsuba is left out: {error}")
    table = Table("ms", 1e3)
    for subject in subjects(options.query_scenes, options):
        built = [veduta.build(subject.model.parts)]
        built += [peer.build(subject.vertices, subject.faces) for peer in tracers[1:]]
        for work, (make, query, _) in RAYS.items():
            batches = [make(subject, number) for number in range(BATCHES)]
            hints = {}, {}, {"coherent": work.startswith("camera")}
            rivals = [
                in_a_loop(partial(getattr(tracer, query), scene, **hint), [tracer.pack(*b) for b in batches])
                for tracer, scene, hint in zip(tracers, built, hints, strict=False)
            ]
            ours, *others = (rival(0) for rival in rivals)
            differing = max(share_differing(subject, ours, theirs) for theirs in others)
            times = take_turns(rivals, options.seconds, options.least_turns, BATCHES)
            note = "".join(f"Mitsuba {1e3 * each:.2f} ms, {each / times[0]:.2f}x" for each in times[2:])
            table.add(subject, work, *times[:2], differing, note)
    return table.results


def measure_distances(options):
    from benchmarks.tracers import open3d, veduta

    table = Table("ms", 1e3)
    for subject in subjects(options.query_scenes, options):
        built = {
            veduta: veduta.build(subject.model.parts),
            open3d: open3d.build(subject.vertices, subject.faces),
        }
        for place, make in POINTS.items():
            batches = np.split(make(subject, 0), 4 if options.quick else 1)
            for query in "distance", "signed_distance":
                rivals = [in_a_loop(partial(getattr(each, query), built[each]), batches) for each in built]
                ours, theirs = (rival(0) for rival in rivals)
                # Open3D counts crossings, which gives no sign to compare with on open or overlapping meshes.
                compared = (ours, theirs) if subject.is_one_solid else (abs(ours), abs(theirs))
                note = f"signs differ in {np.mean(ours * theirs < 0):.2%}" if query != "distance" else ""
                times = take_turns(rivals, options.seconds, options.least_turns, BATCHES)
                work = f"{query.replace('_', ' ')} {place}"
                table.add(subject, work, *times, share_differing(subject, *compared), note)
    return table.results


def measure_building(options):
    from benchmarks.tracers import open3d, veduta

    def first_answer(tracer, arrays, rays):
        return tracer.first_hit(tracer.build(*arrays), tracer.pack(*rays))

    table = Table("ms", 1e3)
    for subject in subjects(options.query_scenes, options):
        few = [questions.random_rays(subject, 0, 100)]
        rivals = [
            in_a_loop(partial(first_answer, veduta, [subject.model.parts]), few),
            in_a_loop(partial(first_answer, open3d, [subject.vertices, subject.faces]), few),
        ]
        differing = share_differing(subject, *(rival(0) for rival in rivals))
        times = take_turns(rivals, options.seconds, options.least_turns, BATCHES)
        table.add(subject, "building and first query", *times, differing)
    return table.results


def measure_one_ray(options):
    import veduta as vd
    from benchmarks.tracers import open3d, veduta

    def cast(scene, ray):
        return vd.raycast(scene, ray[0], ray[1]).distance

    def pick(scene, view):
        return vd.pick(scene, view[0], view[1]).distance

    def one_by_one(query, scene, batch):
        return lambda _: [query(scene, each) for each in batch]

    table = Table("µs", 1e6 / CALLS)
    for subject in subjects(options.query_scenes, options):
        ours, theirs = veduta.build(subject.model.parts), open3d.build(subject.vertices, subject.faces)
        camera = vd.Camera.perspective(subject.model.pose(0), subject.model.yfov, questions.PICTURE)
        pixels = np.random.default_rng(0).integers(questions.PICTURE, size=(CALLS, 2))
        scattered = questions.random_rays(subject, 0, CALLS)
        for work, query, batch, its_rays in (
            ("one ray", cast, list(zip(*scattered, strict=True)), scattered),
            ("one pick", pick, [(camera, pixel) for pixel in pixels.tolist()], camera.rays(pixels)),
        ):
            rows = list(np.float32(open3d.pack(*its_rays))[:, None])
            rivals = [one_by_one(query, ours, batch), one_by_one(open3d.first_hit, theirs, rows)]
            rivals.append(one_by_one(partial(open3d.first_hit, threads=1), theirs, rows))
            differing = share_differing(subject, rivals[0](0), rivals[1](0))
            our_time, *their_times = take_turns(rivals, options.seconds / 3, options.least_turns)
            table.add(subject, work, our_time, min(their_times), differing)
    return table.results


def in_a_loop(query, batches):
    return lambda number: query(batches[number % len(batches)])


class Table:
    """Prints each case as it comes, and keeps its Result under the kind of work."""

    def __init__(self, unit, units_per_second):
        self.results, self._scale = defaultdict(list), units_per_second
        print(ROW.format("", f"times in {unit}", "veduta", "Open3D", "ratio", "differ", "").rstrip())

    def add(self, subject, work, ours, theirs, differing, note=""):
        agreed = differing <= MOST_DIFFERING
        self.results[work].append(Result(subject.name, theirs / ours, agreed))
        times = f"{self._scale * ours:.2f}", f"{self._scale * theirs:.2f}", f"{theirs / ours:.2f}x"
        note += "" if agreed else "  ANSWERS DIFFER"
        print(ROW.format(subject.name, work, *times, f"{differing:.3%}", note).rstrip(), flush=True)
