"""Features combined at random: no picture may depend on the threads, or on what was drawn before."""

import os
import random

import numpy as np
import pytest

import veduta as vd
from shapes import OUTPUTS, icosphere, wall
from veduta.shading.maths import dot, fract

#: Raise it for a longer search.
SEEDS = range(int(os.environ.get("VEDUTA_COMBINATIONS", "40")))
SIZE = (83, 70)  # several tiles, and not whole ones


@vd.shader
def stripes(surface, alpha=1.0):
    total = surface.ambient
    for light in surface.lights:
        total += light.strength * max(dot(surface.normal, light.direction), 0)
    return (*total, alpha * fract(surface.position.x * 2 + surface.uv.y))


class Dice(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.arrays = np.random.default_rng(seed)

    def pick(self, *choices):
        return self.choice(choices)

    def point(self, reach=1.0):
        return self.arrays.uniform(-reach, reach, 3)

    def colors(self, *shape):
        return self.arrays.random((*shape, self.pick(3, 4)))

    def texture(self):
        return self.pick(
            None, vd.Texture(self.colors(4, 8), anisotropy=self.pick(1, 8), uv_set=self.pick(0, 1))
        )

    def transform(self):
        stretch = self.pick(1, 1, 0.5, (1, -1, 0.5), (1, 1, 0))
        return (
            vd.translation(self.point()) @ vd.rotation(self.point(), self.uniform(0, 6)) @ vd.scaling(stretch)
        )


def geometry(dice):
    """One of any kind, and its number of vertices."""
    count, kind = dice.pick(1, 2, 40, 300), dice.pick("points", "lines", "ball", "ball", "wall", "nothing")
    points, colors = dice.arrays.normal(size=(count, 3)), dice.pick(None, dice.colors(count))
    if kind == "points":
        size = dice.pick(
            {"size": 1}, {"size": 9}, {"size": 0.3, "units": "world"}, {"size": abs(points[:, 0])}
        )
        return vd.PointCloud(points, colors=colors, normals=dice.pick(None, points), **size), count
    if kind == "lines":
        segments = dice.arrays.integers(count, size=(dice.pick(1, 50), 2))
        return vd.Lines(points, segments, colors=colors, width=dice.pick(0.5, 4)), count
    if kind == "nothing":
        return vd.Mesh(points, np.zeros((0, 3), int)), count
    shape = icosphere(dice.pick(0, 1)) if kind == "ball" else wall(0, (-2, 2), (-2, 2))
    count = len(shape.vertices)
    uv, colors = dice.pick(None, shape.vertices[:, :2]), dice.pick(None, dice.colors(count))
    return vd.Mesh(shape.vertices, shape.faces, uv=uv, colors=colors, smooth=dice.pick(True, False)), count


def material(dice, vertices):
    sides = {"double_sided": dice.random() < 0.7, "decal": dice.random() < 0.15}
    common = sides | {"alpha_mode": dice.pick("opaque", "opaque", "mask", "blend")}
    color, texture = (0.8, 0.5, 0.3, dice.pick(1, 0.7, 0.3, 0)), dice.texture()
    return dice.pick(
        lambda: None,
        lambda: vd.Material(color, base_color_texture=texture, unlit=dice.random() < 0.3, **common),
        lambda: vd.Material(color, metallic=1, roughness=dice.pick(0, 1), normal_texture=texture, **common),
        lambda: vd.Material(color, clearcoat=1, sheen_color=0.5, clearcoat_normal_texture=texture, **common),
        lambda: vd.Material.glass(
            color, thickness=dice.pick(None, 0), transmission_texture=texture, **common
        ),
        lambda: vd.Phong(
            color, shading=dice.pick("phong", "gouraud", "flat"), diffuse_texture=texture, **common
        ),
        lambda: vd.ColorMapped(dice.arrays.random(vertices), shading=dice.pick(0, 1), **sides),
        lambda: stripes(alpha=dice.pick(1.0, 2.0), unlit=dice.random() < 0.3, **common),
    )()


def light(dice):
    place, shadows = dice.point(4), dice.random() < 0.85
    return dice.pick(
        vd.DirectionalLight(-place, shadows=shadows),
        vd.PointLight(place, 20, range=dice.pick(None, 4), shadows=shadows),
        vd.SpotLight(place, -place, 20, outer_angle=dice.pick(0.2, np.pi / 2), shadows=shadows),
        vd.AreaLight(place, -place, 9, shadows=shadows, **dice.pick({"radius": 1}, {"size": (2, 1)})),
    )


def environment(dice):
    return dice.pick(None, vd.Environment(0.3), vd.Environment(vd.linear(dice.arrays.random((4, 8, 3)) * 3)))


def add_geometry(scene, dice):
    shape, vertices = geometry(dice)
    scene.add(shape, material=material(dice, vertices), transform=dice.transform())


def build(dice):
    """A scene, and arguments for `render`."""
    scene = vd.Scene(environment=environment(dice))
    for _ in range(dice.pick(0, 1, 3, 6)):
        add_geometry(scene, dice)
    for _ in range(dice.pick(0, 1, 1, 3)):
        scene.add(light(dice))
    if scene.nodes:
        track = vd.Track(dice.choice(scene.nodes), "translation", [0, 1], [dice.point(), dice.point()])
        scene.clips += (vd.Clip([track]),)
    near = vd.Camera.perspective(vd.look_at(dice.point(3), (0, 0, 0)), 1.2, SIZE)
    flat = vd.Camera.orthographic(vd.look_at(dice.point(9), (0, 0, 0)), 5, SIZE)
    return scene, {
        "camera": dice.pick(None, near, flat, [near, flat]),
        "size": SIZE,
        "method": vd.Raster(dice.pick(1, 4), dice.pick("map", "ray", "volume", None), dice.random() < 0.15),
        "outputs": dice.pick(OUTPUTS, dice.sample(OUTPUTS, dice.pick(1, 2, 3))),
        "lighting": dice.pick("auto", "auto", "scene", "studio"),
        "background": dice.pick(None, (0, 0, 1, 0.5), dice.colors(5, 7), scene.environment and "environment"),
        "tonemap": dice.pick("neutral", "aces", "agx", None),
        "ground": dice.pick(False, False, True, -1.0),
        "wireframe": dice.pick(None, None, None, True, "only", (1, 0, 0, 0.5)),
    }


def changed(scene, dice):
    """The scene after one edit, in place where it can be."""
    edit, node = dice.randrange(8), dice.choice(scene.nodes or [None])
    if edit == 0 or node is None:
        add_geometry(scene, dice)
    elif edit == 1:
        node.transform = dice.transform()
    elif edit == 2:
        node.visible = not node.visible
    elif edit == 3:
        scene.remove(node)
    elif edit == 4:
        scene.environment, scene.exposure = environment(dice) or scene.environment, dice.uniform(0.5, 2)
    elif edit == 5:
        scene.up = dice.pick((0, 0, 1), (1, 0, 0))
    elif edit == 6 and isinstance(node.geometry, vd.Mesh):
        node.material = material(dice, len(node.geometry.vertices))
    else:
        return scene.at(dice.random())
    return scene


def pictures(scene, options):
    frame = vd.render(scene, **options)
    return {name: getattr(frame, name) for name in options["outputs"]}


def assert_same(found, expected):
    for name in found.keys() & expected.keys():
        assert np.isfinite(found[name]).all(), name
        np.testing.assert_array_equal(found[name], expected[name], name)


@pytest.fixture(autouse=True)
def restore_threads():
    before = vd.get_threads()
    yield
    vd.set_threads(before)


@pytest.mark.parametrize("seed", SEEDS)
def test_threads_repeats_and_other_outputs_change_nothing(seed):
    scene, options = build(Dice(seed))
    vd.set_threads(1)
    first = pictures(scene, options)
    vd.set_threads(3)
    assert_same(pictures(scene, options), first)
    assert_same(pictures(scene, options | {"outputs": OUTPUTS}), first)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_edited_scene_looks_like_one_that_was_never_drawn(seed):
    results = []
    for draws_between in (True, False):
        scene, options = build(dice := Dice(seed))
        for _ in range(3):
            if draws_between:
                pictures(scene, options)
            scene = changed(scene, dice)
        results.append(pictures(scene, options))
    assert_same(*results)
