"""What the labels' kernels share."""

from veduta.render.color.deferred import Shading
from veduta.shading.albedo import Paints
from veduta.simd import (
    Array,
    Byte,
    Int32,
    Ints,
    Matrix,
    Reference,
    Single,
    Stage,
    Struct,
    Uniform3,
    Uniform4,
    Vec2,
    Vec3,
)

#: In `Course.deformation`: the node's vertices keep still, or nothing in the other scene corresponds to it.
RIGID, LOST = -1, -2


class Positions(Struct):
    """A picture of points, in one precision or the other."""

    narrow: Array[Single]
    wide: Array[float]


class LabelPictures(Struct):
    """Row by row. Those that were not asked for are empty."""

    label: Array[Int32]
    position: Positions
    object_position: Positions
    normal: Array[Single]
    camera_normal: Array[Single]
    barycentric: Array[Single]
    uv: Array[Single]
    albedo: Array[Single]
    flow: Array[Single]
    flow_valid: Array[Byte]


class Wires(Struct):
    """An instance that draws a mesh's edges. It takes its labels from that mesh."""

    host: int  # the mesh's instance; -1 if this is no wireframe
    triangle_of: Array[Int32]  # by face


class Spaces(Struct):
    """For one instance, where the points that are seen of it lie elsewhere.

    The matrices take points in eye space. Only for an instance that its transform has flattened, so that
    there is no way back from there, they take local points.
    """

    is_flat: bool
    object_base: Uniform3  # the bulk of the object's coordinates, which would swamp the rest in float32
    object_from_seen: Matrix  # less `object_base`
    moved_from_seen: Matrix  # to the view space of the camera that flow leads to
    moved_from_shift: Matrix  # the same for a step in object space
    moved_normal_matrix: Matrix


class Course(Struct):
    """What becomes of an instance in the scene that flow leads to."""

    row: Int32  # in that scene's layout
    deformation: Int32  # an index into `Motion.deformations`, RIGID or LOST


class Deformation(Struct):
    """How a geometry's vertices move in its object space: each by `drift`, and by a shift of its own."""

    corners: Array[Int32]  # three vertices for each face, segment or point; padded
    shifts: Array[Uniform3]  # padded
    drift: Array[float]


class Motion(Struct):
    courses: Array[Course]  # by instance
    deformations: Array[Deformation]


class Group(Struct):
    """The labels of WIDTH pixels of a row, gathered instance by instance."""

    triangle: Ints
    point: Vec3  # in eye space
    label: Ints
    object_base: Vec3
    object_offset: Vec3
    normal: Vec3
    barycentric: Vec3
    uv: Vec2
    albedo: Vec3
    # For flow.
    node_id: Ints
    face_id: Ints  # -1 where no ray could find the point again
    moved: Vec3  # NaN for a point that is lost
    facing: Vec3  # of any length: the moved face's normal, on the side that was seen
    flow: Vec2
    is_visible: Ints


class Labelling(Shading):
    """What `write_labels` works with."""

    pictures: LabelPictures
    needs_point: bool
    needs_surface: bool  # whether anything depends on where a hit lies in its triangle
    # For a linear lens: homogeneous, over (x, y, nearness, 1).
    view_from_screen: tuple[Uniform4, Uniform4, Uniform4, Uniform4]
    labels: Array[Int32]  # by instance, as are the next two
    wires: Array[Wires]  # empty without a wireframe
    spaces: Array[Spaces]
    find_albedo: int  # the address of that kernel, if albedo is wanted
    paints: Reference[Paints]
    follow: Stage  # see `flow`; none unless that is wanted
    motion: Reference[Motion]
    later_view_from_eye: Matrix  # for directions
