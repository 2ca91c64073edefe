"""Every everyday call on geometry, scenes, cameras and queries, in CPU time on one thread."""

from time import process_time

from benchmarks import mesa
from benchmarks.process import isolated
from benchmarks.report import Verdict
from benchmarks.suites.memory import peak_since_reset, reset_peak
from benchmarks.suites.modeling.racing import torus
from benchmarks.survey import survey

ONE_THREAD = dict.fromkeys(("VEDUTA_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
# Otherwise malloc maps large arrays afresh, and their page faults look like growth.
KEEP_MEMORY = dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(1 << 30))


def run(options):
    """Everyday calls at three sizes, against trimesh, Open3D, OpenCV and pyrender"""
    environment = mesa.environment(options.mesa) | ONE_THREAD | KEEP_MEMORY
    verdicts = isolated(measure, options, environment=environment)
    isolated(huge_mesh, 2_000_000 if options.quick else 20_000_000, environment=ONE_THREAD)
    return verdicts


def measure(options):
    from benchmarks.everyday import arrays, nodes

    seconds = options.seconds / 25
    meshes = [arrays.Inputs(triangles) for triangles in (54, 30_000, 300_000)]
    scenes = [nodes.Inputs(count) for count in (10, 5000, 50_000)]
    tables = (arrays.ROWS, meshes), (arrays.FIXED_ROWS, meshes[:1]), (nodes.ROWS, scenes)
    faults = [fault for rows, sizes in tables for fault in survey(rows, sizes, seconds)]
    count = sum(len(rows) for rows, _ in tables)
    return [*faults, Verdict(f"{count} everyday calls", f"{len(faults)} faults", "none", not faults)]


def huge_mesh(triangles):
    """Print what each first use costs, and the process's peak memory meanwhile."""
    import veduta as vd
    from veduta.geometry.normals import vertex_normals

    steps = {
        "Mesh": lambda mesh: vd.Mesh(mesh.vertices, mesh.faces),
        "bounds": lambda mesh: mesh.bounds,
        "normals": vertex_normals,
        "first picture": lambda mesh: vd.render(mesh, size=(640, 480)),
        "first ray": lambda mesh: vd.raycast(mesh, (1, 0, 4), (0, 0, -1)),
    }
    small, mesh = (vd.Mesh(*torus(count)) for count in (4000, triangles))
    for name, step in steps.items():
        step(small)  # loads the kernels
        reset_peak()
        start = process_time()
        step(mesh)
        seconds, peak = process_time() - start, peak_since_reset()
        print(f"{len(mesh.faces):,} triangles: {name:<15}{seconds:7.2f} s   peak {peak:,.0f} MB")
