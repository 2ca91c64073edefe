import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import veduta as vd
from veduta.scene.clusters import pack_mesh
from veduta.scene.crowds import pack_small_meshes

ROUND = vd.modeling.sphere()


def odd_mesh(rng, kind):
    """A few faces of a jagged ball, of any size and anywhere, with vertices that none of them uses."""
    faces = ROUND.faces[: rng.choice([1, 12, 32, 33, 200])]
    vertices = ROUND.vertices[: faces.max() + 3]
    vertices = (vertices + rng.normal(0, 0.01, vertices.shape) + rng.choice([0, 3, 500])) * 10 ** rng.uniform(
        -6, 6
    )
    vertices[-1] = 1e29
    options = {
        "creased": {},
        "smooth": {"smooth": True},
        "flat": {"smooth": False},
        "by vertex": {"normals": rng.normal(size=vertices.shape)},
        "by corner": {"normals": rng.normal(size=(len(faces), 3, 3))},
    }[kind]
    mesh = vd.Mesh(vertices.astype(rng.choice([np.float32, np.float64])), faces, **options)
    return mesh.with_vertices(vertices * (1, 9, 1)) if rng.random() < 0.2 and not options else mesh


@pytest.mark.parametrize("kind", ["creased", "smooth", "flat", "by vertex", "by corner"])
def test_meshes_are_packed_alike_together_and_alone(kind):
    rng = np.random.default_rng(0)
    meshes = [odd_mesh(rng, kind) for _ in range(40)]
    twins = pickle.loads(pickle.dumps(meshes))
    pack_small_meshes(meshes)
    assert sum(mesh.has_derived(pack_mesh) for mesh in meshes) > 20
    for mesh, twin in zip(meshes, twins, strict=True):
        together, alone = mesh.derived(pack_mesh), pack_mesh(twin)
        assert_array_equal(mesh.bounds, twin.bounds)
        for name in ("origin", "unit", "face", "corners", "boxes"):
            assert_array_equal(getattr(together, name), getattr(alone, name))
        assert_array_equal(together.rows[:-1], alone.rows[:-1])
