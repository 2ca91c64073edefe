"""Real files, against the counts and areas that their publishers or other readers give."""

import pytest

import veduta as vd

pytestmark = pytest.mark.filterwarnings("ignore::veduta.FileWarning")


@pytest.mark.parametrize(
    ("name", "triangles"),
    [
        ("bench/DamagedHelmet.glb", 15_452),
        ("bench/staircase.glb", 262_663),
        ("bench/armadillo.obj", 86_482),
        ("bench/stanford-bunny.obj", 69_451),
        ("bench/lucy-100k.ply", 99_970),
        ("ply/platonic_shelf_big_endian.ply", 80),
    ],
)
def test_triangle_counts(corpus, name, triangles):
    assert len(vd.load(corpus / name).to_mesh().faces) == triangles


@pytest.mark.parametrize(
    ("name", "area"),
    [
        ("obj/cornell/CornellBox-Original.obj", 26.19),
        ("obj/cornell-measured/cornell_box.obj", 1.99e6),
        ("obj/wallhole.obj", 721),
        ("gltf/SimpleSparseAccessor/SimpleSparseAccessor.gltf", 12),
    ],
)
def test_areas(corpus, name, area):
    assert vd.load(corpus / name).to_mesh().area == pytest.approx(area, rel=1e-3)


def test_the_cornell_box_has_its_colours_and_lamp(corpus):
    scene = vd.load(corpus / "obj/cornell/CornellBox-Original.obj")
    assert scene.node("leftWall").material.base_color == (0.63, 0.065, 0.05, 1)
    assert scene.node("light").material.emissive == (17, 12, 4)


def test_only_compressed_files_are_refused(corpus):
    kinds = {".glb", ".gltf", ".obj", ".ply", ".stl"}
    paths = [path for folder in ("gltf", "obj", "ply", "stl") for path in (corpus / folder).rglob("*.*")]
    for path in (path for path in paths if path.suffix.lower() in kinds):
        try:
            assert vd.load(path).to_mesh().area > 0
        except vd.FileError as error:
            assert "_compression" in error.cause
