"""The command line: choose suites, scenes and sizes, run them, and judge the results."""

import argparse
import os
import sys
from pathlib import Path
from subprocess import CalledProcessError

from benchmarks import mesa, scenes
from benchmarks.process import CHECKOUT
from benchmarks.report import Options, Verdict, print_summary
from benchmarks.suites import (
    animation,
    batch,
    bulk,
    commands,
    corners,
    deform,
    everyday,
    files,
    frames,
    indexes,
    installed,
    labels,
    layers,
    lenses,
    light_corners,
    lights,
    marks,
    memory,
    migration,
    path,
    pbr,
    phong,
    queries,
    radiosity,
    shaders,
    shadows,
    startup,
    threads,
    viewer,
    views,
    workshop,
)
from benchmarks.suites.modeling import (
    refining,
    scans,
    simplification,
    solids,
    validity,
    volume_drawing,
    voxels,
)
from benchmarks.transport import scenes as lit_scenes
from benchmarks.transport import tuning

MODELING_SUITES = {
    "check": validity.run,
    "subdivide": refining.run,
    "simplify": simplification.run,
    "solids": solids.run,
    "voxelize": voxels.run,
    "volumes": volume_drawing.run,
    "scans": scans.run,
}
# A suite's docstring is its title.
SUITES = {
    "phong": phong.native,
    "avx2": phong.avx2,
    "pbr": pbr.run,
    "deform": deform.run,
    "threads": threads.run,
    "startup": startup.first_picture,
    "installed": installed.run,
    "compile": startup.compiling,
    "import": startup.imports,
    "memory": memory.run,
    "shadows": shadows.run,
    "layers": layers.run,
    "wireframe": marks.wireframes,
    "points": marks.points,
    "animation": animation.run,
    "shaders": shaders.run,
    "lights": lights.run,
    "rays": queries.rays,
    "distance": queries.distances,
    "build": queries.building,
    "one-ray": queries.one_ray,
    "indexes": indexes.run,
    "escapes": bulk.escapes,
    "bulk": bulk.memory,
    "files": files.loading,
    "growth": files.growth,
    "path": path.run,
    "radiosity": radiosity.run,
    "samples": memory.over_samples,
    **MODELING_SUITES,
    "views": views.run,
    "labels": labels.run,
    "lenses": lenses.run,
    "migration": migration.run,
    "viewer": viewer.run,
    "corners": corners.run,
    "corners-growth": corners.growth,
    "light-corners": light_corners.run,
    "everyday": everyday.run,
    "frames": frames.run,
    "commands": commands.run,
    "workshop": workshop.run,
    "batch": batch.run,
    "batch-scaling": batch.scaling,
    "batch-sharing": batch.sharing,
    "batch-driver": batch.driver,
    "tune-mitsuba": tuning.run,
}
DEFAULT_SUITES = [
    name for name in SUITES if name not in ("batch-driver", "tune-mitsuba")
]  # those two take long
LIT_SUITES = {"path", "tune-mitsuba"}  # those that choose among the lit scenes
QUERY_SUITES = ["rays", "distance", "build", "one-ray", "indexes", "escapes", "bulk"]
SCENE_SETS = {
    "standard": list(scenes.STANDARD),
    "meshes": [name for name in scenes.STANDARD if name not in ("cube", "cubes")],
    "unseen": list(scenes.UNSEEN),
}
LIT_SCENE_SETS = {
    "standard": list(lit_scenes.STANDARD),
    "unseen": list(lit_scenes.UNSEEN),
    "unjudged": list(lit_scenes.UNJUDGED),
}


def suite_names(text):
    if text == "queries":
        return QUERY_SUITES
    if text == "modeling":
        return list(MODELING_SUITES)
    if text not in SUITES:
        raise argparse.ArgumentTypeError(f"no suite {text!r}; choose from {', '.join(SUITES)}")
    return [text]


def scene_words(text):
    words, known = text.split(","), {*SCENE_SETS, *LIT_SCENE_SETS, *scenes.SCENES, *lit_scenes.SCENES}
    if unknown := [word for word in words if word not in known]:
        raise argparse.ArgumentTypeError(f"no scene {unknown[0]!r}; --help lists them")
    return words


def scene_names(words, sets, known):
    """Return those of the `known` scenes that `words` name, alone or in `sets`."""
    return [name for word in words for name in sets.get(word, [word]) if name in known]


def sizes(text):
    pairs = [tuple(map(int, size.split("x"))) for size in text.split(",")]
    if any(len(pair) != 2 or min(pair) < 1 for pair in pairs):
        raise argparse.ArgumentTypeError(f"expected sizes such as 256x256,640x480, not {text!r}")
    return pairs


def folder(text):
    return Path(text).resolve()


def parse():
    listing = ["suites:", *(f"  {name:<14}{suite.__doc__}" for name, suite in SUITES.items())]
    listing += [f"  {'queries':<14}{', '.join(QUERY_SUITES)}"]
    listing += [f"  {'modeling':<14}{', '.join(MODELING_SUITES)}"]
    for title, sets in {"scenes:": SCENE_SETS, "scenes for path:": LIT_SCENE_SETS}.items():
        listing += ["", title, *(f"  {name:<14}{', '.join(names)}" for name, names in sets.items())]
    parser = argparse.ArgumentParser(
        prog="python run.py bench",
        description="Measure veduta beside its peers. Exits 1 if a target is missed.",
        epilog="\n".join(listing),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    corpus = os.environ.get("VEDUTA_CORPUS") or CHECKOUT.parent / "shared" / "corpus"
    add = parser.add_argument
    add("suites", nargs="*", type=suite_names, metavar="SUITE", help="default: all")
    add("--scenes", type=scene_words, metavar="NAME,...", help="default: standard; for queries, meshes")
    add("--sizes", type=sizes, default="256x256,640x480,1920x1080", metavar="WxH,...", help="%(default)s")
    add("--quick", action="store_true", help="time fewer frames and queries")
    add("--double-sided", action="store_true", help="draw back faces in every scene, on both sides")
    add("--pictures", type=folder, metavar="DIR", help="save veduta's, the peer's, and their difference")
    add("--corpus", type=folder, default=str(corpus), metavar="DIR", help="default: %(default)s")
    add("--mesa", type=folder, default=str(mesa.DEFAULT_PREFIX), metavar="DIR", help="default: %(default)s")
    arguments = vars(parser.parse_args())
    if not arguments["corpus"].is_dir():
        parser.error(f"no model corpus at {arguments['corpus']}; pass --corpus or set VEDUTA_CORPUS")
    names = [name for group in arguments.pop("suites") for name in group] or DEFAULT_SUITES
    words = arguments.pop("scenes")
    options = Options(
        scenes=scene_names(words or ["standard"], SCENE_SETS, scenes.SCENES),
        query_scenes=scene_names(words or ["meshes"], SCENE_SETS, scenes.SCENES),
        lit_scenes=scene_names(words or ["standard"], LIT_SCENE_SETS, lit_scenes.SCENES),
        **arguments,
    )
    if not options.scenes and not LIT_SUITES.issuperset(names):
        parser.error("only the path suite has those scenes")
    if not options.lit_scenes and LIT_SUITES.issuperset(names):
        parser.error("the path suite has none of those scenes; --help lists its own")
    return names, options


def main():
    names, options = parse()
    sys.stdout.reconfigure(line_buffering=True)  # to keep its place among the lines of other processes
    verdicts = []
    for name in names:
        print(f"\n== {name}: {SUITES[name].__doc__}")
        try:
            verdicts += SUITES[name](options)
        except CalledProcessError as error:
            verdicts.append(Verdict(name, f"failed with status {error.returncode}", "", met=False))
    print_summary(verdicts)
    return 0 if all(verdict.met for verdict in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
