"""Previews, and saved labels. The frames are made of chosen numbers."""

import numpy as np
import OpenEXR
import PIL.Image
import pytest

import veduta as vd
from shapes import CAMERA_A
from veduta.render.views import OUTPUTS


def row_of(**rows):
    return vd.Frame({name: np.array([row], OUTPUTS[name][1]) for name, row in rows.items()}, CAMERA_A, [])


def noise(views=()):
    """Every output, with positions in map coordinates."""
    random, pictures = np.random.default_rng(0), {}
    for name, (pixel, dtype, _) in OUTPUTS.items():
        shape = (*views, 9, 21, *pixel)
        values = random.integers(-1, 250, shape) if dtype.kind in "iu" else random.normal(size=shape)
        pictures[name] = values > 0 if dtype.kind == "b" else values.astype(dtype)
    pictures["position"] = random.normal(size=(*views, 9, 21, 3)) + np.array([5e6, 0, -4e5])
    return vd.Frame(pictures, (CAMERA_A,) * views[0] if views else CAMERA_A, [None] * sum(views))


def test_depth_darkens_with_distance():
    frame = row_of(depth=[0, 2, 3, 4, 5])
    colors = frame.preview("depth")[0].astype(int)
    assert colors[:, 3].tolist() == [0, 255, 255, 255, 255] and (np.diff(colors[1:, 1]) < -30).all()
    held = frame.preview("depth", limits=(3, 4))[0]
    np.testing.assert_array_equal(held[1:], colors[[1, 1, 4, 4]])
    assert not row_of(depth=[0, 0]).preview("depth").any()
    assert (row_of(depth=[2, 2]).preview("depth")[..., 3] == 255).all()


def test_ids_have_distinct_colours_that_never_change():
    colors = row_of(node_id=range(-1, 251)).preview("node_id")[0].astype(int)
    assert not colors[0].any() and len(np.unique(colors[1:], axis=0)) == 251
    first = colors[1:21, :3]
    assert np.sort(np.linalg.norm(first - first[:, None], axis=2), axis=1)[:, 1].min() > 55
    ids = np.array([7, 251, 70_000, 2**31 - 1, -5])
    np.testing.assert_array_equal(row_of(face_id=ids).preview("face_id")[0], colors[1 + ids % 251])


def test_flow_follows_the_middlebury_wheel():
    frame = row_of(flow=[(4, 0), (0, 4), (-4, 0), (0, -4), (2, 0), (0, 0), (0, 0)], depth=[1] * 6 + [0])
    wheel = [(255, 0, 0), (255, 229, 0), (0, 209, 255), (88, 0, 255), (255, 127, 127), (255,) * 3, (0,) * 3]
    # The benchmark's own code leaves out the last of its 55 steps, and so has a seam at red.
    np.testing.assert_allclose(frame.preview("flow")[0, :, :3], wheel, atol=22)
    assert frame.preview("flow", limits=8)[0, 0].tolist() == frame.preview("flow")[0, 4].tolist()


def test_rounding_is_not_blown_up():
    frame = row_of(depth=[2, 2.0000005], flow=[(0, 0), (1e-4, 0)])
    for name in frame.outputs:
        np.testing.assert_array_equal(*frame.preview(name)[0])


def test_vectors_are_red_green_and_blue():
    frame = row_of(
        normal=[(1, 0, 0), (0, -0.6, 0.8), (0, 0, 0)],
        albedo=[(0.5, 0, 2), (0.002, 1, 0), (0, 0, 0)],
        uv=[(1, 0.2), (-0.8, 3.6), (0, 0)],
        flow_valid=[True, False, False],
    )
    assert frame.preview("normal")[0].tolist() == [[255, 128, 128, 255], [128, 51, 230, 255], [0] * 4]
    assert frame.preview("albedo")[0, :2, :3].tolist() == [[188, 0, 255], [6, 255, 0]]
    assert frame.preview("uv")[0, :2, :3].tolist() == [[255, 51, 0], [51, 153, 0]]
    assert frame.preview("flow_valid")[0, :2].tolist() == [[255] * 4, [0, 0, 0, 255]]
    far = vd.Frame({"position": np.array([[(0, 0, 0), (0.01, 0, 0.002)]]) + 5e6}, CAMERA_A, [])
    np.testing.assert_allclose(far.preview("position")[0, :, :3], [(0, 128, 102), (255, 128, 153)], atol=1)


@pytest.mark.parametrize("name", OUTPUTS)
def test_every_output_has_a_preview_whatever_its_numbers(name, tmp_path):
    frames = noise((3,))
    if (values := getattr(frames, name)).dtype.kind == "f":
        values[0, 0, 0], values[0, 0, 1], values[0, 0, 2] = np.nan, np.inf, -np.inf
    colors = frames.preview(name)
    assert colors.shape == (3, 9, 21, 4) and colors.dtype == np.uint8 and len(np.unique(colors)) > 1
    assert frames[::2].preview(name).shape == (2, 9, 21, 4) and not frames[:0].preview(name).size
    frames[1].save(tmp_path / "a.png", name, preview=True)
    with PIL.Image.open(tmp_path / "a.png") as image:
        np.testing.assert_array_equal(image, frames[1].preview(name))


def test_wrong_requests_for_previews(tmp_path):
    with pytest.raises(ValueError, match="depth and flow, not of normal"):
        noise().preview("normal", limits=2)
    with pytest.raises(ValueError, match="goes to one of .png"):
        noise().save(tmp_path / "a.npz", preview=True)
    with pytest.raises(vd.FileError, match="cannot keep normal.*preview=True"):
        noise().save(tmp_path / "a.png", "normal")


def test_numpy_files_keep_every_label(tmp_path):
    frames = noise((2,))
    frames.save(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as saved:
        for name in OUTPUTS:
            frames[1].save(tmp_path / "a.npy", name)
            np.testing.assert_array_equal(saved[name], getattr(frames, name), strict=True)
            np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), getattr(frames, name)[1], strict=True)


def test_exr_keeps_every_label(tmp_path):
    frame = noise()
    frame.save(tmp_path / "a.exr")
    saved = {
        name: each.pixels for name, each in OpenEXR.File(str(tmp_path / "a.exr"), True).channels().items()
    }

    def layer(name, axes="XYZ"):
        return np.stack([saved[f"{name}.{axis}"] for axis in axes], axis=2)

    for name in ("node_id", "face_id", "label"):
        np.testing.assert_array_equal(saved[name].view(np.int32), getattr(frame, name))
    np.testing.assert_array_equal(saved["flow_valid"], frame.flow_valid)
    axes = dict.fromkeys(("normal", "camera_normal", "object_position", "barycentric"), "XYZ")
    for name, letters in {**axes, "albedo": "RGB", "uv": "UV", "flow": "XY"}.items():
        np.testing.assert_array_equal(layer(name, letters), getattr(frame, name), strict=True)
    position = layer("position").astype(float) + layer("position_fine") + layer("position_finest")
    np.testing.assert_array_equal(position, frame.position, strict=True)


def test_ids_and_masks_in_a_png(tmp_path):
    frame = row_of(label=[-1, 0, 300, 65534], flow_valid=[1, 0, 0, 1], face_id=[0, 0, 0, 65535])
    for name, expected in (("label", [65535, 0, 300, 65534]), ("flow_valid", [255, 0, 0, 255])):
        frame.save(tmp_path / "a.png", name)
        with PIL.Image.open(tmp_path / "a.png") as image:
            assert np.asarray(image).tolist() == [expected] and "srgb" not in image.info
    with pytest.raises(ValueError, match="face_id from 0 to 65535 overflows a 16-bit PNG"):
        frame.save(tmp_path / "b.png", "face_id")
    assert not (tmp_path / "b.png").exists()
