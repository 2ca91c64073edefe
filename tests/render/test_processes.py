"""The same bytes from any thread or process, level memory, and every instruction set within bounds."""

import multiprocessing
import os
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import veduta as vd
from model_files import CUBE_FACES, CUBE_VERTICES, binary_stl
from shapes import CAMERA_A, CUBE, crowd, icosphere, pictures, wall
from veduta.raster import pipeline
from veduta.simd.target import TARGET
from worker_jobs import fresh_picture, lit_square, picture_and_rays, rectangle_and_cube, resident_bytes

TESTS = Path(__file__).parents[1]
# A processor that runs one instruction set runs the narrower ones too.
TIERS = {
    "avx512": ["avx512", "avx2", "baseline"],
    "avx2": ["avx2", "baseline"],
    "neon": ["neon", "baseline"],
    "baseline": ["baseline"],
}

reads_memory = pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="reads memory from /proc")


def pool_of(kind):
    if kind == "thread":
        return ThreadPoolExecutor(4)
    return ProcessPoolExecutor(4, multiprocessing.get_context(kind))


def python(*arguments, **settings):
    path = os.pathsep.join([str(TESTS), *sys.path])
    environment = os.environ | {"PYTHONPATH": path} | settings
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)


def busy_scene():
    """Made afresh, so that its normals, clusters and mip maps are too. Every surface ties with a twin."""
    texture = np.random.default_rng(0).random((300, 200, 3))
    ball = icosphere(4)
    ball = vd.Mesh(ball.vertices, ball.faces, uv=ball.vertices[:, :2])
    materials = [None, vd.Phong(), vd.Material(base_color_texture=texture, normal_texture=texture)]
    scene = crowd(80, materials, (CUBE, ball))
    scene.add(scene.copy(), material=vd.Material((1, 0, 0)))
    return scene


@pytest.fixture
def threads():
    yield vd.set_threads
    vd.set_threads(None)


@pytest.mark.parametrize("samples", [1, 4])
def test_any_number_of_threads(threads, samples):
    results = []
    for count in 1, 2, 3, 8:
        threads(count)
        results.append(pictures(busy_scene(), samples, (333, 251)))
    assert [each == results[0] for each in results] == [True] * 4


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kind", ["thread", *multiprocessing.get_all_start_methods()])
def test_workers_agree_with_their_parent(threads, kind):
    threads(2)
    scene = crowd(10, [None, vd.Phong()], (CUBE, icosphere(2)))
    expected = pictures(scene)
    with pool_of(kind) as pool:
        assert all(each == expected for each in pool.map(pictures, [scene] * 80, timeout=120))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kind", ["thread", *multiprocessing.get_all_start_methods()])
def test_workers_repeat_their_parents_pictures_and_rays(threads, kind):
    threads(2)
    scenes = rectangle_and_cube()
    expected = picture_and_rays(scenes)
    assert np.count_nonzero(np.frombuffer(expected[1], np.float32)) == 50
    with pool_of(kind) as pool:
        assert all(each == expected for each in pool.map(picture_and_rays, [scenes] * 80, timeout=120))


def test_noise_follows_the_seed_and_not_the_threads():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        one, two, four, other = pool.map(lit_square, (1, 2, 4, 2), (7, 7, 7, 8))
    assert one == two == four != other


@reads_memory
def test_eight_threads_keep_memory_level():
    expected = [fresh_picture(number) for number in range(3)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(fresh_picture, range(300))) == expected * 100
        before = resident_bytes()
        assert list(pool.map(fresh_picture, range(900))) == expected * 300
        assert resident_bytes() - before < 20e6


@reads_memory
def test_stacks_leave_no_threads_or_memory_behind(threads):
    def usage_after(stacks):
        for _ in range(stacks):
            vd.render(CUBE, cameras)
        return resident_bytes(), threading.active_count()

    threads(4)
    cameras = vd.orbit_cameras(CUBE, 20, (64, 64))
    before, after = usage_after(10), usage_after(60)
    assert after[0] - before[0] < 20e6
    assert after[1] == before[1]


@reads_memory
def test_a_render_loop_holds_nothing():
    def usage_after(frames):
        for _ in range(frames):
            vd.render(vd.Mesh(CUBE_VERTICES, CUBE_FACES), size=(256, 256))
        return resident_bytes(), threading.active_count(), len(os.listdir("/proc/self/fd"))

    before, after = usage_after(100), usage_after(900)
    assert after[0] - before[0] < 20e6
    assert after[1:] == before[1:]


def test_a_huge_frame_needs_little_working_memory_and_leaves_none_behind(monkeypatch):
    monkeypatch.setattr(pipeline, "_MOST_KEPT", 16 << 20)
    layers, sheet = vd.Scene(), wall(-2)
    for layer in range(10_000):
        layers.add(sheet, transform=vd.translation((0, 0, -layer / 10_000)))
    options = {"method": vd.Raster(samples=1), "outputs": "depth"}
    vd.render(layers, CAMERA_A, **options)
    tracemalloc.start()
    try:
        assert np.allclose(vd.render(layers, CAMERA_A, size=(2048, 2048), **options).depth, 2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 96 << 20  # lists for all its tiles at once would take 156 MiB
    assert "entries" not in pipeline._workspace.drawing._kept
    assert np.allclose(vd.render(layers, CAMERA_A, **options).depth, 2)


def test_the_command_needs_no_display(tmp_path):
    model, picture = tmp_path / "cube.stl", tmp_path / "cube.png"
    model.write_bytes(binary_stl(CUBE_VERTICES[CUBE_FACES]))
    result = python("-m", "veduta", "render", model, "-o", picture, DISPLAY="", WAYLAND_DISPLAY="")
    assert result.returncode == 0, result.stderr
    assert vd.Texture(picture).image.pixels.std() > 30


@pytest.mark.parametrize("tier", TIERS[TARGET.name])
def test_each_instruction_set_stays_within_bounds(tier):
    result = python(TESTS / "render" / "ordeal.py", VEDUTA_SIMD=tier, VEDUTA_CHECK_BOUNDS="1")
    assert result.returncode == 0, f"after {result.stdout.splitlines()[-1:]}:\n{result.stderr}"
