"""Real files, against the counts and areas that their publishers or other readers give."""

import pytest

import veduta as vd
from readers import agreed_measures, by_veduta
from veduta.io.formats import FORMATS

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
        ("gltf/SimpleInstancing/SimpleInstancing.glb", 1687.5),
        ("gltf/SimpleSparseAccessor/SimpleSparseAccessor.gltf", 12),
    ],
)
def test_areas(corpus, name, area):
    assert vd.load(corpus / name).to_mesh().area == pytest.approx(area, rel=1e-3)


def test_the_cornell_box_has_its_colours_and_lamp(corpus):
    scene = vd.load(corpus / "obj/cornell/CornellBox-Original.obj")
    assert scene.node("leftWall").material.base_color == (0.63, 0.065, 0.05, 1)
    assert scene.node("light").material.emissive == (17, 12, 4)
    assert [node.name for node in scene.nodes if node.material and not node.material.double_sided] == [
        "light"
    ]


def test_every_file_agrees_with_two_independent_readers(corpus):
    for package in "trimesh", "pyvista", "open3d":
        pytest.importorskip(package)
    folders = "gltf", "obj", "ply", "stl", "other", "points"
    paths = [path for folder in folders for path in sorted((corpus / folder).rglob("*.*"))]
    judged, wrong = 0, {}
    for path in (path for path in paths if path.suffix[1:].lower() in FORMATS):
        own, agreed = by_veduta(path), agreed_measures(path)
        judged += bool(agreed)
        if agreed and not any(map(own.agrees_with, agreed)):
            wrong[path.name] = own, agreed[0]
    assert wrong.pop("SimpleInstancing.glb")[1].area == 6  # The others know no instancing.
    assert not wrong and judged > 70
