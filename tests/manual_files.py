"""Small stand-ins for the files that the manual's code blocks name."""

import json
import shutil
import warnings

import numpy as np
import PIL.Image

import veduta as vd
from assimp_files import dae
from veduta import modeling


def ornament():
    scene = vd.Scene(units="m")
    scene.add(modeling.torus(segments=12, sides=6), material=vd.Material("#d2412c"))
    return scene


def room():
    """A floor under a lamp, with two cameras."""
    scene = vd.Scene()
    scene.add(modeling.plane(2))
    scene.add(
        modeling.plane(0.5), material=vd.Material.emitter(strength=9), transform=vd.translation((0, 1, 0))
    )
    for eye in (0, 2, 6), (6, 2, 0):
        scene.add(vd.Camera.perspective(vd.look_at(eye, (0, 0, 0)), 0.8, (64, 48)))
    return scene


def fox():
    scene = ornament()
    run = vd.Track(scene.nodes[0], "translation", (0, 0.2), [(0, 0, 0), (1, 0, 0)])
    scene.clips += (vd.Clip([run], name="Run"),)
    return scene


def scan():
    points = modeling.sphere(segments=12).vertices
    return vd.PointCloud(points, vertex_data={"intensity": points[:, 0]})


MODELS = {
    ornament: "model.glb helmet.glb chair.glb models/ring.glb "
    "table.obj chair.obj bunny.ply part.stl bracket.3mf",
    room: "room.glb",
    fox: "fox.glb",
    scan: "scan.ply",
}


def stock(folder):
    (folder / "models").mkdir()
    with warnings.catch_warnings(action="ignore", category=vd.FileWarning):
        for build, names in MODELS.items():
            for name in names.split():
                vd.save(build(), folder / name)
    shutil.copytree(folder / "models", folder / "downloads")
    (folder / "duck.dae").write_bytes(dae())
    (folder / "studio.hdr").write_bytes(
        b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n" + bytes([128, 128, 160, 128]) * 8
    )
    PIL.Image.linear_gradient("L").resize((160, 120)).save(folder / "photo.jpg")

    ball = modeling.sphere(0.5, segments=12)
    K = [[150, 0, 79.5], [0, 150, 59.5], [0, 0, 1]]
    np.savez(folder / "fit.npz", vertices=np.add(ball.vertices, (0, 0, 3)), faces=ball.faces, K=K)
    view = {"transform_matrix": vd.look_at((0, 3, 4), (0, 0, 0)).tolist()}
    (folder / "transforms.json").write_text(
        json.dumps({"camera_angle_x": 0.7, "w": 32, "h": 24, "frames": [view]})
    )
    write_head(folder)


def write_head(folder):
    """A shell of bone in air, in Hounsfield units."""
    import nibabel

    radius = np.linalg.norm(np.indices((16, 16, 16)) - 7.5, axis=0)
    values = np.select([radius < 4, radius < 6], [40, 900], -1000).astype("<i2")
    nibabel.save(nibabel.Nifti1Image(values, np.diag([9, 9, 9, 1])), folder / "head.nii.gz")
    header = "NDims = 3\nDimSize = 16 16 16\nElementType = MET_SHORT\nElementDataFile = LOCAL\n"
    (folder / "head.mha").write_bytes(header.encode() + values.tobytes())
