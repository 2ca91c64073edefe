"""Shading a tile of hits: each visible fragment once, a batch of one instance at a time."""

from typing import Annotated

from veduta.raster.aiming import screen_point
from veduta.raster.drawing import Drawing
from veduta.raster.hits import MAX_BLOCKS, Tile, pixels_of
from veduta.raster.placing import Placement
from veduta.render.color.film import Development, Film, Fragments, clear_film, develop, expose
from veduta.render.color.fragments import Patches, Run, find_patches, triangles_in
from veduta.render.locating import locate, locate_on_screen
from veduta.render.outputs import Outputs
from veduta.scene.clusters import CLUSTER
from veduta.scene.packing import SEGMENTS, Instance
from veduta.shading.lights import Lighting
from veduta.shading.materials import Materials
from veduta.shading.surface import (
    BATCH_GROUPS,
    BATCH_SIZE,
    Arrival,
    Batch,
    Surroundings,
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
    compose,
    compress,
    count_bits,
    extend,
    inlined,
    kernel,
    load,
    store,
    subroutine,
    transform_direction,
    where,
)


class Veil(Struct):
    """What the see-through layers so far have done to a tile: see `blending`."""

    passing: Annotated[Array[Floats], 4 * MAX_BLOCKS]  # [block][sample]
    front_nearness: Annotated[Array[Floats], MAX_BLOCKS]  # at pixel centres
    front_triangle: Annotated[Array[Ints], MAX_BLOCKS]


class Bench(Struct):
    """One worker's memory."""

    patches: Patches
    run_of: Array[UInt16]
    film: Film
    veil: Veil
    batch: Batch
    back_from_screen: Matrix  # a `screen_point` to an eye-space direction back along that ray
    triangle: Annotated[Array[Int32], BATCH_SIZE + WIDTH]  # for each fragment of the batch
    pixel: Annotated[Array[Int32], BATCH_SIZE + WIDTH]  # its row in the tile × 256 + its column


class Benches(Scratch):
    benches: Array[Bench]  # by worker
    run_of: Array[UInt16]  # [worker][instance]
    lights: Array[Int32]  # [worker][light]
    arrivals: Array[Arrival]  # [worker][light][group]


class Shading(Struct):
    """What `shade_tile` works with. It begins with the outputs, so the other stages can take it too."""

    outputs: Outputs
    is_shaded: bool  # if not, see-through materials give only their alpha
    weigh: int  # the address of `blending.weigh`, if there are layers
    describe_marks: int  # the address of `marks.describe_marks`, if there are any
    development: Reference[Development]
    materials: Reference[Materials]
    lighting: Reference[Lighting]
    surroundings: Reference[Surroundings]
    memory: Reference[Benches]


@kernel
def shade_tile(tile: Tile, drawing: Drawing, shading: Shading) -> None:
    bench = shading.memory.benches[tile.worker]
    if not tile.is_empty:
        if tile.layer == 0:
            begin_tile(bench, tile, drawing, shading)
        if drawing.lens.samples == 1:  # constants, so that the loops over samples unroll
            find_patches(bench.patches, tile, drawing, 1, bench.run_of)
        else:
            find_patches(bench.patches, tile, drawing, 4, bench.run_of)
        shade_patches(bench, tile, drawing, shading)
    develop(bench.film, tile, drawing, shading.outputs, shading.development)


@inlined
def begin_tile(bench: Bench, tile: Tile, drawing: Drawing, shading: Shading) -> None:
    memory, batch, lights = shading.memory, bench.batch, len(shading.lighting.lights)
    bench.run_of = after(memory.run_of, tile.worker * len(drawing.instances))
    batch.lights = after(memory.lights, tile.worker * (lights + WIDTH))
    batch.arrivals = after(memory.arrivals, tile.worker * lights * BATCH_GROUPS)
    batch.surroundings = shading.surroundings
    _aim(bench, drawing)
    is_direct = drawing.lens.samples == 1 and not (
        tile.is_see_through or shading.development.backdrop.entry != 0
    )
    clear_film(bench.film, tile, is_direct, shading.outputs, shading.development)


@inlined
def shade_patches(bench: Bench, tile: Tile, drawing: Drawing, shading: Shading) -> None:
    patches = bench.patches
    for i in range(patches.run_count):
        if i + 2 < patches.run_count:
            _prefetch_run(patches, tile, drawing, patches.runs[i + 2])
        _shade_run(bench, tile, drawing, shading, bench.patches.runs[i])


@inlined
def _prefetch_run(patches: Patches, tile: Tile, drawing: Drawing, run: Run) -> None:
    """A small node's triangles are too few for a batch to hide the wait for them."""
    instance, patch = drawing.instances[run.instance], patches.patches[run.first]
    triangle = triangles_in(tile, patch.block, patch.plane) - instance.first_cluster * CLUSTER
    prefetch_triangle(instance.mesh, where(Mask(patch.lanes), triangle, 0))


@inlined
def _aim(bench: Bench, drawing: Drawing) -> None:
    """Turn the lens's directions from view space to eye space."""
    x, y, z = drawing.pose
    turn, viewer = (extend(x.xyz, 0.0), extend(y.xyz, 0.0), extend(z.xyz, 0.0)), drawing.lens.viewer
    bench.back_from_screen = compose(turn, drawing.lens.back_from_screen)
    bench.batch.viewer = extend(transform_direction(turn, viewer.xyz), viewer.w)
    bench.batch.eye = Exact3(x.w, y.w, z.w)


@inlined
def _shade_run(bench: Bench, tile: Tile, drawing: Drawing, shading: Shading, run: Run) -> None:
    instance, placement = drawing.instances[run.instance], drawing.placements[run.instance]
    material, batch, patches = shading.materials.rows[instance.material], bench.batch, bench.patches.patches
    needs = material.needs | (shading.lighting.needs | shading.surroundings.needs) * material.is_lit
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
        # Spare lanes need a real triangle.
        store(bench.triangle, fragments, Ints(bench.triangle[fragments - 1]))
        store(bench.pixel, fragments, Ints(bench.pixel[fragments - 1]))
        batch.groups = (fragments + WIDTH - 1) // WIDTH

        if instance.kind >= SEGMENTS:
            call_kernel(
                shading.describe_marks, bench, tile, drawing.lens, instance, placement, material, needs
            )
        elif drawing.lens.is_bent:
            _describe_bent_batch(
                bench, tile, drawing, instance, placement, needs, material.normal_texture.uv_set
            )
        else:
            _describe_batch(bench, tile, instance, placement, needs, material.normal_texture.uv_set)
        if tile.is_see_through:
            call_kernel(material.alpha_stage, batch, material, shading.lighting)
        if shading.is_shaded:
            call_kernel(material.stage, batch, material, shading.lighting)
        samples = drawing.lens.samples
        if tile.is_see_through or tile.layer > 0:
            call_kernel(shading.weigh, bench, tile, samples, material, first, count)
        origin = Fragments(tile, patches, first, count)
        expose(bench.film, origin, samples, batch, material.is_lit, shading.outputs, shading.development)


@subroutine
def _describe_batch(
    bench: Bench, tile: Tile, instance: Instance, placement: Placement, needs: int, bump_set: int
) -> None:
    batch, base = bench.batch, instance.first_cluster * CLUSTER
    if _prefetch_triangles(bench, instance):
        # The same work, but the compiler can lift the triangle's part out of the loop.
        triangle = Ints(bench.triangle[0] - base)
        corners = fetch_triangle(instance.mesh, triangle)
        for group in range(batch.groups):
            hit = locate_on_screen(
                placement, triangle, corners, _group_pixels(bench, tile, group), instance.double_sided
            )
            describe(batch, group, corners, hit, needs, bump_set)
    else:
        for group in range(batch.groups):
            triangle = load(bench.triangle, group * WIDTH) - base
            corners = fetch_triangle(instance.mesh, triangle)
            hit = locate_on_screen(
                placement, triangle, corners, _group_pixels(bench, tile, group), instance.double_sided
            )
            describe(batch, group, corners, hit, needs, bump_set)
    for group in range(batch.groups):
        pixel = _group_pixels(bench, tile, group)
        orient(batch, group, transform_direction(bench.back_from_screen, Vec3(pixel.x, pixel.y, 1)))


@subroutine
def _describe_bent_batch(
    bench: Bench,
    tile: Tile,
    drawing: Drawing,
    instance: Instance,
    placement: Placement,
    needs: int,
    bump_set: int,
) -> None:
    """This would serve every lens, but its branches cost the linear ones a little."""
    batch, base = bench.batch, instance.first_cluster * CLUSTER
    _prefetch_triangles(bench, instance)
    for group in range(batch.groups):
        triangle, (column, row) = load(bench.triangle, group * WIDTH) - base, group_places(bench, group)
        corners = fetch_triangle(instance.mesh, triangle)
        hit = locate(tile, drawing, placement, triangle, corners, column, row, instance.double_sided)
        describe(batch, group, corners, hit, needs, bump_set)
        orient(
            batch,
            group,
            transform_direction(bench.back_from_screen, screen_point(tile, drawing.lens, column, row)),
        )


@inlined
def _prefetch_triangles(bench: Bench, instance: Instance) -> bool:
    """Returns whether the batch has only one."""
    is_one_triangle = True
    for group in range(bench.batch.groups):
        triangle = load(bench.triangle, group * WIDTH)
        if bits(triangle != bench.triangle[0]):
            is_one_triangle = False
            prefetch_triangle(instance.mesh, triangle - instance.first_cluster * CLUSTER)
    return is_one_triangle


@inlined
def _group_pixels(bench: Bench, tile: Tile, group: int) -> Vec2:
    """A group's screen coordinates."""
    column, row = group_places(bench, group)
    return tile.first + Vec2(Floats(column), Floats(row))


@inlined
def group_places(bench: Bench, group: int) -> tuple[Ints, Ints]:
    """A group's columns and rows within the tile."""
    pixel = load(bench.pixel, group * WIDTH)
    return pixel & 255, pixel >> 8
