"""Many views in one call."""

import threading

import numpy as np
import pytest

import veduta as vd
from shapes import CUBE, crowd, icosphere
from veduta.simd.jobs import side_by_side

OUTPUTS = ("color", "depth", "node_id", "face_id")


@pytest.fixture(autouse=True)
def three_threads():
    vd.set_threads(3)
    yield
    vd.set_threads(None)


@pytest.mark.parametrize("options", [{}, {"ground": True, "wireframe": True}, {"lighting": "studio"}])
def test_a_stack_holds_the_bytes_of_its_views(options):
    scene = crowd(10, [None, vd.Phong(), vd.Material((1, 0, 0, 0.5))], (CUBE, icosphere(2)))
    scene.add(vd.DirectionalLight((-1, -2, -1), 3))
    cameras = vd.sphere_cameras(scene, 30, (70, 40))
    stack = vd.render(scene, cameras, outputs=OUTPUTS, **options)
    assert stack.stats.nodes >= 300 and stack.depth.any(axis=(1, 2)).all()
    for view, camera in enumerate(cameras):
        single = vd.render(scene, camera, outputs=OUTPUTS, **options)
        assert all(np.array_equal(getattr(stack, name)[view], getattr(single, name)) for name in OUTPUTS)


def test_jobs_run_at_once_and_each_on_one_thread():
    meeting = threading.Barrier(3, timeout=30)

    def job(number):
        meeting.wait()
        return number, vd.get_threads()

    assert side_by_side(job, range(2, 8)) == [(number, 1) for number in range(2, 8)]
    assert vd.get_threads() == 3


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_failure_stops_the_other_jobs_and_leaves_no_thread(failure):
    started = []

    def job(number):
        started.append(number)
        if number == 5:
            raise failure

    with pytest.raises(failure):
        side_by_side(job, range(10**6))
    assert len(started) < 10**6
    assert "veduta-job" not in {thread.name for thread in threading.enumerate()}
