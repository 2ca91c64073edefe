import ctypes
import multiprocessing
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from veduta.isolation import WorkerLost, call_isolated


def call(function, *arguments, seconds=60):
    return call_isolated(function, *arguments, seconds=seconds, memory=200 << 20)


def test_one_other_process_serves_all_calls():
    assert call(os.getpid) == call(os.getpid) != os.getpid()
    assert call(print, "noise on its standard output") is None
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: call(abs, -n), range(20))) == list(range(20))


def test_an_exception_comes_back():
    with pytest.raises(ValueError, match="invalid literal"):
        call(int, "x")


def test_a_crash_or_a_hang_costs_only_that_call():
    with pytest.raises(WorkerLost, match="crashed"):
        call(ctypes.string_at, 0)
    with pytest.raises(WorkerLost, match="took more than"):
        call(time.sleep, 60, seconds=0.5)
    assert call(abs, -1) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the address space")
def test_memory_is_limited():
    with pytest.raises(WorkerLost, match="200 MB"):
        call(bytearray, 400 << 20)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_gets_a_worker_of_its_own():
    parents = call(os.getpid)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        childs = pool.starmap(_isolated_pid, [()])[0]
    assert childs != parents == call(os.getpid)


def _isolated_pid():
    return call(os.getpid)


def test_a_hung_worker_does_not_outlive_a_parent_that_cannot_stop_it(monkeypatch):
    call(abs, 1)
    monkeypatch.setattr("threading.Timer.run", lambda timer: None)
    with pytest.raises(WorkerLost):
        call(time.sleep, 20, seconds=0.01)
