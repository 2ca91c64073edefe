"""Which lights a traced scene gets."""

import numpy as np
import pytest

import veduta as vd
from veduta.shading import prefiltering
from veduta.transport.lights import lights_of
from veduta.transport.lights.choosing import choose_traced_lighting
from veduta.transport.scenery import scenery_of

OUTSIDE, INSIDE = (9, 8, 7), (0, 0.2, 0.5)
SCREEN = np.random.default_rng(0).integers(0, 256, (4, 4, 3), np.uint8)
_CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)
_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])


def box(half=2.0, sides=_SIDES):
    return vd.Mesh(_CORNERS * half, sides)


def square(half, height, faces_up=False):
    corners = [(-half, height, -half), (half, height, -half), (half, height, half), (-half, height, half)]
    return vd.Mesh(corners, [(3, 2, 1, 0) if faces_up else (0, 1, 2, 3)], uv=[(0, 0), (1, 0), (1, 1), (0, 1)])


def scene_of(*things, scale=1.0, **options):
    scene = vd.Scene(**options)
    for mesh, material in things:
        scene.add(vd.Mesh(mesh.vertices * scale, mesh.faces, uv=mesh.uv), material=material)
    return scene


def chosen(scene, eye=OUTSIDE, mode="auto"):
    pose = np.eye(4)
    pose[:3, 3] = eye
    lighting, _ = choose_traced_lighting(scene, scene.snapshot(), mode, pose)
    if lighting.is_studio:
        return "studio"
    return "through walls" if lighting.sources and not lighting.sources[0][0].shadows else "own"


LAMPS = {
    "two squares": [(square(0.5, 1), vd.Material.emitter()), (square(0.5, 0), None)],
    "a speck over a floor": [(square(0.01, 1), vd.Material.emitter()), (square(50, 0), None)],
    "a bulb over a floor": [(square(0.1, 1), vd.Material(emissive=20)), (square(5, 0), None)],
    "a dim lamp in a room": [(square(0.4, 1.9), vd.Material(emissive=0.5)), (box(), None)],
    "a lamp in the ceiling": [(square(0.4, 2), vd.Material(emissive=5)), (box(), None)],
    "a screen in a room": [(square(0.4, 1), vd.Material(emissive_texture=SCREEN)), (box(), None)],
}
ORNAMENTS = {
    "a lone glowing model": [(box(), vd.Material(emissive=0.2))],
    "a screen on a case": [
        (square(1, 2.01, faces_up=True), vd.Material(emissive_texture=SCREEN)),
        (box(), None),
    ],
    "a bright diode": [(square(0.3, 2.01, faces_up=True), vd.Material(emissive=5)), (box(), None)],
}


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize("name", LAMPS | ORNAMENTS)
def test_lamps_light_a_scene_alone_and_ornaments_get_the_studio(name, scale):
    scene = scene_of(*(LAMPS | ORNAMENTS)[name], scale=scale)
    assert chosen(scene, np.multiply(OUTSIDE, scale)) == ("own" if name in LAMPS else "studio")
    if name in LAMPS:
        assert chosen(scene, np.multiply(INSIDE, scale)) == "own"
        assert chosen(scene, np.multiply(OUTSIDE, scale), "studio") == "studio"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("obj/cornell/CornellBox-Original.obj", "own"),
        ("bench/staircase.glb", "own"),
        ("bench/DamagedHelmet.glb", "studio"),
    ],
)
def test_real_models(corpus, path, expected):
    assert chosen(vd.load(corpus / path)) == expected


@pytest.mark.parametrize("mode", ["auto", "studio"])
def test_the_studio_shines_through_the_walls_of_a_dark_room(mode):
    assert chosen(scene_of((box(), None)), INSIDE, mode) == "through walls"
    assert chosen(scene_of((box(), None)), OUTSIDE, mode) == "studio"
    assert chosen(scene_of((box(sides=_SIDES[1:]), None)), INSIDE, mode) == "studio"


def test_so_it_does_for_a_camera_that_looks_in_through_the_backs_of_the_walls():
    one_sided = vd.Material(double_sided=False)
    assert chosen(scene_of((box(sides=_SIDES[:, ::-1]), one_sided))) == "through walls"
    assert chosen(scene_of((box(), one_sided))) == "studio"


def test_a_glow_too_faint_to_see_by_counts_once_it_is_exposed_for():
    things = (square(0.01, 1), vd.Material(emissive=0.5)), (box(), None)
    assert chosen(scene_of(*things), INSIDE) == "through walls"
    assert chosen(scene_of(*things, exposure=1e4), INSIDE) == "own"


def test_a_scene_in_which_nothing_shines_warns_its_caller():
    with pytest.warns(UserWarning, match="nothing in the scene shines") as caught:
        chosen(scene_of((box(), None)), mode="scene")
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "material",
    [vd.Material(emissive=0.01), vd.Material(unlit=True), vd.Material(unlit=True, baked_radiance=2)],
)
def test_anything_that_shows_prevents_the_warning(material):
    assert chosen(scene_of((box(), material)), mode="scene") == "own"


def test_an_empty_scene_gets_the_studio():
    assert chosen(vd.Scene()) == "studio"


def test_a_panorama_is_not_blurred_for_tracing():
    scene = scene_of((box(), None), environment=vd.Environment(SCREEN))
    lighting, _ = choose_traced_lighting(scene, scene.snapshot(), "auto", np.eye(4))
    assert lights_of(scene.snapshot().derived(scenery_of), lighting).sky.entry
    assert scene.environment.image not in prefiltering._prefiltered
