"""Shading a tile of hits: each visible fragment once, a batch of one instance at a time."""

from typing import Annotated

from veduta.raster.drawing import Drawing
from veduta.raster.hits import Tile, pixels_of
from veduta.raster.placing import Placement
from veduta.render.film import Development, Film, clear_film, develop, expose
from veduta.render.fragments import Patches, Run, find_patches, triangles_in
from veduta.render.outputs import Outputs
from veduta.scene.clusters import CLUSTER
from veduta.scene.packing import Instance
from veduta.shading.lights import Lighting
from veduta.shading.materials import Materials
from veduta.shading.surface import (
    BATCH_SIZE,
    NEEDS_POSITION,
    Batch,
    Hit,
    Triangle,
    describe,
    fetch_triangle,
    orient,
    prefetch_triangle,
)
from veduta.simd import (
    WIDTH,
    Array,
    Exact3,
    Floats,
    Int32,
    Ints,
    Mask,
    Matrix,
    Reference,
    Scratch,
    Struct,
    UInt16,
    Vec2,
    Vec3,
    after,
    bits,
    call_kernel,
    clamp,
    compose,
    compress,
    count_bits,
    cross2,
    extend,
    inlined,
    kernel,
    load,
    store,
    subroutine,
    transform_direction,
    transform_point,
    where,
)

# A fragment is shaded at its pixel's centre, even just off the triangle. This is how far, in barycentric
# terms: enough to keep textures sharp across edges, too little for a sliver to extrapolate wildly.
_OVERREACH = 0.5


class _Bench(Struct):
    """One worker's memory."""

    patches: Patches
    film: Film
    batch: Batch
    back_from_screen: Matrix  # (x, y, 1) to an eye-space direction back along that ray
    triangle: Annotated[Array[Int32], BATCH_SIZE + WIDTH]  # for each fragment of the batch
    pixel: Annotated[Array[Int32], BATCH_SIZE + WIDTH]  # its row in the tile × 256 + its column


class Benches(Scratch):
    benches: Array[_Bench]  # by worker
    run_of: Array[UInt16]  # [worker][instance]


class Shading(Struct):
    """What `shade_tile` works with. It begins with the outputs, so the other stages can take it too."""

    outputs: Outputs
    development: Reference[Development]
    materials: Reference[Materials]
    lighting: Reference[Lighting]
    memory: Reference[Benches]


@kernel
def shade_tile(tile: Tile, drawing: Drawing, shading: Shading) -> None:
    bench = shading.memory.benches[tile.worker]
    if not tile.is_empty:
        _aim(bench, drawing)
        clear_film(bench.film, tile, drawing.lens.samples, shading.outputs, shading.development)
        run_of = after(shading.memory.run_of, tile.worker * len(drawing.instances))
        if drawing.lens.samples == 1:  # constants, so that the loops over samples unroll
            find_patches(bench.patches, tile, drawing, 1, run_of)
        else:
            find_patches(bench.patches, tile, drawing, 4, run_of)
        for i in range(bench.patches.run_count):
            _shade_run(bench, tile, drawing, shading, bench.patches.runs[i])
    develop(bench.film, tile, drawing, shading.outputs, shading.development)


@inlined
def _aim(bench: _Bench, drawing: Drawing) -> None:
    """Turn the lens's directions from view space to eye space."""
    x, y, z = drawing.pose
    turn, viewer = (extend(x.xyz, 0.0), extend(y.xyz, 0.0), extend(z.xyz, 0.0)), drawing.lens.viewer
    bench.back_from_screen = compose(turn, drawing.lens.back_from_screen)
    bench.batch.viewer = extend(transform_direction(turn, viewer.xyz), viewer.w)
    bench.batch.eye = Exact3(x.w, y.w, z.w)


@inlined
def _shade_run(bench: _Bench, tile: Tile, drawing: Drawing, shading: Shading, run: Run) -> None:
    instance, placement = drawing.instances[run.instance], drawing.placements[run.instance]
    material, batch, patches = shading.materials.rows[instance.material], bench.batch, bench.patches.patches
    needs = material.needs | NEEDS_POSITION * shading.lighting.has_points
    batch.placed = placement.placed
    current, is_last = run.first, False
    while not is_last:
        first, count, fragments = current, 0, 0
        while not is_last and fragments + count_bits(patches[current].lanes) <= BATCH_SIZE:
            patch = patches[current]
            lanes, (x, y) = Mask(patch.lanes), pixels_of(patch.block)
            store(bench.triangle, fragments, compress(triangles_in(tile, patch.block, patch.plane), lanes))
            store(bench.pixel, fragments, compress(y << 8 | x, lanes))
            count, fragments = count + 1, fragments + count_bits(patch.lanes)
            current, is_last = patch.following, current == run.last
        store(
            bench.triangle, fragments, Ints(bench.triangle[fragments - 1])
        )  # spare lanes need a real triangle
        store(bench.pixel, fragments, Ints(bench.pixel[fragments - 1]))
        batch.groups = (fragments + WIDTH - 1) // WIDTH

        _describe_batch(bench, tile, instance, placement, needs, material.normal_texture.uv_set)
        call_kernel(material.stage, batch, material, shading.lighting)
        expose(
            bench.film,
            tile,
            drawing.lens.samples,
            shading.outputs,
            shading.development,
            batch,
            material.is_lit,
            patches,
            first,
            count,
        )


@subroutine
def _describe_batch(
    bench: _Bench, tile: Tile, instance: Instance, placement: Placement, needs: int, bump_set: int
) -> None:
    batch, base = bench.batch, instance.first_cluster * CLUSTER
    is_one_triangle = True
    for group in range(batch.groups):
        triangle = load(bench.triangle, group * WIDTH)
        if bits(triangle != bench.triangle[0]):
            is_one_triangle = False
            prefetch_triangle(instance.mesh, triangle - base)
    if is_one_triangle:  # the same work, but the compiler can lift the triangle's part out of the loop
        triangle = Ints(bench.triangle[0] - base)
        corners = fetch_triangle(instance.mesh, triangle)
        for group in range(batch.groups):
            hit = _locate(placement, triangle, corners, _pixels(bench, tile, group), instance.double_sided)
            describe(batch, group, corners, hit, needs, bump_set)
    else:
        for group in range(batch.groups):
            triangle = load(bench.triangle, group * WIDTH) - base
            corners = fetch_triangle(instance.mesh, triangle)
            hit = _locate(placement, triangle, corners, _pixels(bench, tile, group), instance.double_sided)
            describe(batch, group, corners, hit, needs, bump_set)
    for group in range(batch.groups):
        pixel = _pixels(bench, tile, group)
        orient(batch, group, transform_direction(bench.back_from_screen, Vec3(pixel.x, pixel.y, 1)))


@inlined
def _pixels(bench: _Bench, tile: Tile, group: int) -> Vec2:
    """A group's screen coordinates."""
    pixel = load(bench.pixel, group * WIDTH)
    return tile.first + Vec2(Floats(pixel & 255), Floats(pixel >> 8))


@inlined
def _locate(placement: Placement, triangle: Ints, corners: Triangle, pixel: Vec2, double_sided: bool) -> Hit:
    """Where the ray through `pixel` meets the triangle: two equations in homogeneous screen space."""
    screen = placement.screen_from_local
    a = transform_point(screen, corners.a - placement.placed.pivot)
    ab, ac = transform_direction(screen, corners.ab), transform_direction(screen, corners.ac)
    # Seen along the ray, which is now the origin: start + u × to_b + v × to_c = 0.
    start, to_b, to_c = a.xy - pixel * a.z, ab.xy - pixel * ab.z, ac.xy - pixel * ac.z
    area, area_b, area_c = cross2(to_b, to_c), cross2(to_c, start), cross2(start, to_b)
    volume, reciprocal = area * a.z + area_b * ab.z + area_c * ac.z, 1 / area
    u = clamp(area_b * reciprocal, -_OVERREACH, 1 + _OVERREACH)
    v = clamp(area_c * reciprocal, -_OVERREACH, 1 + _OVERREACH - u)

    rate = volume * reciprocal * reciprocal  # w over the area
    side = where(volume * placement.front_sign < 0, -1.0, 1.0) if double_sided else Floats(1)
    return Hit(triangle, Vec2(u, v), Vec2(to_c.y, -to_b.y) * rate, Vec2(-to_c.x, to_b.x) * rate, side)
