"""The camera's rays."""

from veduta.pathtrace.paths import (
    MISSED,
    SHARP,
    THROUGH_GLASS,
    UNBENT,
    Bench,
    Job,
    Path,
    View,
    push_path,
    sample_index,
    target_in,
)
from veduta.shading.sequences import hashed, stratified_pair, subkey
from veduta.shading.warps import in_disc, tangents_of
from veduta.simd import (
    INFINITY,
    WIDTH,
    Doubles,
    Floats,
    Ints,
    Vec2,
    Vec3,
    Vec4,
    Vector3,
    dot,
    floor,
    inlined,
    kernel,
    lane_index,
    maximum,
    minimum,
    splat,
    sqrt,
    transform_direction,
    widen,
)
from veduta.spatial.rays import Rays, camera_rays
from veduta.transport.streams import NO_PART, WAVE
from veduta.transport.workshop import deposit


@kernel
def launch(bench: Bench, job: Job) -> None:
    """Fill the wave up with new paths, while the task has any left. Those of one pixel set out together."""
    view, white, stream = job.view, splat(Vec3(1, 1, 1)), bench.paths.stream
    in_pixel = (1 << job.doublings) - 1
    while bench.launched < bench.samples and (stream.count < WAVE or bench.launched & in_pixel != 0):
        slot = bench.launched + lane_index()
        pixel = bench.pixels[minimum(slot, bench.samples - 1) >> job.doublings]
        key, index = hashed(hashed(pixel) ^ job.seed), sample_index(job, slot)
        row, offset = (
            floor((Doubles(pixel) + 0.5) * (1 / view.width)),
            widen(stratified_pair(index, key) - 0.5),
        )
        x, y = Doubles(pixel) - row * view.width + offset.x, row + offset.y
        rays = camera_rays(view.lens, view.pose, x, y, Doubles(INFINITY))
        wanted = slot < bench.samples
        if view.lens.bend.entry:  # Where such a lens sees nothing, there is no ray even to meet the sky.
            is_blind = wanted & (rays.end < 0)
            deposit(bench.sums, target_in(job, MISSED, slot), splat(Vec4(0, 0, 0, 1)), is_blind)
            wanted &= ~is_blind
        if view.aperture:
            rays = _through_lens(view, rays, stratified_pair(index, subkey(key, -2)))
        # A ray from far away is brought up to the scene before it is rounded.
        start = maximum(rays.start, -dot(rays.origin, rays.direction) - view.reach)
        origin, end = splat(rays.origin + rays.direction * start), Floats(Doubles(rays.end) - start)
        history = Ints(UNBENT | THROUGH_GLASS | SHARP)
        path = Path(white, Floats(INFINITY), Floats(0), slot, key, history, Ints(NO_PART))
        push_path(bench.paths, origin, splat(rays.direction), end, path, wanted)
        bench.launched += WIDTH


@inlined
def _through_lens(view: View, rays: Rays, random: Vec2) -> Rays:
    """A thin lens: rays start anywhere on it, and meet the pinhole's at the depth of focus."""
    x, y, z = view.pose
    point = widen(in_disc(random)) * view.aperture
    if view.has_radial_depth:  # It has no plane that all rays cross, so the aperture faces each ray.
        right, up = tangents_of(splat(rays.direction))
        shift, depth_rate = widen(right) * point.x + widen(up) * point.y, Doubles(1)
    else:
        shift = transform_direction(view.pose, Vector3(point.x, point.y, Doubles(0)))
        depth_rate = -(rays.direction.x * x.z + rays.direction.y * y.z + rays.direction.z * z.z)
    direction = rays.direction - shift * (depth_rate / view.focus)
    stretch = sqrt(dot(direction, direction))
    return Rays(rays.origin + shift, direction / stretch, rays.start * stretch, rays.end * Floats(stretch))
