"""Vector and matrix algebra. Each function works alike on lanes and on single float64 vectors."""

from typing import Any

from veduta.simd.arrays import Array, Single, Uniform4, load, store
from veduta.simd.kernel import inlined
from veduta.simd.lanes import (
    Exact3,
    Exact4,
    Real,
    Vec3,
    Vector2,
    Vector3,
    Vector4,
    dot,
    fma,
    maximum,
    minimum,
    rsqrt,
)

#: Three rows of an affine map, in float32 for lanes or in float64 for single vectors.
Matrix = tuple[Uniform4, Uniform4, Uniform4]
ExactMatrix = tuple[Exact4, Exact4, Exact4]

_Rows = tuple[Vector4[Any], Vector4[Any], Vector4[Any]]

# Added to a squared length, it lets a zero vector normalise to zero and changes no other that matters.
_TINY = 1e-36


@inlined
def cross(a: Vector3[Real], b: Vector3[Real]) -> Vector3[Real]:
    return Vector3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@inlined
def cross2(a: Vector2[Real], b: Vector2[Real]) -> Real:
    """Twice the signed area of the triangle that two plane vectors span."""
    return a.x * b.y - a.y * b.x


@inlined
def normalize(v: Vec3) -> Vec3:
    return v * rsqrt(dot(v, v) + _TINY)


@inlined
def direction_of(v: Vec3) -> Vec3:
    """`normalize`, for a vector whose squared length might not fit a float32."""
    return normalize(v * (1 / (largest(abs(v)) + _TINY)))


@inlined
def reflect(v: Vec3, normal: Vec3) -> Vec3:
    """`v` mirrored about `normal`. Both it and the result point away from the surface."""
    return normal * (2.0 * dot(v, normal)) - v


@inlined
def evaluate(plane: Vector4[Any], point: Vector3[Real]) -> Real:
    """An affine function at a point. Equal inputs round alike wherever this is called."""
    return fma(point.z, plane.z, fma(point.y, plane.y, fma(point.x, plane.x, plane.w)))  # type: ignore[type-var]


@inlined
def transform_point(matrix: _Rows, point: Vector3[Real]) -> Vector3[Real]:
    return Vector3(evaluate(matrix[0], point), evaluate(matrix[1], point), evaluate(matrix[2], point))


@inlined
def transform_direction(matrix: _Rows, direction: Vector3[Real]) -> Vector3[Real]:
    return Vector3(dot(matrix[0], direction), dot(matrix[1], direction), dot(matrix[2], direction))


@inlined
def affine_at(matrices: Array[Exact4], index: int) -> ExactMatrix:
    """The top three rows of one of an array of 4×4 matrices."""
    return matrices[4 * index], matrices[4 * index + 1], matrices[4 * index + 2]


@inlined
def pull_back(plane: Exact4, b_from_a: ExactMatrix) -> Exact4:
    """An affine function of space b, as a function of space a."""
    return b_from_a[0] * plane.x + b_from_a[1] * plane.y + b_from_a[2] * plane.z + Exact4(0, 0, 0, plane.w)


@inlined
def compose(c_from_b: ExactMatrix, b_from_a: ExactMatrix) -> ExactMatrix:
    return (
        pull_back(c_from_b[0], b_from_a),
        pull_back(c_from_b[1], b_from_a),
        pull_back(c_from_b[2], b_from_a),
    )


@inlined
def cofactors(matrix: ExactMatrix) -> tuple[Exact3, Exact3, Exact3]:
    """The inverse transpose of the linear part, times its determinant: defined even if that is zero."""
    a, b, c = matrix[0].xyz, matrix[1].xyz, matrix[2].xyz
    return cross(b, c), cross(c, a), cross(a, b)


@inlined
def extend(v: Vector3[Real], w: Real | float) -> Vector4[Real]:
    return Vector4(v.x, v.y, v.z, w)


@inlined
def largest(v: Vector3[Real]) -> Real:
    """The greatest component."""
    return maximum(maximum(v.x, v.y), v.z)  # type: ignore[type-var]


@inlined
def smallest(v: Vector3[Real]) -> Real:
    """The least component."""
    return minimum(minimum(v.x, v.y), v.z)  # type: ignore[type-var]


@inlined
def in_lane(v: Vector3[Any], lane: int) -> Exact3:
    return Exact3(v.x[lane], v.y[lane], v.z[lane])


@inlined
def load_vec3(array: Array[Single], start: int, stride: int) -> Vec3:
    """Three runs of WIDTH numbers, `stride` apart."""
    return Vec3(load(array, start), load(array, start + stride), load(array, start + 2 * stride))


@inlined
def store_vec3(array: Array[Single], start: int, stride: int, v: Vec3) -> None:
    store(array, start, v.x)
    store(array, start + stride, v.y)
    store(array, start + 2 * stride, v.z)
