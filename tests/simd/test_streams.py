import numpy as np
import pytest

from veduta.simd import WIDTH, Array, Floats, Single, empty, finish_streams, kernel, lane_index, stream


@kernel
def count_up(narrow: Array[Single], wide: Array[float], start: int) -> None:
    stream(narrow, start, Floats(lane_index() + 1))
    stream(wide, start, Floats(lane_index() + 1))
    finish_streams()


@pytest.mark.parametrize("start", [0, 1, WIDTH // 2, WIDTH])
def test_a_stream_writes_its_lanes_at_any_alignment(start):
    narrow, wide, expected = empty(3 * WIDTH, np.float32), empty(3 * WIDTH, np.float64), np.zeros(3 * WIDTH)
    narrow[:] = wide[:] = 0
    expected[start : start + WIDTH] = np.arange(WIDTH) + 1
    count_up(narrow, wide, start)
    assert narrow.tolist() == wide.tolist() == expected.tolist()
