"""The same bytes from any thread or process."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import veduta as vd
from traced import GREY, busy_scene, floor, from_above, stage, trace, traced_bytes
from veduta.transport.scenery import scenery_of


@pytest.fixture
def threads():
    yield vd.set_threads
    vd.set_threads(None)


def test_any_number_of_threads(threads):
    results = []
    for count in 1, 2, 4, 7:
        threads(count)
        scene = busy_scene()
        adaptive = trace(scene, None, 128, size=(48, 32), noise=0.05, aperture=0.1)
        results.append((traced_bytes(scene), adaptive.radiance.tobytes()))
    assert [each == results[0] for each in results] == [True] * 4


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kind", ["thread", *multiprocessing.get_all_start_methods()])
def test_workers_agree_with_their_parent(threads, kind):
    threads(2)
    scene = busy_scene()
    expected = traced_bytes(scene)
    context = None if kind == "thread" else multiprocessing.get_context(kind)
    with ProcessPoolExecutor(2, context) if context else ThreadPoolExecutor(4) as pool:
        assert all(each == expected for each in pool.map(traced_bytes, [scene] * 12, timeout=120))


def test_seeds_give_independent_noise():
    scene = stage((floor(0, 0.5), GREY), (floor(1, 0.5), vd.Material.emitter()))
    pictures = [
        trace(scene, from_above(0.5, 0.001, 64), 1, seed=seed).radiance[..., 0].ravel()
        for seed in (7, 8, -7, 7 + 2**32, 7 + 2**64)
    ]
    assert np.abs(np.corrcoef(pictures) - np.eye(5)).max() < 0.06


@pytest.mark.parametrize("step", [0.01, 50])
def test_a_scene_that_has_moved_gives_the_bytes_of_a_new_one(step):
    def moved(scene):
        node = scene.nodes[3]
        node.transform = vd.translation((step, 0, 0)) @ node.transform
        return scene

    scene = busy_scene()
    before, parts = traced_bytes(scene), scene.snapshot().derived(scenery_of).contents
    assert before != traced_bytes(moved(scene)) == traced_bytes(moved(busy_scene()))
    if step < 1:
        later = scene.snapshot().derived(scenery_of).contents
        assert sum(old[0] is not new[0] for old, new in zip(parts, later, strict=True)) == 1
