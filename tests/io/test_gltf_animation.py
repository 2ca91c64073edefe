import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import veduta as vd
from model_files import TRIANGLE, Gltf

QUARTER_TURN = [0, 0, math.sqrt(0.5), math.sqrt(0.5)]


def animate(gltf, node, path, times, values, **sampler):
    samplers = [{"input": gltf.accessor(times), "output": gltf.accessor(values), **sampler}]
    gltf.add(
        "animations", samplers=samplers, channels=[{"sampler": 0, "target": {"node": node, "path": path}}]
    )


def rigged(joints=(1, 2), second=1):
    """Case C23, with each joint in a set of its own."""
    gltf, attributes = Gltf(), {}
    for number, joint in enumerate((0, second)):
        attributes[f"JOINTS_{number}"] = gltf.accessor([(joint, 200, 0, 0)] * 3, "u1")
        attributes[f"WEIGHTS_{number}"] = gltf.accessor([(127, 0, 0, 0)] * 3, "u1", normalized=True)
    targets = [{"POSITION": gltf.accessor([(1, 0, 0)] * 3)}]
    gltf.show(gltf.primitive(attributes=attributes, targets=targets), skin=0, translation=[9, 9, 9])
    gltf.json["meshes"][0]["weights"] = [0.5]
    gltf.add("nodes")
    gltf.add("nodes", rotation=QUARTER_TURN)
    gltf.add("skins", joints=list(joints))
    return gltf


def test_c23_a_loaded_model_is_in_its_rest_pose(load):
    scene = load("a.glb", rigged().glb())
    assert_allclose(scene.to_mesh().vertices[1], (0.75, 0.75, 0), atol=1e-5)
    assert_allclose(vd.closest_point(scene, (5, 5, 0)).position, (0.75, 0.75, 0), atol=1e-5)


def test_weights_of_a_node_go_before_its_mesh_and_reach_every_primitive(load):
    gltf = Gltf()
    targets = [{"POSITION": gltf.accessor([(0, 0, 1)] * 3)}, {}]
    gltf.show(*[gltf.primitive(targets=targets) for _ in range(2)])
    gltf.json["meshes"][0]["weights"] = [2, 0]
    gltf.add("nodes", mesh=0, weights=[3, 0])
    animate(gltf, 1, "weights", [0, 1], [0, 9, 10, 9])
    scene = load("a.glb", gltf.glb())
    assert scene.to_mesh().vertices[:, 2].tolist() == [2] * 6 + [3] * 6
    assert scene.at(0.5).to_mesh().vertices[:, 2].tolist() == [2] * 6 + [5] * 6


def test_a_negative_scale_survives_an_animated_rotation(load):
    gltf = Gltf()
    gltf.show(gltf.primitive(), scale=[1, -2, 1])
    animate(gltf, 0, "rotation", [0], [QUARTER_TURN])
    expected = vd.rotation((0, 0, 1), math.pi / 2) @ vd.scaling((1, -2, 1))
    assert_allclose(load("a.glb", gltf.glb()).at(0).node(0).transform, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("mode", "segments"),
    [(1, [[2, 1], [0, 3]]), (2, [[2, 1], [1, 0], [0, 3], [3, 2]]), (3, [[2, 1], [1, 0], [0, 3]])],
)
def test_lines(load, mode, segments):
    gltf = Gltf()
    gltf.show(gltf.primitive(np.eye(4, 3), mode=mode, indices=gltf.accessor([2, 1, 0, 3], "u1")))
    assert load("a.glb", gltf.glb()).node(0).geometry.segments.tolist() == segments


def test_points_keep_their_colours_beside_meshes_and_lights(load):
    gltf = Gltf(extensions={"KHR_lights_punctual": {"lights": [{"type": "directional", "intensity": 100}]}})
    colors = {"COLOR_0": gltf.accessor(np.eye(3))}
    gltf.show(gltf.primitive(attributes=colors, mode=0, indices=gltf.accessor([2, 0], "u1")))
    gltf.show(gltf.primitive(), extensions={"KHR_lights_punctual": {"light": 0}})
    scene = load("a.glb", gltf.glb())
    assert_allclose(scene.node(0).geometry.points, np.take(TRIANGLE, [2, 0], axis=0))
    assert_allclose(scene.node(0).geometry.colors.values, [(0, 0, 1), (1, 0, 0)])
    assert len(scene.to_mesh().faces) == 1 and scene.exposure == pytest.approx(math.pi / 100)


def test_instances_lie_within_their_node(load):
    gltf = Gltf(extensionsRequired=["EXT_mesh_gpu_instancing"])
    attributes = {
        "TRANSLATION": gltf.accessor([(0, 0, 1), (0, 0, 2)]),
        "ROTATION": gltf.accessor([(0, 0, 0, 127), (0, 0, 90, 90)], "i1", normalized=True),
    }
    gltf.show(
        gltf.primitive(), scale=[2, 2, 2], extensions={"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    )
    expected = [(0, 0, 2), (2, 0, 2), (0, 2, 2), (0, 0, 4), (0, 2, 4), (-2, 0, 4)]
    assert_allclose(load("a.glb", gltf.glb()).to_mesh().vertices, expected, atol=1e-9)


def test_inconsistent_files_say_where(load):
    with pytest.raises(vd.FileError, match=r"skins\[0\]: .* only 2 joints"):
        load("a.glb", rigged(second=2).glb())
    for times, values, message in (
        ([0, 1], [(0, 0, 0)], "3 numbers of output"),
        ([1, 0], np.eye(2, 3), "decrease"),
    ):
        gltf = rigged()
        animate(gltf, 1, "scale", times, values)
        with pytest.raises(vd.FileError, match=rf"animations\[0\].samplers\[0\].*{message}"):
            load("a.glb", gltf.glb())


def test_a_small_file_cannot_ask_for_endless_copies(load):
    gltf = Gltf()
    many = gltf.add("accessors", count=60_000, type="VEC3", componentType=5126)
    parts = [gltf.primitive()] * 20
    gltf.show(*parts, extensions={"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": many}}})
    with pytest.raises(vd.FileError, match="the limit is 1000000"):
        load("a.glb", gltf.glb())
    gltf = Gltf()
    gltf.show(gltf.primitive(np.zeros((30_000, 3)), targets=[{}] * 10_000))
    with pytest.raises(vd.FileError, match="pass the limit"):
        load("a.glb", gltf.glb())


@pytest.mark.parametrize("kind", ["Step", "Linear", "CubicSpline"])
def test_interpolation_test_follows_closed_forms(corpus, kind):
    scene = vd.load(corpus / "gltf/InterpolationTest/InterpolationTest.glb")
    for clip in (clip for clip in scene.clips if clip.name.startswith(kind)):
        (track,) = clip.tracks
        keys = track.values[:, 1] if kind == "CubicSpline" else track.values
        for key, u in [(key, u) for key in range(len(keys) - 1) for u in (0.1, 0.25, 0.5, 0.9)]:
            span = track.times[key + 1] - track.times[key]
            node = scene.at(track.times[key] + u * span, clip.name).node(track.node)
            eased = {"Step": 0, "Linear": u, "CubicSpline": u * u * (3 - 2 * u)}[kind]
            value = keys[key] + eased * (keys[key + 1] - keys[key])
            if kind == "CubicSpline":
                value += span * u * (1 - u) * ((1 - u) * track.values[key, 2] - u * track.values[key + 1, 0])
            if track.property == "translation":
                assert_allclose(node.transform[:3, 3], value, atol=1e-6)
            elif track.property == "scale":
                assert_allclose(node.transform.diagonal()[:3], value, atol=1e-6)
            else:  # Each key turns the cube another 45° clockwise about Z.
                angle = 2 * math.atan2(*value[2:]) if kind == "CubicSpline" else -math.pi / 4 * (key + eased)
                assert_allclose(node.transform[:3, :3], vd.rotation((0, 0, 1), angle)[:3, :3], atol=1e-5)


@pytest.mark.parametrize("name", ["CesiumMan", "Fox", "RiggedSimple", "AnimatedMorphCube", "BoxAnimated"])
def test_pictures_and_rays_agree_on_animated_models(corpus, name):
    scene = vd.load(corpus / "gltf" / name / f"{name}.glb")
    posed = scene.at(0.4 * scene.clips[0].duration)
    camera = vd.Camera.fit(posed, (96, 96))
    seen, at_rest = (vd.render(each, camera, outputs="depth").depth for each in (posed, scene))
    origins, directions = camera.rays()
    traced = np.nan_to_num(vd.raycast(posed, origins, directions).distance, posinf=0)
    assert np.isclose(seen, traced * (directions @ -camera.pose[:3, 2]), rtol=1e-3).mean() > 0.995
    assert (seen != at_rest).mean() > 0.02


def test_quantised_morphs_match_the_plain_ones(corpus):
    plain = vd.load(corpus / "gltf/AnimatedMorphCube/AnimatedMorphCube.glb")
    quantised = vd.load(corpus / "gltf/AnimatedMorphCube-Quantized/AnimatedMorphCube.gltf")
    for seconds in (0.7, 2, 3.3):
        assert_allclose(quantised.at(seconds).bounds, plain.at(seconds).bounds, atol=0.02)
