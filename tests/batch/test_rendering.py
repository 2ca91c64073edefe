"""`batch.render`. Most tests run its job in this process; `map` has tests of its own."""

import json
import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import veduta as vd
from veduta import batch, modeling
from veduta.batch.fingerprints import fingerprint
from veduta.batch.rendering import api

pytestmark = pytest.mark.filterwarnings("ignore:.*this format cannot keep")

SIZE = 48, 32


@pytest.fixture
def model(tmp_path):
    scene = vd.Scene()
    group = scene.add(name="pair", transform=vd.translation((3, 1, -2)))
    scene.add(modeling.box(1), name="left <é>", parent=group)
    scene.add(modeling.box(0.5), name="right", parent=group, transform=vd.translation((1, 0.2, 0)))
    (tmp_path / "models").mkdir()
    vd.save(scene, tmp_path / "models" / "pair.glb")
    return tmp_path / "models" / "pair.glb"


@pytest.fixture
def job_for(monkeypatch):
    """The job that a worker would get."""
    monkeypatch.setattr(api, "_run", lambda job, *_: pickle.loads(pickle.dumps(job)))
    return lambda **options: batch.render("in", "out", **{"size": SIZE} | options)


@pytest.fixture
def rendered(job_for, model, tmp_path_factory):
    def run(**options):
        folder = tmp_path_factory.mktemp("model")
        job_for(**options)(model, folder)
        return folder

    return run


def pixels(path):
    with Image.open(path) as image:
        return np.array(image)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("options", [{}, {"views": 3}, {"views": 3, "rig": "sphere"}])
def test_positions_reproject_through_both_files(rendered, options):
    folder = rendered(outputs=("color", "position", "depth"), **options)
    nerf = json.loads((folder / "transforms.json").read_text())
    opencv = json.loads((folder / "cameras.json").read_text())["cameras"]
    assert len(opencv) == options.get("views", 1)
    for frame, entry in zip(nerf["frames"], opencv, strict=True):
        assert pixels(folder / frame["file_path"]).shape == (nerf["h"], nerf["w"], 4)
        depth = np.load(folder / entry["files"]["depth"])
        rows, columns = np.nonzero(depth)
        points = np.load(folder / entry["files"]["position"])[rows, columns]
        assert len(points) > 50

        seen = (points @ np.transpose(entry["R"]) + entry["t"]) @ np.transpose(entry["K"])
        assert_allclose(seen[:, :2] / seen[:, 2:], np.c_[columns, rows], atol=0.01)
        assert_allclose(seen[:, 2], depth[rows, columns], rtol=1e-4)

        x, y, z, _ = np.linalg.solve(frame["transform_matrix"], np.c_[points, np.ones(len(points))].T)
        assert_allclose(nerf["cx"] + nerf["fl_x"] * x / -z, columns + 0.5, atol=0.01)
        assert_allclose(nerf["cy"] - nerf["fl_y"] * y / -z, rows + 0.5, atol=0.01)


def test_pictures_are_those_of_render(rendered, model, tmp_path):
    sky = tmp_path / "sky.png"
    vd.write_image(
        sky, np.random.default_rng(0).integers(100, 255, (8, 16, 4), np.uint8) | np.uint8([0, 0, 0, 255])
    )
    scene = vd.load(model)
    camera = vd.orbit_cameras(scene, 2, SIZE)[1]
    for look in ({"background": "#336699", "tonemap": None}, {"background": sky, "exposure": 2}):
        folder = rendered(views=2, **look)
        assert_array_equal(pixels(folder / "001.png"), vd.render(scene, camera, **look).color)
    scene.environment = vd.Environment(sky)
    folder = rendered(views=2, environment=sky, background="environment")
    assert_array_equal(pixels(folder / "001.png"), vd.render(scene, camera, background="environment").color)


def test_a_thumbnail_is_seen_by_the_files_own_camera(job_for, tmp_path):
    room = vd.Scene()
    room.add(modeling.box(2))
    room.add(vd.Camera.perspective(np.eye(4), 1, (64, 48)))
    vd.save(room, tmp_path / "room.glb")
    job_for(size=(16, 16), outputs="depth")(tmp_path / "room.glb", tmp_path)
    assert_allclose(np.load(tmp_path / "000.depth.npy"), 1, atol=1e-4)


def test_radiosity_is_baked_once(rendered, model):
    folder = rendered(views=2, method=batch.Radiosity(patches=100))
    scene = vd.load(model)
    first, second = vd.orbit_cameras(scene, 2, SIZE)
    baked = vd.bake_radiosity(scene, 100, camera=first)
    assert_array_equal(pixels(folder / "001.png"), vd.render(baked, second).color)


@pytest.mark.parametrize("name", ["transforms.json", "cameras.json"])
def test_its_own_cameras_give_the_same_pictures(rendered, name):
    first = rendered(views=2)
    again = rendered(cameras=first / name, size=None)
    assert np.abs(pixels(first / "001.png").astype(int) - pixels(again / "001.png")).max() <= 1


def test_labels_previews_and_the_table_of_nodes(rendered):
    folder = rendered(outputs=("depth", "node_id"), depth_scale=1000, previews=True)
    assert names(folder) == [
        *("000.depth.png", "000.depth.preview.png", "000.node_id.npy", "000.node_id.preview.png"),
        *("cameras.json", "nodes.json", "thumbnail.png", "transforms.json"),
    ]
    table = {node["id"]: node for node in json.loads((folder / "nodes.json").read_text())["nodes"]}
    seen = [table[number] for number in np.unique(np.load(folder / "000.node_id.npy"))[1:]]
    assert [node["name"] for node in seen] == ["left <é>", "right"]
    assert table[seen[0]["parent"]]["name"] == "pair"


def test_a_container_holds_all_outputs(rendered):
    folder = rendered(format="npz", outputs=("color", "depth"))
    with np.load(folder / "000.npz") as arrays:
        assert_array_equal(arrays["color"], pixels(folder / "thumbnail.png"))
        assert arrays["depth"].any()


def test_nothing_to_draw_is_a_failure(job_for, tmp_path):
    (tmp_path / "empty.gltf").write_text(
        '{"asset": {"version": "2.0"}, "nodes": [{}], "scenes": [{"nodes": [0]}]}'
    )
    with pytest.raises(vd.FileError, match="nothing to draw"):
        job_for()(tmp_path / "empty.gltf", tmp_path)


def test_cameras_that_miss_the_model_are_a_warning(rendered):
    with pytest.warns(vd.FileWarning, match="no view shows"):
        rendered(cameras=vd.Camera.perspective(vd.translation((0, 0, -50)), 1, SIZE))


def test_memory_does_not_grow_with_the_views(rendered):
    def peak(views):
        tracemalloc.start()
        rendered(views=views, size=(256, 256), outputs=("color", "depth"))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    few = peak(3)
    assert peak(30) < few + 2 * 256 * 256 * 8


def test_every_change_changes_the_key(job_for, tmp_path):
    image, cameras = tmp_path / "image.png", tmp_path / "cameras.json"
    camera = vd.Camera.perspective(np.eye(4), 1, SIZE)
    changes = [
        *({}, {"views": 1}, {"views": 1, "rig": "sphere"}, {"size": (8, 8)}, {"format": "jpg"}),
        *(
            {"outputs": "depth"},
            {"outputs": "depth", "previews": True},
            {"outputs": "depth", "depth_scale": 2},
        ),
        *({"method": "path"}, {"method": vd.PathTracer(seed=1)}, {"method": "radiosity"}, {"ground": True}),
        *(
            {"ground": 1.0},
            {"wireframe": True},
            {"wireframe": np.ones(3)},
            {"tonemap": None},
            {"exposure": 2},
        ),
        *({"lighting": "scene"}, {"background": 0.5}, {"background": np.zeros((2, 2, 3), np.uint8)}),
        *({"environment": vd.Environment(1)}, {"environment": vd.Environment(1, 2)}, {"root": tmp_path}),
        *({"cameras": camera}, {"cameras": camera.with_pose(vd.translation((0, 0, 1)))}, {"flat": True}),
    ]
    keys = [fingerprint(job_for(**change)) for change in changes]
    assert camera.projection_matrix.any()  # That it remembers this is no change.
    assert keys == [fingerprint(job_for(**change)) for change in changes]
    for number in (1, 2):
        vd.write_image(image, np.full((2, 4, 4), number, np.uint8))
        frames = [{"transform_matrix": np.eye(4).tolist()}]
        cameras.write_text(json.dumps({"camera_angle_x": number, "frames": frames}))
        files = {"background": image, "environment": image, "cameras": cameras}
        keys += [fingerprint(job_for(**{name: file})) for name, file in files.items()]
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize(
    "options",
    [
        *({"views": 0}, {"rig": "sphere"}, {"views": 2, "rig": "cube"}, {"size": (0, 4)}, {"format": "gif"}),
        *(
            {"outputs": "flow"},
            {"outputs": "colour"},
            {"previews": True},
            {"depth_scale": 10},
            {"cameras": []},
        ),
        *(
            {"flat": True, "views": 2},
            {"flat": True, "outputs": "depth"},
            {"method": "fast"},
            {"exposure": -1},
        ),
        *({"background": "environment"}, {"background": "no.png"}, {"environment": "no.hdr"}, {"root": "no"}),
        *({"cameras": "no.json"}, {"wireframe": "thick"}, {"lighting": "dim"}, {"veiws": 2}),
    ],
    ids=str,
)
def test_bad_options_fail_before_any_work(model, tmp_path, options):
    with pytest.raises((ValueError, TypeError, vd.FileError)):
        batch.render(model, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_workers_change_no_byte(rendered, model, tmp_path, monkeypatch):
    (model.parent / "copy.glb").write_bytes(model.read_bytes())
    expected = rendered(views=8)
    monkeypatch.undo()
    summary = batch.render(model.parent, tmp_path / "out", views=8, size=SIZE, workers=2)
    assert (summary.ok, summary.failed) == (2, 0)
    for entry in summary.entries():
        for file in expected.rglob("*.*"):
            made = tmp_path / "out" / entry["output"] / file.relative_to(expected)
            assert made.read_bytes() == file.read_bytes()
