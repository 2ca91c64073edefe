"""Each instance's matrices for one frame: composed in float64, and arranged so that float32 suffices."""

from veduta.raster.lens import Lens
from veduta.scene.packing import Instance, from_local
from veduta.shading.surface import PlacedMesh
from veduta.simd import (
    Exact4,
    ExactMatrix,
    Matrix,
    Single,
    Struct,
    Uniform4,
    Vec3,
    binade,
    cofactors,
    compose,
    dot,
    evaluate,
    extend,
    inlined,
    largest,
    pull_back,
    single,
    sqrt,
    transform_point,
)

# Seen from further away than this many times its size, a mesh pivots about its centre and not the eye.
_FAR_AWAY = 256.0


class Placement(Struct):
    """Like those of `placed`, these matrices act on local points less its pivot."""

    placed: PlacedMesh
    screen_from_local: Matrix  # to (x w, y w, w), scaled so that w is about 1 across the mesh
    nearness: Uniform4  # times w
    cuts: tuple[Uniform4, Uniform4]
    front_sign: Single  # of the screen area of a triangle whose front is seen
    # For clipping.
    view_from_local: ExactMatrix
    scale: float


@inlined
def place(
    placement: Placement, instance: Instance, world_from_object: ExactMatrix, pose: ExactMatrix, lens: Lens
) -> None:
    mesh, placed = instance.mesh, placement.placed
    a, b, c = world_from_object
    # Map coordinates cancel here, before anything is rotated or rounded.
    eye_from_local = from_local(
        (a - _offset(pose[0]), b - _offset(pose[1]), c - _offset(pose[2])), mesh.origin, mesh.unit
    )

    x, y, z = cofactors(eye_from_local)
    determinant = dot(eye_from_local[0].xyz, x)
    handedness = -1.0 if determinant < 0 else 1.0
    shrink = handedness / max(largest(abs(x)), largest(abs(y)), largest(abs(z)), 1e-300)
    placed.normal_matrix = extend(x * shrink, 0.0), extend(y * shrink, 0.0), extend(z * shrink, 0.0)

    # Points are measured from the eye, so their rounding is small beside their distance from it.
    eye = (x * eye_from_local[0].w + y * eye_from_local[1].w + z * eye_from_local[2].w) / -determinant
    away = eye - mesh.centre
    pivot = single(
        eye if dot(away, away) < _FAR_AWAY * _FAR_AWAY else mesh.centre
    )  # NaN, if singular, is far
    eye_from_local = compose(
        eye_from_local, (Exact4(1, 0, 0, pivot.x), Exact4(0, 1, 0, pivot.y), Exact4(0, 0, 1, pivot.z))
    )
    placed.mesh, placed.pivot, placed.eye_from_local = mesh, pivot, eye_from_local

    view_from_local = compose((_axis(pose, 0), _axis(pose, 1), _axis(pose, 2)), eye_from_local)
    across, down, w = compose(lens.screen_from_view, view_from_local)
    scale = 1 / binade(max(largest(abs(w.xyz)), abs(w.w)))
    placement.screen_from_local = across * scale, down * scale, w * scale
    placement.nearness = pull_back(lens.nearness, view_from_local) * scale
    placement.cuts = pull_back(lens.cuts[0], view_from_local), pull_back(lens.cuts[1], view_from_local)
    placement.front_sign = lens.front_sign * handedness
    placement.view_from_local, placement.scale = view_from_local, scale


@inlined
def _offset(row: Exact4) -> Exact4:
    return Exact4(0, 0, 0, row.w)


@inlined
def _axis(pose: ExactMatrix, axis: int) -> Exact4:
    return Exact4(pose[0][axis], pose[1][axis], pose[2][axis], 0)


@inlined
def project(placement: Placement, offset: Vec3) -> Vec3:
    """(x, y, nearness) of points less the pivot. A vertex gets the same bits wherever this is called."""
    scaled = transform_point(placement.screen_from_local, offset)
    return Vec3(scaled.x, scaled.y, evaluate(placement.nearness, offset)) * (1 / scaled.z)


@inlined
def stretch_of(placement: Placement) -> float:
    """The length in the world of the longest local axis."""
    x, y, z = placement.view_from_local
    return sqrt(largest(x.xyz * x.xyz + y.xyz * y.xyz + z.xyz * z.xyz))
