import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import veduta as vd
from veduta import modeling, spatial
from veduta.geometry.merging import merge

CORNERS = np.array([(x, y, z) for x in (0, 1) for y in (0, 1) for z in (0, 1)], float)
QUADS = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
OUTLINE = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]


def cube(size=1, at=0, inward=False):
    return vd.Mesh(CORNERS * size + at, np.array(QUADS)[:, :: -1 if inward else 1])


def grid(n, point, wrap):
    """Quads over n × n cells of the unit square, mapped by `point`."""
    i, j = np.indices((n + 1, n + 1)).reshape(2, -1)
    first = (i * (n + 1) + j)[(i < n) & (j < n)]
    u, v = (i % n / n, j % n / n) if wrap else (i / n, j / n)
    return vd.Mesh(np.stack(point(u, v), axis=1), first[:, None] + (0, n + 1, n + 2, 1))


def torus(n=24):
    def point(u, v):
        radius = 2 + np.cos(2 * np.pi * v)
        return radius * np.cos(2 * np.pi * u), radius * np.sin(2 * np.pi * u), np.sin(2 * np.pi * v)

    return grid(n, point, True)


def soup(mesh):
    return vd.Mesh(mesh.vertices[mesh.faces].reshape(-1, 3), np.arange(mesh.faces.size).reshape(-1, 3))


def is_solid(mesh):
    report = mesh.check()
    is_clean = not len(report.degenerate_faces) and not len(report.duplicate_faces)
    return report.closed and report.manifold and report.oriented and not report.inward and is_clean


def test_seams_are_not_holes():
    report = soup(torus()).check()
    assert (report.holes, report.components, report.genus, report.euler_number) == (0, 1, 1, 0)
    assert str(report) == "closed, manifold, oriented, 1 component, genus 1"


def test_holes_are_given_in_the_meshs_own_indices():
    mesh = soup(vd.Mesh(CORNERS, QUADS[:4]))
    report = mesh.check()
    assert (report.closed, report.holes, report.genus) == (False, 2, 0)
    for edges in report.hole_edges:
        points = mesh.vertices[edges]
        assert (
            len(edges) == 4 and np.ptp(points[..., 2]) == 0 and (edges[:, 0] // 3 == edges[:, 1] // 3).all()
        )
        assert (points[:, 1] == np.roll(points[:, 0], -1, axis=0)).all()


def test_each_fault_is_located():
    assert merge([cube(), cube(at=1)]).check().non_manifold_vertices.tolist() == [7]
    assert np.sort(merge([cube(), cube(at=(1, 1, 0))]).check().non_manifold_edges).tolist() == [[6, 7]]
    faces = cube().faces
    report = vd.Mesh(CORNERS, [*faces, faces[3, ::-1], (0, 0, 1)]).check()
    assert (report.duplicate_faces.tolist(), report.degenerate_faces.tolist()) == ([12], [13])
    report = vd.Mesh(CORNERS, [faces[0, ::-1], *faces[1:]]).check()
    assert not report.oriented and set(report.inconsistent_edges.flat) == set(faces[0])


def test_a_one_sided_strip_has_no_genus():
    points = np.random.default_rng(0).random((5, 3))
    report = vd.Mesh(points, (np.arange(5)[:, None] + (0, 1, 2)) % 5).check()
    assert (report.manifold, report.oriented, report.holes, report.genus) == (True, False, 1, None)


@pytest.mark.parametrize("at", [0, 1e9])
def test_a_cavity_is_not_inside_out(at):
    mesh = merge([cube(4, at), cube(2, at + 1, True), cube(1, at + 6, True)])
    assert mesh.check().inward_faces.tolist() == list(range(24, 36))
    assert modeling.repair(mesh).volume == pytest.approx(57)
    assert modeling.repair(vd.Mesh(mesh.vertices, mesh.faces[:24, ::-1])).volume == pytest.approx(56)


@pytest.mark.parametrize("seed", range(20))
def test_random_triangles_are_counted_rightly_and_can_be_mended(seed):
    random = np.random.default_rng(seed)
    mesh = vd.Mesh(random.random((9, 3)), [random.permutation(9)[:3] for _ in range(3 + seed)])
    edges, counts = np.unique(
        np.sort(mesh.faces[:, (0, 1, 1, 2, 2, 0)].reshape(-1, 2)), axis=0, return_counts=True
    )
    report = mesh.check()
    assert sorted(np.sort(report.border_edges).tolist()) == edges[counts == 1].tolist()
    assert sorted(np.sort(report.non_manifold_edges).tolist()) == edges[counts > 2].tolist()
    assert report.euler_number == len(np.unique(mesh.faces)) - len(edges) + len(mesh.faces)
    assert not len(modeling.repair(mesh).check().duplicate_faces)
    assert len(modeling.fill_holes(mesh).check().border_edges) <= len(report.border_edges)
    wrap = modeling.watertight(mesh, 12)
    assert is_solid(wrap) and wrap.check().components == 1
    assert spatial.signed_distance(wrap, mesh.vertices[mesh.faces]).max() < 2 / 12


@pytest.mark.parametrize("seed", range(4))
def test_repair_mends_a_scrambled_soup_and_keeps_its_uvs(seed):
    random, whole = np.random.default_rng(seed), merge([cube(8, -4), torus(12)])
    loose = soup(whole)
    faces = np.where(random.random((len(loose.faces), 1)) < 0.5, loose.faces, loose.faces[:, ::-1])
    points = loose.vertices + random.uniform(-1e-6, 1e-6, loose.vertices.shape)
    broken = vd.Mesh(points, [*faces, *faces[20:25], (0, 0, 1)], uv=points[:, :2])
    mended = modeling.repair(broken, tolerance=1e-5)
    assert is_solid(mended) and len(mended.vertices) == 8 + 144
    assert mended.volume == pytest.approx(512 - torus(12).volume, rel=1e-5)
    np.testing.assert_allclose(mended.uv, mended.vertices[mended.faces][..., :2], atol=1e-5)


def test_repair_removes_a_sliver_without_opening_the_surface():
    points = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (0.25, 0, 0)])
    faces = [(0, 2, 1), (0, 4, 3), (4, 1, 3), (0, 3, 2), (1, 2, 3), (0, 1, 4)]
    mended = modeling.repair(vd.Mesh(points, faces, uv=points[:, :2]))
    assert is_solid(mended) and mended.volume == pytest.approx(1 / 6)
    np.testing.assert_allclose(mended.uv, points[:, :2])


def test_repair_removes_slivers_that_lie_back_to_back():
    mended = modeling.repair(vd.Mesh([*CORNERS, (0, 0, 0.5)], [*QUADS, (0, 8, 1), (1, 8, 0)]))
    assert is_solid(mended) and mended.volume == pytest.approx(1)


def test_repair_removes_walls_but_not_sheets():
    joined = modeling.repair(merge([cube(), cube(at=(1, 0, 0))]))
    assert is_solid(joined) and (joined.volume, joined.area) == pytest.approx((2, 10))
    assert modeling.repair(vd.Mesh(CORNERS, [(0, 1, 2), (2, 1, 0)])).area == 0.5


def test_repair_turns_an_open_shell_and_its_normals():
    mended = modeling.repair(vd.Mesh(CORNERS, np.array(QUADS)[1:, ::-1], normals=0.5 - CORNERS))
    assert modeling.fill_holes(mended).volume == pytest.approx(1)
    np.testing.assert_allclose(mended.normals, mended.vertices[mended.faces] - 0.5)


def test_c37_a_concave_lid():
    walls = [(i, (i + 1) % 8, (i + 1) % 8 + 8, i + 8) for i in range(8)]
    mesh = vd.Mesh([(x, y, z) for z in (0, 1) for x, y in OUTLINE], [list(range(7, -1, -1)), *walls])
    filled = modeling.fill_holes(mesh)
    assert is_solid(filled) and (filled.volume, filled.area) == pytest.approx((7, 30))
    assert np.array_equal(filled.vertices, mesh.vertices)
    assert modeling.fill_holes(mesh, max_edges=7) is mesh


def test_the_ends_of_a_pipe_are_rings():
    inner = vd.Mesh(CORNERS * (1, 1, 3) + (1, 1, 0), np.array(QUADS)[:4, ::-1])
    filled = modeling.fill_holes(merge([vd.Mesh(CORNERS * 3, QUADS[:4]), inner]))
    assert is_solid(filled) and filled.check().genus == 1 and filled.area == pytest.approx(64)


def test_a_flat_sheet_keeps_its_outline():
    sheet = grid(5, lambda u, v: (u, v, 0 * u), False)
    filled = modeling.fill_holes(vd.Mesh(sheet.vertices, np.delete(sheet.faces, (24, 25), axis=0)))
    assert filled.check().holes == 1 and filled.area == pytest.approx(1)


@pytest.mark.parametrize("seed", range(10))
def test_curved_and_touching_holes_are_closed(seed):
    whole = torus()
    kept = whole.faces[np.random.default_rng(seed).random(len(whole.faces)) > 0.08]
    filled = modeling.fill_holes(vd.Mesh(whole.vertices, kept, colors=np.abs(whole.vertices) / 3))
    assert is_solid(filled) and filled.volume == pytest.approx(whole.volume, rel=0.01)
    assert np.array_equal(filled.faces[: len(kept)], kept) and filled.colors.ndim == 2


def test_a_long_curved_border_is_closed():
    sheet = grid(120, lambda u, v: (np.cos(5 * u), np.sin(5 * u), v + u * u), False)
    report = modeling.fill_holes(sheet).check()
    assert report.closed and report.manifold and report.oriented


def test_watertight_joins_parts_and_fills_what_is_hidden():
    wrap = modeling.watertight(merge([cube(4, 1e9), cube(2, 1e9 + 1, True), cube(1, 1e9 + 5)]), 48)
    assert is_solid(wrap) and (wrap.check().components, wrap.check().genus) == (1, 0)
    assert wrap.volume == pytest.approx(65, rel=0.02)
    with pytest.raises(ValueError, match="GB"):
        modeling.watertight(cube(), 10_000)


@pytest.mark.parametrize("mend", [modeling.repair, modeling.fill_holes, modeling.watertight])
def test_nothing_stays_nothing(mend):
    assert mend(vd.Mesh([], [])).is_empty


def test_the_bunny_is_filled_and_drilled(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(corpus / "bench/stanford-bunny.obj"), str(tmp_path / "a.png")])
    made = runpy.run_path(Path(__file__).parents[2] / "examples/mend_bunny.py")
    assert made["scan"].check().holes == 5 and is_solid(made["solid"]) and made["solid"].check().genus == 0
    assert made["drilled"].check().closed and made["drilled"].check().genus == 1


def test_a_bowl_with_a_lid_faces_outward():
    ball = modeling.sphere()
    is_low = ball.vertices[ball.faces].mean(axis=1)[:, 1] < -0.5
    bowl = vd.Mesh(ball.vertices, ball.faces[is_low, ::-1], normals=-ball.vertices)
    filled = modeling.fill_holes(modeling.repair(bowl))
    assert is_solid(filled) and filled.volume > 0
    a, b, c = filled.vertices[filled.faces.T]
    assert (np.einsum("fki,fi->fk", modeling.corner_normals(filled), np.cross(b - a, c - a)) > 0).all()


def test_filling_turns_neither_cavities_nor_shells_that_were_closed():
    def lidless(mesh):
        return vd.Mesh(mesh.vertices, mesh.faces[2:])

    mesh = merge([lidless(cube(3)), lidless(cube(1, 1, inward=True)), cube(1, 9, inward=True)])
    assert np.array_equal(modeling.fill_holes(mesh).faces[: len(mesh.faces)], mesh.faces)


def test_patches_never_disagree_with_an_oriented_mesh():
    rng, tried = np.random.default_rng(0), 0
    for _ in range(600):
        mesh = vd.Mesh(rng.random((7, 3)), [rng.permutation(7)[:3] for _ in range(6)])
        if mesh.check().oriented:
            tried += 1
            assert modeling.fill_holes(mesh).check().oriented
    assert tried > 30


def test_repair_closes_the_cracks_that_rounding_leaves():
    box = modeling.box(2)
    corners = box.vertices[box.faces].reshape(-1, 3) + np.random.default_rng(0).normal(0, 1e-9, (36, 3))
    cracked = vd.Mesh(corners, np.arange(36).reshape(-1, 3))
    assert modeling.repair(cracked).check().closed
    assert not modeling.repair(cracked, tolerance=0).check().closed


def test_an_outline_encloses_what_is_within_it_or_on_it():
    from veduta.modeling.mending.spanning import encloses

    notched = np.array([(0.0, 0), (4, 0), (4, 4), (2, 2), (0, 4)])
    for outline in (notched, notched[::-1]):
        assert encloses(outline, np.array([(1.0, 2), (3, 2), (2, 2), (4, 1), (0, 0), (1, 3)]))
        for stray in [(2, 3), (-1, 2), (5, 0), (2, 4), (-1, 0)]:
            assert not encloses(outline, np.array([(1.0, 1), stray]))
