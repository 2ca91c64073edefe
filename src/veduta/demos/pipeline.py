"""The pipeline: each stage of a rasterizer discards triangles, so that the next has fewer to work on."""

import math

import numpy as np

import veduta as vd
from veduta import modeling

CAPTION = (
    "Points, lines and shaded solids go through one pipeline. Orbit and zoom in, and see how many triangles "
    "survive each stage. veduta discards most of them 32 at a time, in clusters. "
    "Choose an index to see the cells that it divides each solid into for rays."
)
INDEXES = {"None": None, "BVH": vd.spatial.BVH(), "Octree": vd.spatial.Octree(), "BSP": vd.spatial.BSP()}


def build() -> vd.Viewer:
    scene = vd.Scene()
    scene.add(spiral_ball(1500), transform=vd.translation((-1.3, 1.25, 0)), name="point cloud")
    scene.add(wire_cube(1.3), transform=vd.translation((1.3, 1.25, 0)), name="wireframe cube")
    solids = [
        ("sphere", modeling.icosphere(0.85), "#e8604c", -2.6),
        ("torus", modeling.torus(0.7, 0.28).transformed(vd.rotation((1, 0, 0), 1.0)), "#eab543", 0),
        ("cone", modeling.cone(0.85, 1.7), "#36b39a", 2.6),
    ]
    outlines = []
    for name, mesh, color, x in solids:
        paint = vd.Material(color, roughness=0.35, double_sided=False)
        solid = scene.add(mesh, material=paint, transform=vd.translation((x, -1.1, 0)), name=name)
        ink = vd.Material("#7f8ca6", unlit=True)
        outlines.append((mesh, scene.add(material=ink, parent=solid, name="cells")))

    viewer = vd.Viewer(scene, title="Pipeline", caption=CAPTION)

    def show_cells(_: object) -> None:
        index = INDEXES[choice.value]
        for mesh, outline in outlines:
            outline.geometry = None
            if index is not None:
                cells = index.cells(mesh, depth=depth.value)
                outline.geometry = vd.Lines(cells.points, cells.segments, width=1)

    def show_counts(frame: vd.Frame) -> None:
        stats = frame.stats
        clusters = {
            "in the scene": stats.clusters,
            "in the view": stats.clusters_in_view,
            "visits to tiles": stats.visits,
            "visits not hidden": stats.visits_drawn,
            "triangles they drew": stats.triangles_drawn,
        }
        triangles = survivors(scene.to_mesh(), viewer.camera)
        viewer.readout = f"Triangles\n{as_text(triangles)}\n\nClusters\n{as_text(clusters)}"

    choice = viewer.add_choice("Index", show_cells, list(INDEXES))
    depth = viewer.add_slider("Depth of the tree", show_cells, 0, 8, 2, step=1)
    viewer.on_frame(show_counts)
    return viewer


def survivors(mesh: vd.Mesh, camera: vd.Camera) -> dict[str, int]:
    """How many triangles are left after each stage, taking them one at a time as a textbook does."""
    clip_from_world = camera.projection_matrix @ camera.view_matrix
    clip = (mesh.vertices @ clip_from_world[:, :3].T + clip_from_world[:, 3])[mesh.faces]
    xyz, w = clip[..., :3], clip[..., 3:]
    # A triangle is out of view if its three corners lie beyond the same side of the frustum.
    in_view = ~((xyz > w).all(axis=1) | (xyz < -w).all(axis=1)).any(axis=1)
    # This determinant has the sign of its area on the screen, and needs no division by w.
    facing = in_view & (np.linalg.det(clip[..., [0, 1, 3]]) > 0)
    seen = np.zeros(len(mesh.faces) + 1, bool)  # empty pixels have the id −1, which is the last place
    seen[vd.render(mesh, camera, outputs="face_id").face_id] = True
    return {
        "in the scene": len(mesh.faces),
        "in the view": int(in_view.sum()),
        "facing the camera": int(facing.sum()),
        "nearest at a pixel": int((facing & seen[:-1]).sum()),
    }


def spiral_ball(count: int) -> vd.PointCloud:
    """Points spread evenly over a sphere: each is a golden angle further round than the last."""
    y, turns = np.linspace(-1, 1, count), np.arange(count) * math.pi * (3 - math.sqrt(5))
    points = np.stack([np.cos(turns) * np.sqrt(1 - y * y), y, np.sin(turns) * np.sqrt(1 - y * y)], axis=1)
    return vd.PointCloud(0.9 * points, colors=(0.55, 0.45, 0.85) + points * (0.3, 0.2, 0.1))


def wire_cube(side: float) -> vd.Lines:
    """The bits of a corner's number are its coordinates, so an edge joins two that differ in one bit."""
    corners = np.array([(i & 1, i >> 1 & 1, i >> 2) for i in range(8)])
    edges = [(i, i | bit) for i in range(8) for bit in (1, 2, 4) if not i & bit]
    return vd.Lines(side * (corners - 0.5), edges, colors=np.tile((0.25, 0.55, 0.95), (8, 1)), width=2.5)


def as_text(counts: dict[str, int]) -> str:
    return "\n".join(f"  {stage:20}{count:7,}" for stage, count in counts.items())


if __name__ == "__main__":
    vd.show(build())
