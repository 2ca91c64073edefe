"""Model files of four sizes, for whatever starts from a file."""

from benchmarks import extremes
from benchmarks.scenes import HELMET, cube

# Never tuned on.
TINY = "ply/cube_blender_uv.ply"


def four_sizes(options, folder):
    """Return the files by their names in a report. The two large ones are written to `folder`."""
    import veduta as vd

    nodes, millions = (5_000, 1) if options.quick else (50_000, 20)
    scene, box = vd.Scene(), vd.Mesh(cube().vertices, cube().faces)
    top = scene.add(name="all")
    for number, pose in enumerate(extremes.scattered_poses(nodes)):
        scene.add(box, transform=pose, parent=top, name=f"box {number}")
    vd.save(scene, many := folder / "nodes.glb")
    (torus,) = extremes.one_mesh(millions * 10**6).parts
    vd.save(vd.Mesh(torus.vertices, torus.faces), huge := folder / "huge.ply")
    return {
        "tiny": options.corpus / TINY,
        "helmet": options.corpus / HELMET,
        f"{nodes:,} nodes": many,
        f"{millions}M triangles": huge,
    }
