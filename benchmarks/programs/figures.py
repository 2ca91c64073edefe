"""Pictures for papers and for looking at results."""

import numpy as np
import trimesh
from trimesh.transformations import rotation_matrix, scale_matrix, translation_matrix

from benchmarks.programs.props import aimed, floor, model, orbiting

SIZE = 640, 480


def studio(pyrender, *meshes):
    """Return a scene of these meshes, with a key light and a fill light."""
    scene = pyrender.Scene([pyrender.Node(mesh=mesh) for mesh in meshes], ambient_light=[0.15, 0.15, 0.15])
    scene.add(pyrender.DirectionalLight(color=[255, 244, 229], intensity=3.0), pose=aimed(1, 2, 1.5))
    scene.add(
        pyrender.PointLight(color=[0.6, 0.7, 1.0], intensity=15.0), pose=translation_matrix((-2, 2, -2))
    )
    return scene


def lens(pyrender):
    return pyrender.PerspectiveCamera(yfov=np.pi / 3)


def plastic(pyrender, color, **options):
    return pyrender.MetallicRoughnessMaterial(
        baseColorFactor=color, metallicFactor=0.1, roughnessFactor=0.5, **options
    )


def rainbow(points):
    return np.uint8(127.5 + 127 * np.sin(4 * np.asarray(points)))


def vertex_colors(pyrender, corpus):
    """A field painted on a scan."""
    bunny = model(corpus / "bench/stanford-bunny.obj")
    bunny.visual.vertex_colors = rainbow(bunny.vertices)
    return orbiting(pyrender, studio(pyrender, pyrender.Mesh.from_trimesh(bunny)), lens(pyrender), SIZE, 2)


def face_colors(pyrender, corpus):
    """A machined part, with a colour for each way that it faces."""
    part = model(corpus / "stl/featuretype.STL")
    part.visual.face_colors = rainbow(part.face_normals)
    scene = studio(pyrender, pyrender.Mesh.from_trimesh(part, smooth=False))
    return orbiting(pyrender, scene, lens(pyrender), SIZE, 1.8)


def points(pyrender, corpus):
    """A coloured point cloud."""
    cloud = model(corpus / "bench/stanford-bunny.obj").vertices
    scene = pyrender.Scene(ambient_light=[0.8, 0.8, 0.8])
    scene.add(pyrender.Mesh.from_points(cloud, colors=rainbow(cloud)))
    scene.add(pyrender.DirectionalLight(intensity=1.0), pose=aimed(1, 2, 1.5))
    return orbiting(pyrender, scene, lens(pyrender), SIZE, 2, point_size=3.0)


def instances(pyrender, corpus):
    """A small sphere at each of many points, as joints and contacts are shown."""
    ball = trimesh.creation.icosphere(subdivisions=2, radius=0.05)
    ball.visual.vertex_colors = [0.9, 0.2, 0.1, 1.0]
    poses = np.tile(np.eye(4), (500, 1, 1))
    poses[:, :3, 3] = np.random.default_rng(0).normal(0, 0.45, (500, 3))
    scene = studio(pyrender, pyrender.Mesh.from_trimesh(ball, poses=poses))
    return orbiting(pyrender, scene, lens(pyrender), SIZE, 2.6)


def shadows(pyrender, corpus):
    """An object on a floor, under the sun and a spot light."""
    bunny = model(corpus / "bench/stanford-bunny.obj")
    scene = pyrender.Scene(ambient_light=[0.1, 0.1, 0.1])
    scene.add(pyrender.Mesh.from_trimesh(bunny, plastic(pyrender, (0.8, 0.5, 0.3))))
    scene.add(pyrender.Mesh.from_trimesh(floor(4, bunny.bounds[0, 1]), smooth=False))
    scene.add(pyrender.DirectionalLight(intensity=2.5), pose=aimed(1, 2, 1))
    spot = pyrender.SpotLight(intensity=30.0, innerConeAngle=0.2, outerConeAngle=0.6)
    scene.add(spot, pose=aimed(-2, 3, 1))
    flags = pyrender.RenderFlags.SHADOWS_DIRECTIONAL | pyrender.RenderFlags.SHADOWS_SPOT
    return orbiting(pyrender, scene, lens(pyrender), SIZE, 2.6, rise=0.6, flags=flags)


def transparency(pyrender, corpus):
    """An object seen through two tinted shells."""
    core = pyrender.Mesh.from_trimesh(model(corpus / "ply/suzanne.ply"), plastic(pyrender, (0.9, 0.8, 0.2)))
    scene = studio(pyrender, core)
    scene.bg_color = [1.0, 1.0, 1.0, 0.0]
    for x, color in (-0.55, (0.2, 0.4, 0.9, 0.4)), (0.6, (0.9, 0.2, 0.2, 0.6)):
        shell = trimesh.creation.icosphere(subdivisions=4, radius=0.7)
        glass = plastic(pyrender, color, alphaMode="BLEND")
        scene.add(pyrender.Mesh.from_trimesh(shell, glass), pose=translation_matrix((x, 0, 0.1)))
    return orbiting(pyrender, scene, lens(pyrender), SIZE, 2.4, flags=pyrender.RenderFlags.RGBA)


def wireframe(pyrender, corpus):
    """A cage of lines around a solid."""
    solid = pyrender.Mesh.from_trimesh(trimesh.creation.torus(0.6, 0.25), plastic(pyrender, (0.3, 0.6, 0.9)))
    cage = pyrender.Mesh.from_trimesh(trimesh.creation.icosphere(subdivisions=2), wireframe=True)
    return orbiting(pyrender, studio(pyrender, solid, cage), lens(pyrender), SIZE, 2.2)


def still_life(pyrender, corpus):
    """A tree of nodes with mixed materials, one joint of which turns."""
    scene = studio(pyrender, pyrender.Mesh.from_trimesh(floor(3, -0.5), smooth=False))
    arm = pyrender.Node(name="arm", translation=[0.0, 0.1, 0.0])
    scene.add_node(arm)
    metal = pyrender.MetallicRoughnessMaterial(baseColorFactor=[230, 180, 80, 255], roughnessFactor=0.35)
    for x, path, material in (-0.6, "obj/quadknot.obj", metal), (0.6, "ply/fuze.ply", None):
        mesh = pyrender.Mesh.from_trimesh(model(corpus / path), material)
        pose = translation_matrix((x, 0, 0)) @ rotation_matrix(-np.pi / 2, (1, 0, 0)) @ scale_matrix(0.55)
        scene.add(mesh, pose=pose, parent_name="arm")
    view = orbiting(
        pyrender, scene, lens(pyrender), (800, 450), 2, flags=pyrender.RenderFlags.SKIP_CULL_FACES
    )

    def draw(frame):
        arm.rotation = [0, np.sin(0.1 * frame), 0, np.cos(0.1 * frame)]
        return view(frame)

    return draw
