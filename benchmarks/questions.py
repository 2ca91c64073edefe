"""The rays and points that the query suites ask about, all float32, and how answers are compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchmarks import scenes
from benchmarks.model import Model, as_one_mesh, unit

PICTURE = (640, 480)


@dataclass(frozen=True, eq=False)
class Subject:
    """A model, and the same merged into one mesh in the world, which is how the peers get it."""

    name: str
    model: Model
    vertices: np.ndarray
    faces: np.ndarray

    @cached_property
    def bounds(self):
        return self.vertices.min(axis=0), self.vertices.max(axis=0)

    @property
    def size(self):
        low, high = self.bounds
        return float(np.linalg.norm(high - low))

    @cached_property
    def is_one_solid(self):
        """Whether it is one closed mesh, for which counting crossings gives the right sign."""
        start, end = np.int64(self.faces), np.int64(np.roll(self.faces, 1, axis=1))
        is_closed = np.array_equal(np.sort(start << 32 | end, None), np.sort(end << 32 | start, None))
        return is_closed and sum(len(part.poses) for part in self.model.parts) == 1


def subject_of(name, model):
    return Subject(name, model, *as_one_mesh(model.parts))


def subjects(names, options):
    return (subject_of(name, scenes.load(name, options)) for name in names)


def camera_rays(subject, frame):
    """(H, W, 3) origins and unit directions."""
    (width, height), pose = PICTURE, subject.model.pose(frame)
    x, y = np.meshgrid(np.arange(width) - (width - 1) / 2, (height - 1) / 2 - np.arange(height))
    focal = height / 2 / np.tan(subject.model.yfov / 2)
    directions = np.float32(unit(np.stack([x, y, np.full_like(x, -focal)], axis=-1)) @ pose[:3, :3].T)
    return np.full(directions.shape, pose[:3, 3], np.float32), directions


def flat_camera_rays(subject, frame):
    return [each.reshape(-1, 3) for each in camera_rays(subject, frame)]


def random_rays(subject, seed, count=250_000):
    """From anywhere in the bounding box, in any direction."""
    directions = np.random.default_rng([seed, 1]).standard_normal((count, 3), np.float32)
    return points_in_box(subject, seed, count), unit(directions)


def points_in_box(subject, seed, count=30_000):
    return np.float32(np.random.default_rng(seed).uniform(*subject.bounds, (count, 3)))


def points_near_surface(subject, seed, count=100_000):
    """Spread evenly by area, then moved by noise of a two-hundredth of the diagonal."""
    random, corners = np.random.default_rng(seed), subject.vertices[subject.faces.T]
    areas = np.linalg.norm(np.cross(corners[1] - corners[0], corners[2] - corners[0]), axis=1).astype(float)
    chosen = corners[:, random.choice(len(areas), count, p=areas / areas.sum())]
    on_surface = np.einsum("nk,knj->nj", random.dirichlet((1, 1, 1), count), chosen)
    return np.float32(on_surface + random.normal(0, subject.size / 200, (count, 3)))


def rays_at_edges(subject, seed, count, inside):
    """From among the (N, 3) points `inside`: half at vertices, and half at points on edges."""
    random = np.random.default_rng(seed)
    face, corner = random.integers(len(subject.faces), size=count), random.integers(3, size=count)
    start, end = (subject.vertices[subject.faces[face, each]] for each in (corner, corner - 1))
    along = random.uniform(-1, 1, (count, 1)).clip(0).astype(np.float32)
    origins = inside[random.integers(len(inside), size=count)]
    return origins, start + along * (end - start) - origins


def share_differing(subject, ours, theirs):
    """The share of flags that differ, or of distances that do by over 1/10,000 of the subject's diagonal."""
    ours, theirs = (np.ravel(each).astype(float) for each in (ours, theirs))
    tolerance = min(1e-4 * subject.size, 0.5)
    return 1 - np.isclose(ours, theirs, rtol=0, atol=tolerance).mean()
