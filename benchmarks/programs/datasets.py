"""Many views of the same objects, for training data and for pose estimation."""

import numpy as np
import trimesh
from trimesh.transformations import rotation_matrix, scale_matrix, translation_matrix

from benchmarks.programs.props import aimed, floor, model, orbiting

BUNNY = "bench/stanford-bunny.obj"


def kinect(pyrender):
    return pyrender.IntrinsicsCamera(fx=572.4, fy=573.6, cx=325.3, cy=242.0, znear=0.1, zfar=20)


def scan(pyrender, corpus):
    """Depth alone, from all sides, to be fused into a distance field."""
    scene = pyrender.Scene()
    scene.add(pyrender.Mesh.from_trimesh(model(corpus / BUNNY), smooth=False))
    camera = pyrender.PerspectiveCamera(yfov=1.0, aspectRatio=1.0, znear=0.5, zfar=4)
    return orbiting(pyrender, scene, camera, (400, 400), 2.1, flags=pyrender.RenderFlags.DEPTH_ONLY)


def segmentation(pyrender, corpus):
    """A number for each object on a table. The table has none, so it is not drawn."""
    shapes = [
        model(corpus / "ply/suzanne.ply"),
        trimesh.creation.icosphere(),
        trimesh.creation.torus(0.7, 0.3),
    ]
    meshes = [
        pyrender.Mesh.from_trimesh(shape, material=pyrender.MetallicRoughnessMaterial()) for shape in shapes
    ]
    scene, labels, random = pyrender.Scene(), {}, np.random.default_rng(0)
    scene.add(pyrender.Mesh.from_trimesh(floor(4, -0.3), smooth=False), name="table")
    for number in range(12):
        place = translation_matrix((0.7 * (number % 4 - 1.5), 0, 0.7 * (number // 4 - 1)))
        pose = place @ rotation_matrix(random.uniform(0, 6), random.normal(size=3)) @ scale_matrix(0.3)
        labels[scene.add(meshes[number % 3], name=number, pose=pose)] = 20 * (number + 1)
    options = {"flags": pyrender.RenderFlags.SEG, "seg_node_map": labels}
    return orbiting(pyrender, scene, kinect(pyrender), (640, 480), 3.2, rise=0.8, **options)


def templates(pyrender, corpus):
    """As in CNOS: a textured object turns before a calibrated camera, under a spot light."""
    scene = pyrender.Scene(bg_color=np.zeros(4), ambient_light=np.array([0.3, 0.3, 0.3, 1.0]))
    opencv_axes = np.diag([1.0, -1.0, -1.0, 1.0])
    scene.add(kinect(pyrender), pose=opencv_axes)
    light = pyrender.SpotLight(np.ones(3), intensity=20, innerConeAngle=np.pi / 16, outerConeAngle=np.pi / 6)
    scene.add(light, pose=opencv_axes)
    node = scene.add(pyrender.Mesh.from_trimesh(model(corpus / "obj/fuze/fuze.obj")))
    renderer = pyrender.OffscreenRenderer(640, 480)

    def draw(frame):
        turn = rotation_matrix(1.2, (1, 0, 0.3)) @ rotation_matrix(0.9 * frame, (0, 0, 1))
        node.matrix = translation_matrix((0, 0, 2.6)) @ turn
        return renderer.render(scene, pyrender.RenderFlags.RGBA)

    return draw


def flat(pyrender, corpus):
    """A texture as it is, without lighting, for render-and-compare."""
    scene = pyrender.Scene(bg_color=[0, 0, 0])
    scene.add(pyrender.Mesh.from_trimesh(model(corpus / "obj/capsule/capsule.obj")))
    return orbiting(pyrender, scene, kinect(pyrender), (640, 480), 2.6, flags=pyrender.RenderFlags.FLAT)


def orthographic(pyrender, corpus):
    """Parallel views, as PIFu is trained on."""
    near, far = 1.0, 5.0
    scene = pyrender.Scene(ambient_light=[40, 40, 40])
    scene.add(pyrender.Mesh.from_trimesh(model(corpus / "bench/armadillo.obj")))
    scene.add(pyrender.DirectionalLight(intensity=4.0), pose=aimed(1, 2, 2))
    draw = orbiting(pyrender, scene, pyrender.OrthographicCamera(1.0, 1.0, near, far), (512, 512), 3)

    def true_distance(depth):
        """Undo the formula for perspective, which the real pyrender applies to these depths too."""
        with np.errstate(divide="ignore"):
            return np.where(depth > 0, near + far - near * far / depth, 0)

    draw.corrected_peer_depth = true_distance
    return draw


def gltf(pyrender, corpus):
    """A whole file, with all five of glTF's textures."""
    helmet = trimesh.load_scene(corpus / "bench/DamagedHelmet.glb")
    scene = pyrender.Scene.from_trimesh_scene(
        helmet, bg_color=[0.1, 0.1, 0.12], ambient_light=[0.2, 0.2, 0.2]
    )
    for eye in (1, 2, 2), (-2, 1, -1):
        scene.add(pyrender.DirectionalLight(intensity=3.0), pose=aimed(*eye))
    return orbiting(pyrender, scene, pyrender.PerspectiveCamera(np.pi / 4), (512, 512), 3.2)
