"""Checks on the solids that veduta builds, which owe nothing to `Mesh.check`."""

import numpy as np


def assert_solid(mesh, euler=2, agreement=0.5):
    """Closed and oriented, with no spare vertex or empty face, and with normals on the outside."""
    edges = np.stack([mesh.faces, np.roll(mesh.faces, -1, axis=1)], axis=-1).reshape(-1, 2).tolist()
    assert len(set(map(tuple, edges))) == len(edges)
    assert set(map(tuple, edges)) == {(b, a) for a, b in edges}
    assert len(np.unique(mesh.vertices, axis=0)) == len(mesh.vertices)
    assert len(mesh.vertices) - len(edges) // 2 + len(mesh.faces) == euler
    assert mesh.volume > 0
    own, normals = face_normals(mesh), per_corner(mesh, mesh.normals)
    np.testing.assert_allclose(np.linalg.norm(normals, axis=-1), 1, atol=1e-5)
    assert np.einsum("fi,fci->fc", own, normals).min() > agreement
    # With v running down, a picture that is not mirrored winds clockwise.
    a, b, c = per_corner(mesh, mesh.uv).transpose(1, 2, 0)
    assert ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])).max() <= 1e-7


def face_normals(mesh):
    a, b, c = mesh.vertices[mesh.faces.T]
    normals = np.cross(b - a, c - a)
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def per_corner(mesh, values):
    return values if values.ndim == 3 else values[mesh.faces]
