"""Axis-aligned boxes, as (2, 3) arrays of the lowest and the highest corner."""

import abc
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Box = NDArray[np.float64]


class Bounded(abc.ABC):
    """Something with a box around it. The box is found afresh each time, since arrays may be edited."""

    @property
    @abc.abstractmethod
    def bounds(self) -> Box:
        """The lowest and the highest corner; zeros if there is nothing to hold."""

    @property
    def centroid(self) -> NDArray[np.float64]:
        """The centre of `bounds`."""
        low, high = self.bounds
        return np.asarray((low + high) / 2)

    @property
    def extents(self) -> NDArray[np.float64]:
        low, high = self.bounds
        return np.asarray(high - low)

    @property
    def scale(self) -> float:
        """The length of the diagonal of `bounds`."""
        return float(np.linalg.norm(self.extents))


def box_around(points: NDArray[Any]) -> Box:
    if not len(points):
        return np.zeros((2, 3))
    columns = np.ascontiguousarray(points.T)  # NumPy is slow to reduce across rows of three
    return np.array([columns.min(axis=1), columns.max(axis=1)], np.float64)


def union(boxes: Iterable[Box]) -> Box:
    return box_around(np.reshape(list(boxes), (-1, 3)))


def placed(box: Box, poses: NDArray[Any]) -> Box:
    """The box around copies of `box`, one at each of (N, 4, 4) poses."""
    linear = poses[:, :3, :3]
    centers = linear @ box.mean(axis=0) + poses[:, :3, 3]
    reaches = np.abs(linear) @ (box[1] - box[0]) / 2
    return box_around(np.concatenate([centers - reaches, centers + reaches]))
