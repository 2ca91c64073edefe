"""Pearson's test that a sampler draws what its density says.

Each function returns a p-value. Seeded tests assert that it exceeds `SIGNIFICANCE`.
"""

import numpy as np
from scipy import stats

#: 0.01, shared between a few hundred tests.
SIGNIFICANCE = 3e-5
_LEAST_EXPECTED = 5


def p_of_counts(observed, expected):
    """Cells that expect too few for the test to hold are pooled."""
    observed, expected = np.ravel(observed), np.ravel(expected)
    is_rare = expected < _LEAST_EXPECTED
    statistic = np.sum((observed[~is_rare] - expected[~is_rare]) ** 2 / expected[~is_rare])
    pooled = expected[is_rare].sum()
    statistic += (observed[is_rare].sum() - pooled) ** 2 / max(pooled, _LEAST_EXPECTED)
    return stats.chi2.sf(statistic, max(np.count_nonzero(~is_rare), 1))


def p_in_square(points, density, drawn=None, cells=(16, 32), fineness=16):
    """For (n, 2) points in the unit square, and a function that gives the density at such an array.

    `drawn` counts failed samples too, for a density that integrates to less than 1. Each cell is integrated
    at `fineness`² points: raise that for a density with sharp peaks or edges.
    """
    drawn, (rows, columns) = drawn or len(points), cells
    observed, _, _ = np.histogram2d(*np.clip(points, 0, 1).T, bins=cells, range=[(0, 1), (0, 1)])
    steps = [(np.arange(count * fineness) + 0.5) / (count * fineness) for count in cells]
    grid = np.stack(np.meshgrid(*steps, indexing="ij"), axis=-1).reshape(-1, 2)
    values = np.asarray(density(grid), float).reshape(rows, fineness, columns, fineness)
    expected = values.mean(axis=(1, 3)) * drawn / (rows * columns)
    return p_of_counts(observed, expected)


def p_on_sphere(directions, density, drawn=None, axis=(0, 0, 1), widest=np.pi, **options):
    """As `p_in_square`, for (n, 3) unit vectors and a density per steradian.

    Cells are even in the angle from `axis`, up to `widest`, so they are finest around it.
    """
    axis = np.divide(axis, np.linalg.norm(axis))
    across = np.cross(np.eye(3)[np.argmin(abs(axis))], axis)
    across /= np.linalg.norm(across)
    frame = np.array([across, np.cross(axis, across), axis])

    def in_square(points):
        tilt, turn = points[:, 0] * widest, points[:, 1] * 2 * np.pi
        local = np.stack([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)], axis=-1)
        return density(local @ frame) * np.sin(tilt) * (2 * np.pi * widest)

    x, y, z = frame @ np.asarray(directions, float).T
    points = np.stack([np.arctan2(np.hypot(x, y), z) / widest, np.arctan2(y, x) / (2 * np.pi) % 1], axis=-1)
    return p_in_square(points, in_square, drawn, **options)
