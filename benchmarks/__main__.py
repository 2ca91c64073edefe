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
    bulk,
    deform,
    files,
    indexes,
    layers,
    lights,
    marks,
    memory,
    pbr,
    phong,
    queries,
    shaders,
    shadows,
    startup,
    threads,
)

# A suite's docstring is its title.
SUITES = {
    "phong": phong.native,
    "avx2": phong.avx2,
    "pbr": pbr.run,
    "deform": deform.run,
    "threads": threads.run,
    "startup": startup.first_picture,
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
}
QUERY_SUITES = ["rays", "distance", "build", "one-ray", "indexes", "escapes", "bulk"]
SCENE_SETS = {
    "standard": list(scenes.STANDARD),
    "meshes": [name for name in scenes.STANDARD if name not in ("cube", "cubes")],
    "unseen": list(scenes.UNSEEN),
}


def suite_names(text):
    if text == "queries":
        return QUERY_SUITES
    if text not in SUITES:
        raise argparse.ArgumentTypeError(f"no suite {text!r}; choose from {', '.join(SUITES)}")
    return [text]


def scene_names(text):
    names = [name for word in text.split(",") for name in SCENE_SETS.get(word, [word])]
    if unknown := [name for name in names if name not in scenes.SCENES]:
        raise argparse.ArgumentTypeError(f"no scene {unknown[0]!r}; --help lists them")
    return names


def sizes(text):
    pairs = [tuple(map(int, size.split("x"))) for size in text.split(",")]
    if any(len(pair) != 2 or min(pair) < 1 for pair in pairs):
        raise argparse.ArgumentTypeError(f"expected sizes such as 256x256,640x480, not {text!r}")
    return pairs


def folder(text):
    return Path(text).resolve()


def parse():
    listing = ["suites:", *(f"  {name:<10}{suite.__doc__}" for name, suite in SUITES.items())]
    listing += [f"  {'queries':<10}{', '.join(QUERY_SUITES)}"]
    listing += ["", "scenes:", *(f"  {name:<10}{', '.join(names)}" for name, names in SCENE_SETS.items())]
    parser = argparse.ArgumentParser(
        prog="python run.py bench",
        description="Measure veduta beside its peers. Exits 1 if a target is missed.",
        epilog="\n".join(listing),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    corpus = os.environ.get("VEDUTA_CORPUS") or CHECKOUT.parent / "shared" / "corpus"
    add = parser.add_argument
    add("suites", nargs="*", type=suite_names, metavar="SUITE", help="default: all")
    add("--scenes", type=scene_names, metavar="NAME,...", help="default: standard; for queries, meshes")
    add("--sizes", type=sizes, default="256x256,640x480,1920x1080", metavar="WxH,...", help="%(default)s")
    add("--quick", action="store_true", help="time fewer frames and queries")
    add("--double-sided", action="store_true", help="draw back faces in every scene, on both sides")
    add("--pictures", type=folder, metavar="DIR", help="save veduta's, the peer's, and their difference")
    add("--corpus", type=folder, default=str(corpus), metavar="DIR", help="default: %(default)s")
    add("--mesa", type=folder, default=str(mesa.DEFAULT_PREFIX), metavar="DIR", help="default: %(default)s")
    arguments = vars(parser.parse_args())
    if not arguments["corpus"].is_dir():
        parser.error(f"no model corpus at {arguments['corpus']}; pass --corpus or set VEDUTA_CORPUS")
    arguments["query_scenes"] = arguments["scenes"] or SCENE_SETS["meshes"]
    arguments["scenes"] = arguments["scenes"] or SCENE_SETS["standard"]
    names = [name for group in arguments.pop("suites") for name in group]
    return names or list(SUITES), Options(**arguments)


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
