"""The pass and fail marks of Khronos's test models. Regions are in each model's own x and y."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import veduta as vd
from reference import to_levels
from shapes import draw


@pytest.fixture
def model(corpus):
    def load(name):
        scene = vd.load(next((corpus / "gltf" / name).glob("*.gl*")))
        scene.environment = vd.Environment(1)
        return scene

    return load


def region(scene, x, y, size=64, **options):
    """The frame of a rectangle, seen from the front."""
    pose = vd.translation((np.mean(x), np.mean(y), 20))
    camera = vd.Camera.orthographic(pose, np.ptp(y), (round(size * np.ptp(x) / np.ptp(y)), size))
    return draw(scene, camera, **options)


def box_of(node):
    return node.geometry.transformed(node.world_transform).bounds.T[:2]


def share_of(channel, frame):
    """How much of a picture is plainly red (0), green (1) or blue (2)."""
    others = np.delete(frame.radiance, channel, -1).max(-1)
    return (frame.radiance[..., channel] > 2 * others + 0.05).mean()


def is_ticked(frame):
    return share_of(1, frame) > 0.03 and share_of(0, frame) == 0


def test_alpha_blend_mode(model):
    scene = model("AlphaBlendModeTest")
    assert is_ticked(region(scene, (-1.25, -0.95), (-0.06, 0.08)))
    assert is_ticked(region(scene, (-2.7, -2.45), (-0.06, 0.08)))

    def alphas(name):
        """Down the middle of a panel, whose texture's alpha rises from 0 at y = 1.87 to 1 at y = 0.27."""
        alone, node = vd.Scene(), scene.node(name)
        alone.add(node.geometry, material=node.material, transform=node.world_transform)
        x = box_of(node)[0].mean()
        return region(alone, (x, x + 0.1), (0.3, 1.8), 150).color[:, 0, 3] / 255

    heights = np.linspace(1.795, 0.305, 150)
    assert (alphas("TestOpaque") == 1).all()
    blend = alphas("TestBlend")
    assert blend[0] < 0.1
    assert blend[-1] > 0.9
    assert 0 <= np.diff(blend).min() <= np.diff(blend).max() < 0.03
    arrows = scene.node("GreenArrows")
    tips = arrows.geometry.transformed(arrows.world_transform).vertices
    for name in "TestCutoff25", "TestCutoffDefault", "TestCutoff75":
        beside = tips[abs(tips[:, 0] - box_of(scene.node(name))[0, 1]) < 0.2, 1]
        arrow = (beside.min() + beside.max()) / 2
        clear = abs(heights - arrow) > 0.03
        assert (alphas(name) == (heights < arrow))[clear].all()


def test_texture_transform(model):
    scene = model("TextureTransformTest")
    for name, color in ("Offset U", (0, 1, 0)), ("Offset V", (0, 0, 1)), ("Offset UV", (0, 1, 1)):
        ground = np.median(region(scene, *box_of(scene.node(name))).radiance, (0, 1))
        assert ((ground > 0.2) == color).all()
    for name in "Rotation", "Scale", "All":
        marks = [node for node in scene.nodes if (node.name or "").startswith(f"{name} - ")]
        for mark in marks:
            mark.visible = False
        x, y = box_of(scene.node(name))
        rows, columns = np.nonzero(region(scene, x, y, 200, background=1).radiance.max(-1) < 0.1)
        arrow = np.column_stack([x[0] + columns / 200, y[1] - rows / 200])
        gaps = {m.name: np.linalg.norm(arrow - box_of(m).mean(1), axis=1).min() for m in marks}
        assert gaps.pop(f"{name} - Correct") < 0.16
        assert all(gap > 0.25 for gap in gaps.values())


@pytest.mark.parametrize("top", [2.99, 1.97, 0.92, -0.12, -1.15, -2.19, -3.23, -4.26])
def test_texture_settings(model, top):
    assert is_ticked(region(model("TextureSettingsTest"), (0, 0.9), (top - 0.9, top)))


def test_texture_coordinates(model):
    """Each square has its chequers in its outer corner, so that quarter is darker than its neighbours."""
    scene = model("TextureCoordinateTest")
    corners = {"TopLeft": (0, 0), "TopRight": (0, 1), "BottomLeft": (1, 0), "BottomRight": (1, 1)}
    for name, corner in corners.items():
        brightness = region(scene, *box_of(scene.node(f"{name}Obj"))).radiance.max(-1)
        quarters = brightness.reshape(2, 32, 2, 32).mean((1, 3))
        assert np.unravel_index(quarters.argmin(), (2, 2)) == corner


def test_negative_scale(model):
    scene = model("NegativeScaleTest")
    for y in (1.07, 1.97), (2.23, 3.13):
        for x in (-0.44, 0.46), (1.45, 2.35):
            assert is_ticked(region(scene, x, y))
    for ball in "NotShiny", "Shiny", "Dark":
        plain, mirrored = (
            region(scene, *box_of(scene.node(ball + scale)), lighting="studio").color[12:52, 12:52]
            for scale in ("1", "Minus1")
        )
        assert abs(plain.astype(int) - mirrored).mean() < 3


def test_vertex_colours(model):
    scene = model("VertexColorTest")
    for channel, x in enumerate((-0.55, 0, 0.55)):
        test, sample = (region(scene, (x - 0.19, x + 0.19), (y - 0.19, y + 0.19)) for y in (0.34, -0.53))
        assert share_of(channel, test) == pytest.approx(share_of(channel, sample), abs=0.03)
        assert share_of(channel, test) > 0.1
        assert np.delete(test.radiance, channel, -1).max() < 0.1  # where a cross would show


@pytest.mark.parametrize("name", ["X1", "X2", "Y1", "Y2", "Z1", "Z2"])
def test_orientation(model, name):
    """Each arrow's tip meets its target, in a view from that side."""
    scene, axis = model("OrientationTest"), np.eye(3)["XYZ".index(name[0])]
    arrow, target = scene.node(f"Arrow{name}"), scene.node(f"Target{name}")
    side = np.sign(target.geometry.transformed(target.world_transform).bounds.mean(0) @ axis)
    camera = vd.Camera.orthographic(vd.look_at(20 * side * axis, (0, 0, 0), np.roll(axis, 1)), 12, (200, 200))
    ids = draw(scene, camera).node_id
    of_arrow, of_target = np.argwhere(ids == arrow.id), np.argwhere(ids == target.id)
    assert np.linalg.norm(of_arrow[:, None] - of_target, axis=-1).min() < 8


def test_the_second_uv_set_places_the_logo(model):
    scene = model("MultiUVTest")
    scene.environment = None  # only the logo glows
    glows = region(scene, (-1, 1), (-1, 1)).radiance.max(-1) > 0.2
    assert 0.08 < glows.mean() < 0.3
    assert glows[20:44, 8:56].sum() > 0.95 * glows.sum()


@pytest.mark.parametrize(("name", "columns"), [("NormalTangentTest", 2), ("NormalTangentMirrorTest", 4)])
@pytest.mark.parametrize("facing", [1, -1], ids=["front", "back"])
def test_normal_maps_look_like_the_geometry_beside_them(model, name, columns, facing):
    from scipy import ndimage

    scene = model(name)
    scene.environment = None
    for node in scene.nodes:
        if node.material:
            node.material = vd.Material.matt(1, normal_texture=node.material.normal_texture)
    scene.add(vd.DirectionalLight((1, -1, -1.5 * facing), shadows=False))
    camera = vd.Camera.orthographic(vd.look_at((0, 0, 9 * facing), (0, 0, 0)), 3, (600, 600))
    frame = draw(scene, camera)
    tiles = [box for box in ndimage.find_objects(ndimage.label(frame.depth > 0)[0]) if _is_square(box)]
    assert len(tiles) >= 15 * columns // 2 + 10

    def slope(box):
        """Which way a dome brightens. From behind it is a dent, which brightens the other way."""
        picture = frame.radiance[box][..., 0]
        return np.array(ndimage.center_of_mass(picture)) / (np.array(picture.shape) - 1) - 0.5

    slopes = facing * np.array([slope(box) for box in tiles])
    assert_allclose(np.arctan2(-slopes[:, 0], -slopes[:, 1] * facing), np.pi / 4, atol=0.25)


def _is_square(box):
    height, width = (side.stop - side.start for side in box)
    return height > 30 and abs(height - width) < 8


def test_emissive_strength(model):
    scene = model("EmissiveStrengthTest")
    scene.environment = None
    for strength in 1, 2, 4, 8, 16:
        centre = region(scene, *box_of(scene.node(f"Cube{strength}"))).radiance[32, 32]
        assert_allclose(centre, strength * np.array([0.1, 0.5, 0.9]), rtol=1e-5)


def test_unlit(model):
    scene = model("UnlitTest")
    frame = vd.render(
        scene, size=(96, 64), lighting="studio", outputs=("color", "node_id"), method=vd.Raster(1)
    )
    for node in scene.node("Orange Object"), scene.node("Blue Object"):
        (color,) = np.unique(frame.color[frame.node_id == node.id], axis=0)
        assert_allclose(color[:3], to_levels(np.array(node.material.base_color[:3])), atol=0.6)


def test_transmission_blurs_with_roughness_except_in_air(model):
    scene = model("TransmissionRoughnessTest")

    def contrasts(ior):
        (node,) = (node for node in scene.nodes if node.material and node.material.name == f"Mat_IOR_{ior}")
        green = region(scene, *box_of(node), 48).radiance[12:36, :, 1]
        return green[:, 12:36].std(), green[:, -36:-12].std()

    (smooth_air, rough_air), (smooth_glass, rough_glass) = contrasts("1.0"), contrasts("1.50")
    assert rough_air > 0.5 * smooth_air
    assert rough_glass < 0.2 * smooth_glass
