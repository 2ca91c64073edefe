import numpy as np
import pytest

from veduta import checks


class Tensor:
    """Behaves as a CPU tensor that records gradients: readable only once detached."""

    def __init__(self, values, attached=True):
        self.values, self.attached = np.asarray(values), attached

    def detach(self):
        return Tensor(self.values, attached=False)

    def __array__(self, dtype=None, copy=None):
        if self.attached:
            raise RuntimeError("call detach first")
        return self.values


@pytest.mark.parametrize(
    "spell",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        Tensor,
        lambda a: a.astype(">f4"),
        lambda a: a.astype(np.float16),
        lambda a: a.astype(np.uint8),
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    ],
)
def test_any_array_like_becomes_a_plain_locked_copy(spell):
    values = np.arange(6.0).reshape(2, 3)
    for check, dtype in (checks.floats, np.float64), (checks.integers, np.int32):
        result = check("x", spell(values), ("N", 3))
        np.testing.assert_array_equal(result, values)
        assert result.dtype == dtype and result.flags.c_contiguous and not result.flags.writeable
        assert not np.shares_memory(result, values)
    assert checks.vector("x", spell(values).values[1] if spell is Tensor else spell(values)[1]) == (3, 4, 5)


@pytest.mark.parametrize(
    ("check", "arguments", "error", "message"),
    [
        (checks.floats, ([[0, 0], [0, np.nan]],), ValueError, r"x\[1, 1\] is nan"),
        (checks.floats, (np.float16([0, np.inf]),), ValueError, r"x\[1\] is inf"),
        (checks.floats, ([-1e31],), ValueError, r"at most 1e\+30"),
        (checks.floats, ([[1, 2], [3]],), ValueError, "rows of equal length"),
        (checks.floats, (["1"],), TypeError, "real numbers"),
        (checks.floats, ([1j],), TypeError, "real numbers"),
        (checks.floats, (None,), TypeError, "got None"),
        (checks.floats, ([1, 2], (..., 3)), ValueError, r"shape \(\.\.\., 3\), got \(2,\)"),
        (checks.floats, (1, (..., 3)), ValueError, r"got \(\)"),
        (checks.integers, ([0.5],), ValueError, r"x\[0\] is 0.5"),
        (checks.integers, ([np.nan],), ValueError, "is nan"),
        (checks.integers, ([np.inf],), ValueError, "out of range"),
        (checks.integers, ([2**32],), ValueError, "out of range"),
        (checks.integers, ([True],), TypeError, "booleans"),
        (checks.vector, ("123",), TypeError, "real numbers"),
        (checks.vector, ({1, 2, 3},), TypeError, "real numbers"),
        (checks.vector, ((0, np.nan, 0),), ValueError, "finite"),
        (checks.vector, (np.zeros((3, 1)),), ValueError, r"shape \(3,\)"),
        (checks.direction, ((0, 0, 0),), ValueError, "zero vector"),
        (checks.number, ("1",), TypeError, "a number"),
        (checks.number, (10**400,), ValueError, "finite"),
        (checks.number, (2, 0, 1), ValueError, "at most 1, got 2"),
        (checks.integer, (1.0,), TypeError, "an integer"),
        (checks.flag, ("false",), TypeError, "True or False"),
        (checks.choice, ("c", ("a", "b")), ValueError, "one of 'a', 'b', got 'c'"),
        (checks.choice, (np.zeros(2), ("a",)), ValueError, "one of"),
        (checks.affine, (np.ones((4, 4)),), ValueError, "affine"),
        (checks.affine, (np.eye(4) + np.eye(4, k=-3),), ValueError, "transposed"),
        (checks.affine, (np.diag([1, np.nan, 1, 1]),), ValueError, "finite"),
    ],
)
def test_errors_name_the_argument_and_the_cause(check, arguments, error, message):
    with pytest.raises(error, match=message) as caught:
        check("x", *arguments)
    assert str(caught.value).startswith("x ")


def test_size():
    assert checks.size(np.array([16384, 1])) == (16384, 1)
    for size in (0, 5), (5, -1), (16385, 5):
        with pytest.raises(ValueError, match="from 1 to 16384"):
            checks.size(size)
    for size in 5, (5.5, 5), (1, 2, 3), "64", None:
        with pytest.raises(TypeError, match="two integers"):
            checks.size(size)


def test_rounding_in_the_last_row_is_removed():
    np.testing.assert_array_equal(checks.affine("x", np.diag([1, 1, 1, 1 - 1e-7])), np.eye(4))


@pytest.mark.parametrize("size", [1, 10_000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_small_and_large_arrays_have_the_same_limit(size, dtype):
    values = [0, 1e25, -9e29, 2e30, -1e38, np.inf, np.nan]
    found = [checks.is_moderate(np.full(size, value, dtype)) for value in values]
    assert found == [True] * 3 + [False] * 4


def test_a_direction_may_name_an_axis():
    assert [checks.direction("axis", name) for name in "xyZ"] == [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
    with pytest.raises(ValueError, match="axis must be one of 'x', 'y', 'z', got 'up'"):
        checks.direction("axis", "up")
