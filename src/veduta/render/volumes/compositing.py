"""Laying volumes before, between and behind the surfaces of a picture, and all that over the background.

Along a pixel's ray, stretches of volume alternate with veils of see-through surfaces. Then come the opaque
surfaces, and a last stretch, which shows where they cover only part of the pixel.
"""

from typing import Annotated

import numpy as np

from veduta.geometry.base import Geometry
from veduta.raster.pipeline import Report
from veduta.render.backgrounds import LINEAR_OF_BYTE, Background, development_for
from veduta.render.color.film import Development, to_pixel
from veduta.render.traced_pixels import backdrop_of
from veduta.render.views import Look, Pictures, allocate, as_words, draw_view
from veduta.render.volumes.fields import field_of
from veduta.render.volumes.marching import Packet, Passage, Placed, Span, cut, march
from veduta.render.volumes.veils import draw_veils
from veduta.scene import Camera
from veduta.scene.materials import BaseMaterial
from veduta.scene.packing import pack_instances
from veduta.scene.projection import two_planes
from veduta.scene.snapshot import Snapshot
from veduta.scene.volumes import PlacedVolume
from veduta.simd import (
    INFINITY,
    WIDTH,
    Array,
    Doubles,
    Exact4,
    ExactMatrix,
    Floats,
    Int32,
    Ints,
    Scratch,
    Single,
    Struct,
    Task,
    Uniform4,
    Vec3,
    Vec4,
    Vector3,
    after,
    clamp,
    dot,
    extend,
    get_threads,
    inlined,
    kernel,
    lane_index,
    local,
    maximum,
    minimum,
    run_tasks,
    saturate,
    splat,
    where,
    widen,
)

_ROWS = 4  # of pixels in a packet: a block's rays stay closer together than a line's
_THICKNESS = 0.01  # of the longest side


class _Pictures(Struct):
    """Those that are not wanted are empty."""

    color: Array[Int32]
    radiance: Array[Single]
    depth: Array[Single]
    node_id: Array[Int32]
    face_id: Array[Int32]


class _View(Scratch):
    width: int
    height: int
    pixel_from_view: ExactMatrix
    clip_planes: Annotated[Array[Exact4], 2]
    directions: Array[Single]  # [axis][pixel], in the matrix's place, for a camera that is not linear
    near: float  # with `directions`, in the planes' place
    far: float
    volumes: Array[Placed]
    passages: Array[Passage]  # [worker][volume]
    layers: Array[_Pictures]  # the veils, then the opaque surfaces; each colour includes those before
    backdrop: Array[Uniform4]
    linear_of_byte: Array[Single]


class VolumePass:
    """The volumes of one view. Draw the surfaces into `surfaces`, with nothing behind them, then `finish`."""

    def __init__(
        self, snapshot: Snapshot, camera: Camera, names: tuple[str, ...], background: Background
    ) -> None:
        self._shaded = (
            ("color", "radiance") if "radiance" in names else ("color",) if "color" in names else ()
        )
        self._snapshot, self._camera, self._background = snapshot, camera, background
        self.surfaces = allocate(tuple(dict.fromkeys((*self._shaded, "depth", *names))), camera.size)

    def finish(self, pictures: Pictures, look: Look | None) -> None:
        """Fill `pictures`. See-through surfaces are drawn once more, layer by layer, with `look`."""
        snapshot, camera, workers = self._snapshot, self._camera, get_threads()
        opaque, veils = self.surfaces, []
        if snapshot.layout.derived(pack_instances).has_see_through:
            opaque = allocate(("depth",), camera.size)
            draw_view(snapshot.subset(_is_opaque), camera, opaque)
            veils = draw_veils(snapshot, camera, (*self._shaded, "depth"), look and _without_background(look))
        layers = [
            _Pictures(**as_words(each)) for each in (*veils, self.surfaces | {"depth": opaque["depth"]})
        ]
        volumes = [placed for each in snapshot.volumes if (placed := _place(each, camera))]
        view = _View(
            width=camera.size[0],
            height=camera.size[1],
            pixel_from_view=np.reshape(camera.pixel_from_view, (3, 4)).tolist(),
            clip_planes=two_planes(camera.clip_planes),
            volumes=volumes,
            layers=layers,
            backdrop=backdrop_of(self._background, camera),
            linear_of_byte=LINEAR_OF_BYTE,
        )
        if camera.optics:
            from veduta.scene.optics_arrays import direction_table  # only such cameras load it

            view.update(
                directions=direction_table(camera.optics, camera.size),
                near=camera.near or 0,
                far=camera.far or np.inf,
            )
        view.reserve(passages=workers * len(volumes))
        development = development_for(self._background, camera, None, 1.0)
        surfaces, outputs = _Pictures(**as_words(self.surfaces)), _Pictures(**as_words(pictures))
        run_tasks(
            _draw_rows, -(-camera.size[1] // _ROWS), view, surfaces, outputs, development, workers=workers
        )


def draw_with_volumes(
    snapshot: Snapshot, camera: Camera, pictures: Pictures, look: Look | None, background: Background
) -> Report:
    """`draw_view`, for a snapshot that has volumes."""
    volumes = VolumePass(snapshot, camera, tuple(pictures), background)
    report = draw_view(snapshot, camera, volumes.surfaces, look and _without_background(look))
    volumes.finish(pictures, look)
    return report


def _without_background(look: Look) -> Look:
    exposure, tone_map = look.development.exposure, look.development.tone_map
    return look._replace(development=Development(exposure=exposure, tone_map=tone_map))


def _is_opaque(geometry: Geometry, material: BaseMaterial | None) -> bool:
    return material is None or material.alpha_mode == "opaque"


def _place(placed: PlacedVolume, camera: Camera) -> Placed | None:
    """None for one that its transform has flattened."""
    node_id, volume, material, matrix = placed
    world_from_grid = matrix[:3, :3] * volume.spacing
    if not np.linalg.slogdet(world_from_grid).sign:
        return None
    eye = camera.pose[:3, 3] - matrix[:3, 3] - matrix[:3, :3] @ volume.origin
    grid_from_view = np.linalg.solve(world_from_grid, np.column_stack([camera.pose[:3, :3], eye]))
    normals = grid_from_view[:, :3].T / np.abs(grid_from_view[:, :3]).max()
    thickness = material.thickness or _THICKNESS * (volume.spacing * volume.shape).max()
    return Placed(
        field=field_of(volume, material),
        grid_from_view=grid_from_view.tolist(),
        normal_from_gradient=np.column_stack([normals, np.zeros(3)]).tolist(),
        voxel_size=(volume.spacing / thickness).tolist(),
        step=material.step,
        node_id=node_id,
    )


@kernel
def _draw_rows(
    task: Task, view: _View, surfaces: _Pictures, outputs: _Pictures, development: Development
) -> None:
    packet, passages = local(Packet), after(view.passages, task.worker * len(view.volumes))
    y = minimum(task.number * _ROWS + (lane_index() & (_ROWS - 1)), view.height - 1)
    for left in range(0, view.width, WIDTH // _ROWS):
        x = minimum(left + Ints(Floats(lane_index()) * (1 / _ROWS)), view.width - 1)
        pixel = y * view.width + x
        color, radiance, showing = _blend(packet, passages, view, surfaces, x, y)
        _write_labels(outputs, surfaces, packet, pixel)
        behind = view.backdrop[minimum(pixel, len(view.backdrop) - 2)]
        if len(outputs.color):
            color += minimum(behind.xyz, behind.w) * showing
            alpha = saturate(1 - showing * (1 - behind.w))
            outputs.color[pixel] = to_pixel(extend(clamp(color, 0.0, alpha), alpha), development)
        if len(outputs.radiance):
            for channel in range(3):
                outputs.radiance[3 * pixel + channel] = (radiance + behind.xyz * showing)[channel]


@inlined
def _blend(
    packet: Packet, passages: Array[Passage], view: _View, surfaces: _Pictures, x: Ints, y: Ints
) -> tuple[Vec3, Vec3, Floats]:
    """Premultiplied colour and radiance, and the share of the background that shows.

    Each stretch of volume is dimmed by the surfaces before it, and each surface by the volumes before it.
    """
    pixel, (near, far) = y * view.width + x, _aim(packet, view, x, y)
    opaque_depth = _depth_around(view.layers[len(view.layers) - 1].depth, view, x, y)
    all_color, all_radiance = _color(surfaces, view, pixel), _radiance(surfaces, pixel)
    color = radiance = passed_radiance = splat(Vec3(0, 0, 0))
    passed_color = splat(Vec4(0, 0, 0, 0))
    for index in range(len(view.layers)):
        layer, depth = view.layers[index], opaque_depth
        if index + 1 < len(view.layers):
            depth = minimum(_depth_around(layer.depth, view, x, y), depth)
        end = minimum(maximum(Doubles(depth), near), far)
        stretch = _gather(packet, Span(near, end), view, passages) * (1 - passed_color.w)
        next_color = clamp(_color(layer, view, pixel), passed_color, all_color)
        next_radiance = clamp(_radiance(layer, pixel), passed_radiance, all_radiance)
        color += stretch + (next_color.xyz - passed_color.xyz) * packet.clarity
        radiance += stretch + (next_radiance - passed_radiance) * packet.clarity
        near, passed_color, passed_radiance = end, next_color, next_radiance
    # Where only depth and ids are wanted, a surface has no alpha.
    is_hidden = (surfaces.depth[pixel] != 0) & ((all_color.w >= 1) | (all_color.w <= 0))
    stretch = _gather(packet, Span(near, where(is_hidden, near, far)), view, passages) * (1 - all_color.w)
    return color + stretch, radiance + stretch, packet.clarity * (1 - all_color.w)


@inlined
def _aim(packet: Packet, view: _View, x: Ints, y: Ints) -> Span:
    """Start the rays through some pixels, as `sight_lines` has them. Gives the depths in view."""
    packet.clarity, packet.depth, packet.node_id = Floats(1), Floats(INFINITY), Ints(-1)
    if len(view.directions):
        return _aim_bent(packet, view, y * view.width + x)
    across, down, w = view.pixel_from_view
    column, row = Doubles(x), Doubles(y)
    a, b, c, d = (
        across.x - column * w.x,
        across.y - column * w.y,
        across.z - column * w.z,
        across.w - column * w.w,
    )
    e, f, g, h = down.x - row * w.x, down.y - row * w.y, down.z - row * w.z, down.w - row * w.w
    scale = 1 / (a * f - b * e)
    packet.start = Vector3((b * h - d * f) * scale, (d * e - a * h) * scale, Doubles(0))
    packet.direction = Vector3((c * f - b * g) * scale, (a * g - c * e) * scale, Doubles(-1))
    span = _before(Span(Doubles(-INFINITY), Doubles(INFINITY)), packet, w)
    return _before(_before(span, packet, view.clip_planes[0]), packet, view.clip_planes[1])


@inlined
def _aim_bent(packet: Packet, view: _View, pixel: Ints) -> Span:
    table, plane = view.directions, view.width * view.height
    direction = Vec3(table[pixel], after(table, plane)[pixel], after(table, 2 * plane)[pixel])
    sees = direction.z == direction.z  # NaN is not
    packet.start, packet.direction = widen(splat(Vec3(0, 0, 0))), widen(where(sees, direction, 1.0))
    return Span(Doubles(view.near), where(sees, Doubles(view.far), view.near))


@inlined
def _before(span: Span, packet: Packet, plane: Exact4) -> Span:
    return cut(span, dot(packet.start, widen(plane.xyz)) + plane.w, dot(packet.direction, widen(plane.xyz)))


@inlined
def _depth_around(depths: Array[Single], view: _View, x: Ints, y: Ints) -> Floats:
    """A pixel's depth. Without one it takes its nearest neighbour's, whose smoothed edge may reach it."""
    nearest = Floats(INFINITY)
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            row, column = (
                minimum(maximum(y + dy, 0), view.height - 1),
                minimum(maximum(x + dx, 0), view.width - 1),
            )
            depth = depths[row * view.width + column]
            nearest = where(depth != 0, minimum(nearest, depth), nearest)
    own: Floats = depths[y * view.width + x]
    return where(own != 0, own, nearest)


@inlined
def _gather(packet: Packet, span: Span, view: _View, passages: Array[Passage]) -> Vec3:
    packet.color = splat(Vec3(0, 0, 0))
    march(packet, span, view.volumes, passages)
    return packet.color


@inlined
def _color(pictures: _Pictures, view: _View, pixel: Ints) -> Vec4:
    """Linear and premultiplied."""
    if not len(pictures.color):
        return splat(Vec4(0, 0, 0, 0))
    word, decoded = pictures.color[pixel], view.linear_of_byte
    color = Vec3(decoded[word & 255], decoded[word >> 8 & 255], decoded[word >> 16 & 255])
    return extend(color, 1.0) * (Floats(word >> 24 & 255) / 255)


@inlined
def _radiance(pictures: _Pictures, pixel: Ints) -> Vec3:
    if not len(pictures.radiance):
        return splat(Vec3(0, 0, 0))
    return Vec3(
        pictures.radiance[3 * pixel], pictures.radiance[3 * pixel + 1], pictures.radiance[3 * pixel + 2]
    )


@inlined
def _write_labels(outputs: _Pictures, surfaces: _Pictures, packet: Packet, pixel: Ints) -> None:
    depth = surfaces.depth[pixel]
    is_volume = packet.depth < where(depth != 0, depth, INFINITY)
    if len(outputs.depth):
        outputs.depth[pixel] = where(is_volume, packet.depth, depth)
    if len(outputs.node_id):
        outputs.node_id[pixel] = where(is_volume, packet.node_id, surfaces.node_id[pixel])
    if len(outputs.face_id):
        outputs.face_id[pixel] = where(is_volume, Ints(-1), surfaces.face_id[pixel])
