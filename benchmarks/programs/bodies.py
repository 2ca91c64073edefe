"""A fitted body, to be laid over a photograph. Its mesh is new in every frame."""

import numpy as np
import trimesh
from trimesh.transformations import rotation_matrix, translation_matrix

from benchmarks.programs.props import POSES, aimed, walking_figure

HALF_TURN = rotation_matrix(np.pi, (1, 0, 0))  # between OpenCV's axes and OpenGL's


def skin(pyrender, color, metallic):
    return pyrender.MetallicRoughnessMaterial(
        metallicFactor=metallic, alphaMode="OPAQUE", baseColorFactor=color
    )


def predictions():
    """Return a function from a frame number to its trimesh. Networks predict bodies with y pointing down."""
    poses, faces = walking_figure()
    poses *= np.float32([1, -1, -1])

    def body(frame, process):
        mesh = trimesh.Trimesh(poses[frame % POSES].copy(), faces.copy(), process=process)
        return mesh.apply_transform(HALF_TURN)

    return body


def spin(pyrender, corpus):
    """As in SPIN: one renderer, a long lens, and a new scene for each crop."""
    body, renderer = predictions(), pyrender.OffscreenRenderer(viewport_width=224, viewport_height=224)

    def draw(frame):
        scene = pyrender.Scene(ambient_light=(0.5, 0.5, 0.5))
        material = skin(pyrender, (0.8, 0.3, 0.3, 1.0), 0.2)
        scene.add(pyrender.Mesh.from_trimesh(body(frame, process=True), material=material), "mesh")
        camera = pyrender.IntrinsicsCamera(fx=5000, fy=5000, cx=112, cy=112)
        scene.add(camera, pose=translation_matrix((0.03, -0.05, 45)))
        light, pose = pyrender.DirectionalLight(color=[1.0, 1.0, 1.0], intensity=1), np.eye(4)
        for position in (0, -1, 1), (0, 1, 1), (1, 1, 2):
            pose[:3, 3] = position
            scene.add(light, pose=pose)
        return renderer.render(scene, flags=pyrender.RenderFlags.RGBA)

    return draw


def hamer(pyrender, corpus):
    """As in HaMeR: everything is made anew, with more lights than pyrender uses."""
    body = predictions()
    # No two are equally far from the body: pyrender would choose between them by their hashes.
    ring = [
        aimed(*(1 + i / 10) * np.array([np.sin(0.7 * i), np.cos(0.7 * i), 1.0 + i % 2])) for i in range(9)
    ]

    def draw(frame):
        renderer = pyrender.OffscreenRenderer(viewport_width=256.0, viewport_height=256.0, point_size=1.0)
        scene = pyrender.Scene(bg_color=[1, 1, 1, 0.0], ambient_light=(0.3, 0.3, 0.3))
        material = skin(pyrender, (0.65, 0.74, 0.86, 1.0), 0.0)
        scene.add(pyrender.Mesh.from_trimesh(body(frame, process=True), material=material), "mesh")
        camera = pyrender.IntrinsicsCamera(fx=5000, fy=5000, cx=128, cy=128, zfar=1e12)
        scene.add_node(pyrender.Node(camera=camera, matrix=translation_matrix((0, -0.05, 38))))
        for number, pose in enumerate(ring):
            light = pyrender.DirectionalLight(color=np.ones(3), intensity=0.7)
            scene.add_node(pyrender.Node(name=f"light-{number:02d}", light=light, matrix=pose))
        scene.add(pyrender.PointLight(color=np.ones(3), intensity=2.0), pose=translation_matrix((1, 1, 2)))
        picture = renderer.render(scene, flags=pyrender.RenderFlags.RGBA)
        renderer.delete()
        return picture

    return draw


def fitting(pyrender, corpus):
    """As in SMPLify-X: everything is made anew, at the size of the photograph."""
    body = predictions()

    def draw(frame):
        scene = pyrender.Scene(bg_color=[0.0, 0.0, 0.0, 0.0], ambient_light=(0.3, 0.3, 0.3))
        material = skin(pyrender, (1.0, 1.0, 0.9, 1.0), 0.0)
        scene.add(pyrender.Mesh.from_trimesh(body(frame, process=False), material=material), "mesh")
        camera = pyrender.camera.IntrinsicsCamera(fx=1060, fy=1060, cx=410.5, cy=290.2)
        scene.add(camera, pose=translation_matrix((0.2, 0, 3.6)))
        for eye in (1, 0, 2), (-1, 1.5, 2), (-1, -1.5, 2):
            scene.add(pyrender.light.DirectionalLight(intensity=1.0), pose=aimed(*eye))
        renderer = pyrender.OffscreenRenderer(800, 600)
        picture = renderer.render(scene, flags=pyrender.RenderFlags.RGBA)
        renderer.delete()
        return picture

    return draw


def vibe(pyrender, corpus):
    """As in VIBE: a camera class of its own, which also sees behind itself, and nodes that come and go."""

    class WeakPerspectiveCamera(pyrender.Camera):
        def __init__(self, scale, shift):
            super().__init__(znear=pyrender.camera.DEFAULT_Z_NEAR, zfar=1000.0)
            self.scale, self.shift = np.array(scale), np.array(shift)

        def get_projection_matrix(self, width=None, height=None):
            projection = np.diag([*self.scale, -1, 1])
            projection[:2, 3] = self.scale * self.shift
            return projection

    body, renderer = predictions(), pyrender.OffscreenRenderer(1280, 720)
    scene = pyrender.Scene(bg_color=[0.0, 0.0, 0.0, 0.0], ambient_light=(0.3, 0.3, 0.3))
    light, pose = pyrender.PointLight(color=[1.0, 1.0, 1.0], intensity=1), np.eye(4)
    for position in (0, -1, 1), (0, 1, 1), (1, 1, 2):  # One array, so all three end up at the last.
        pose[:3, 3] = position
        scene.add(light, pose=pose)

    def draw(frame):
        material = skin(pyrender, (1.0, 1.0, 0.9, 1.0), 0.0)
        nodes = [
            scene.add(pyrender.Mesh.from_trimesh(body(frame, process=False), material=material), "mesh"),
            scene.add(WeakPerspectiveCamera((0.5, 0.89), (0.3, 0.05)), pose=np.eye(4)),
        ]
        picture = renderer.render(scene, flags=pyrender.RenderFlags.RGBA)
        for node in nodes:
            scene.remove_node(node)
        return picture

    return draw
