import multiprocessing
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from veduta.simd import (
    Array,
    Scratch,
    Task,
    Uniform4,
    atomic_add,
    empty,
    get_threads,
    kernel,
    run_tasks,
    set_threads,
)
from veduta.simd.cores import container_quota, default_threads


@kernel
def tally(task: Task, visits: Array[int], by_worker: Array[int], effort: int) -> None:
    visits[task.number] += 1
    for _ in range(effort):
        atomic_add(by_worker, task.worker, 1)


def each_task_runs_once(tasks=100, workers=8, effort=1):
    visits, by_worker = np.zeros(tasks, np.int64), np.zeros(8, np.int64)
    run_tasks(tally, tasks, visits, by_worker, effort, workers=workers)
    assert (visits == 1).all()
    assert by_worker[:workers].sum() == tasks * effort
    return by_worker


@pytest.fixture(autouse=True)
def four_threads():
    set_threads(4)
    yield
    set_threads(None)


def test_many_small_jobs():
    for job in range(3000):
        assert each_task_runs_once(tasks=job % 9, workers=1 + job % 5).sum() == job % 9


def test_sleeping_helpers_wake():
    each_task_runs_once()
    time.sleep(0.05)
    assert any(each_task_runs_once(effort=20_000)[1:].any() for _ in range(20))


def test_concurrent_callers():
    with ThreadPoolExecutor(6) as callers:
        assert {each.sum() for each in callers.map(each_task_runs_once, [500] * 300)} == {500}


def in_child(results):
    set_threads(None)
    default = get_threads()
    set_threads(2)
    results.put((default, each_task_runs_once().sum()))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_fork_after_use(monkeypatch):
    monkeypatch.delenv("VEDUTA_THREADS", raising=False)
    each_task_runs_once()
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=in_child, args=(results,))
    child.start()
    assert results.get(timeout=60) == (1, 100)
    child.join()
    assert each_task_runs_once().sum() == 100


def test_changing_the_count_leaves_no_threads():
    each_task_runs_once()
    set_threads(1)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("veduta")]


def test_bad_thread_counts(monkeypatch):
    with pytest.raises(ValueError, match="the number of threads must be"):
        set_threads(0)
    monkeypatch.setenv("VEDUTA_THREADS", "many")
    with pytest.raises(ValueError, match="VEDUTA_THREADS.*'many'"):
        default_threads()


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({}, None),
    ],
)
def test_container_quota(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert container_quota(tmp_path) == cores


def test_wide_positions_at_1080p_are_recycled():
    block = empty((1080, 1920, 3), np.float64).base.block
    assert empty((1080, 1920, 3), np.float64).base.block is block


def test_sizes_that_do_not_come_back_leave_little_idle():
    blocks = [weakref.ref(empty((1080, width), np.float32).base.block.memory) for width in range(1921, 1950)]
    assert sum(block() is not None for block in blocks) <= 5


def test_a_huge_block_is_freed_among_small_ones_which_stay():
    small = empty(100_001, np.uint8).base.block
    for _ in range(2):
        huge = weakref.ref(empty(100_000_001, np.uint8).base.block.memory)
    assert huge() is not None
    for _ in range(200):
        assert empty(100_001, np.uint8).base.block is small
    assert huge() is None


def test_arrays_of_vectors_are_recycled():
    class Rows(Scratch):
        rows: Array[Uniform4]

    Rows().reserve(rows=5000)  # over 64 KiB
    vectors = np.dtype((np.float32, 4))
    first = empty(5000, vectors)
    assert (first.shape, first.dtype) == ((5000, 4), np.float32)
    block = first.base.block
    del first
    assert empty(5000, vectors).base.block is block


def test_memory_is_recycled_only_once_no_view_is_left():
    first = empty((300, 301), np.float32)
    address, view = first.ctypes.data, first[5:, ::2]
    del first
    second = empty((300, 301), np.float32)
    assert address % 64 == 0
    assert not np.shares_memory(second, view)
    del view
    assert empty((301, 300), np.int32).ctypes.data == address
