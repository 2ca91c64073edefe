import pickle
import tracemalloc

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
        "painted": {"uv": rng.random((len(vertices), 2)), "colors": rng.integers(0, 256, (len(faces), 3, 3))},
        "bumpy": {
            "normals": rng.normal(size=vertices.shape),
            "uv1": rng.random((len(faces), 3, 2)),
            "colors": vd.linear(rng.random((len(vertices), 4))),
            "tangents": rng.normal(size=(len(vertices), 4)),
        },
    }[kind]
    mesh = vd.Mesh(vertices.astype(rng.choice([np.float32, np.float64])), faces, **options)
    if rng.random() < 0.2:
        normals = options["normals"] if kind == "by vertex" else None
        return mesh.with_vertices(vertices * (1, 9, 1), normals=normals)
    return mesh


@pytest.mark.parametrize("kind", ["creased", "smooth", "flat", "by vertex", "by corner", "painted", "bumpy"])
def test_meshes_are_packed_alike_together_and_alone(kind):
    rng = np.random.default_rng(0)
    meshes = [odd_mesh(rng, kind) for _ in range(40)]
    twins = pickle.loads(pickle.dumps(meshes))
    pack_small_meshes(meshes)
    assert sum(mesh.has_derived(pack_mesh) for mesh in meshes) > 20
    for mesh, twin in zip(meshes, twins, strict=True):
        together, alone = mesh.derived(pack_mesh), pack_mesh(twin)
        for name in ("origin", "unit", "centre", "half_size", "faces", "face", "corners", "boxes"):
            assert_array_equal(getattr(together, name), getattr(alone, name))
        assert_array_equal(together.rows[:-1], alone.rows[:-1])
        for ours, theirs, width in zip(attributes(together), attributes(alone), (2, 2, 4, 4), strict=True):
            assert_array_equal(ours[:-width], theirs[:-width])


def attributes(packed):
    return *packed.uv, packed.colors, packed.tangents


def test_a_crowd_is_drawn_as_its_members_are_alone():
    """Tangents for the normal map are added to meshes that are packed already. There are several crowds."""
    rng = np.random.default_rng(1)
    bumps = vd.Material(normal_texture=rng.integers(64, 192, (8, 8, 3), np.uint8) | np.uint8([0, 0, 192]))
    scene, ball = vd.Scene(), vd.modeling.sphere()
    for place in np.ndindex(6, 6, 1):
        faces = ball.faces[rng.random(len(ball.faces)) < 900 / len(ball.faces)]
        mesh = vd.Mesh(
            ball.vertices, faces, uv=ball.vertices[:, :2], colors=rng.random((len(ball.vertices), 3))
        )
        scene.add(mesh, material=bumps, transform=vd.translation(np.multiply(place, 2)))
    twin = pickle.loads(pickle.dumps(scene))
    for node in twin.nodes:
        node.geometry.derived(pack_mesh)
    together, alone = (vd.render(each, size=(96, 96)).color for each in (scene, twin))
    assert type(scene.node(0).geometry.derived(pack_mesh)) is not type(
        twin.node(0).geometry.derived(pack_mesh)
    )
    assert_array_equal(together, alone)


def test_a_mesh_that_outlives_its_crowd_keeps_only_its_own_memory():
    box = vd.modeling.box()

    def survivor():
        meshes = [vd.Mesh(box.vertices, box.faces) for _ in range(200)]
        pack_small_meshes(meshes)
        return meshes[100]

    survivor()
    tracemalloc.start()
    try:
        kept = [survivor() for _ in range(10)]
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < len(kept) * 100_000  # a whole crowd takes 800,000
    assert_array_equal(kept[0].derived(pack_mesh).corners, pack_mesh(box).corners)
