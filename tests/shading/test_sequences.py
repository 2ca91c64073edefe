"""The sequences are stratified, uniform over keys, and unrelated between keys."""

import numpy as np
import pytest
from scipy import stats

from veduta.shading.sequences import stratified_pair, subkey
from veduta.simd import WIDTH, Array, Int32, Single, kernel, load, store


@kernel
def _draw(indices: Array[Int32], keys: Array[Int32], number: int, x: Array[Single], y: Array[Single]) -> None:
    for first in range(0, len(indices), WIDTH):
        point = stratified_pair(load(indices, first), subkey(load(keys, first), number))
        store(x, first, point.x)
        store(y, first, point.y)


def points(indices, keys, number=0):
    """(2, ...) coordinates, for as many as fill whole lanes."""
    indices, keys = (np.array(each, np.int32) for each in np.broadcast_arrays(indices, keys))
    result = np.zeros((2, indices.size), np.float32)
    _draw(indices.ravel(), keys.ravel(), number, *result)
    return result.reshape(2, *indices.shape)


KEYS = np.arange(-32, 32)[:, None]


@pytest.mark.parametrize("power", [1, 2, 5, 10])
@pytest.mark.parametrize("run", [0, 1, 5, 9999])
def test_each_aligned_run_has_one_point_in_every_cell_of_every_shape(power, run):
    x, y = points(np.arange(1 << power) + (run << power), KEYS)
    for across in range(power + 1):
        cells = np.floor(x * 2**across) + np.floor(y * 2 ** (power - across)) * 2**across
        assert (np.sort(cells, axis=1) == np.arange(1 << power)).all()


@pytest.mark.parametrize("index", [0, 1, 12345, 2**24 - 1])
def test_one_sample_is_uniform_over_keys(index):
    x, y = points(index, np.arange(1 << 16))
    assert 0 <= min(x.min(), y.min()) <= max(x.max(), y.max()) < 1
    assert stats.chisquare(np.histogram2d(x, y, 32, [(0, 1)] * 2)[0].ravel()).pvalue > 1e-3


def test_subkeys_are_unrelated():
    first, second = (points(np.arange(16), np.arange(4096)[:, None], number) for number in (0, 1))
    for a in first:
        for b in second:
            assert stats.chisquare(np.histogram2d(a[:, 3], b[:, 3], 8, [(0, 1)] * 2)[0].ravel()).pvalue > 1e-3
            # If they ran in step, the product's mean would stray from 1/4 by about 1/12 for every key.
            assert np.std((a * b).mean(axis=1)) < 0.4 / 12


def test_the_error_of_a_smooth_integral_falls_faster_than_by_chance():
    def error(count):
        x, y = points(np.arange(count), KEYS).astype(float)
        return np.sqrt(np.mean((np.exp(x + y).mean(axis=1) - (np.e - 1) ** 2) ** 2))

    assert error(1024) < error(16) / 100  # by chance, 8 times
