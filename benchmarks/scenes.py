"""The scenes, by name. Files are read with trimesh, so that veduta's loaders cannot shape the work."""

from dataclasses import replace

import numpy as np
from PIL import Image

from benchmarks.model import (
    GLTF_TEXTURES,
    GOLDEN_ANGLE,
    Material,
    Model,
    Part,
    look_at,
    orbited,
    unit,
    vertex_normals_of,
)

HELMET = "bench/DamagedHelmet.glb"
SPHERES = "gltf/MetalRoughSpheresNoTextures/MetalRoughSpheresNoTextures.glb"

# The camera in the staircase's file.
STAIRCASE_EYE, STAIRCASE_TARGET = np.array([0.032, 1.527, 4.882]), np.array([0.0, 1.747, 0.0])
STAIRCASE_YFOV = 1.0218

# Each takes the corpus folder and returns a Model.
STANDARD = {
    "cube": lambda corpus: orbited([cube()], closeness=2.3),
    "cubes": lambda corpus: orbited(cubes(1500), closeness=1.4),
    "helmet": lambda corpus: orbited(read(corpus / HELMET)),
    "bunny": lambda corpus: orbited(read(corpus / "bench/stanford-bunny.obj")),
    "armadillo": lambda corpus: orbited(read(corpus / "bench/armadillo.obj")),
    "lucy": lambda corpus: orbited(upright(read(corpus / "bench/lucy-100k.ply"))),
    "staircase": lambda corpus: staircase(corpus / "bench/staircase.glb"),
    "million": lambda corpus: orbited([rippled_torus(1100, 500)]),
}

# Never tune on these: they show whether a gain on the others is real.
UNSEEN = {
    "spheres": lambda corpus: orbited(read(corpus / SPHERES)),
    "lamp": lambda corpus: orbited(read(corpus / "gltf/LightsPunctualLamp/LightsPunctualLamp.gltf")),
    "spot": lambda corpus: orbited(spot(corpus / "obj/spot")),
    "fuze": lambda corpus: orbited(upright(read(corpus / "obj/fuze/fuze.obj"))),
    "bracket": lambda corpus: orbited(upright(read(corpus / "stl/featuretype.STL"))),
}

SCENES = STANDARD | UNSEEN


def load(name, options):
    model = SCENES[name](options.corpus)
    if not options.double_sided:
        return model
    materials = {part.material: replace(part.material, double_sided=True) for part in model.parts}
    return replace(model, parts=[replace(part, material=materials[part.material]) for part in model.parts])


def cube():
    """A unit cube with sharp edges: four vertices for each side."""
    side = np.float32([[1, -1, -1], [1, 1, -1], [1, 1, 1], [1, -1, 1]]) / 2
    positive = [np.roll(side, axis, axis=1) for axis in range(3)]
    sides = np.array(positive + [-corners[::-1] for corners in positive])
    faces = 4 * np.arange(6, dtype=np.int32)[:, None, None] + np.int32([[0, 1, 2], [0, 2, 3]])
    return Part(sides.reshape(-1, 3), faces.reshape(-1, 3), np.repeat(unit(sides.mean(axis=1)), 4, axis=0))


def cubes(count):
    """Instances of one cube, turned at random and packed so densely that most are hidden."""
    from scipy.spatial.transform import Rotation

    random = np.random.default_rng(0)
    poses = np.tile(np.eye(4), (count, 1, 1))
    poses[:, :3, :3] = Rotation.from_quat(random.normal(size=(count, 4))).as_matrix()
    poses[:, :3, 3] = random.uniform(-4, 4, (count, 3))
    return [replace(cube(), poses=poses)]


def rippled_torus(around, across, phase=0.0):
    """A closed mesh of `around` × `across` vertices, and twice the triangles. `phase` moves its ripples."""
    i, j = np.indices((around, across)).reshape(2, -1)
    u, v = 2 * np.pi * i / around, 2 * np.pi * j / across
    tube = 0.45 + 0.04 * np.sin(12 * u + phase) * np.sin(6 * v + phase)
    ring = 1 + tube * np.cos(v)
    vertices = np.column_stack([ring * np.cos(u), ring * np.sin(u), tube * np.sin(v)]).astype(np.float32)
    a, b, c, d = (
        (i + di) % around * across + (j + dj) % across for di, dj in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    faces = np.column_stack([a, b, c, a, c, d]).reshape(-1, 3).astype(np.int32)
    return Part(vertices, faces, vertex_normals_of(faces, len(vertices))(vertices))


def staircase(path):
    """The room from inside: the camera sways about the file's own, and keeps its field of view."""

    def pose(frame):
        angle = frame * GOLDEN_ANGLE
        sway = np.array([np.sin(angle), 0.5 * np.sin(2 * angle), np.cos(angle) - 1])
        return look_at(STAIRCASE_EYE + 0.3 * sway, STAIRCASE_TARGET - 0.5 * sway)

    return Model(read(path), pose, STAIRCASE_YFOV, near=0.05, far=100.0)


def spot(folder):
    """The cow, with the texture that its OBJ file does not name."""
    with Image.open(folder / "spot_texture.png") as image:
        hide = Material(textures={"base_color": np.asarray(image.convert("RGB"))})
    return [replace(part, material=hide) for part in read(folder / "spot_quadrangulated.obj")]


def upright(parts):
    """Stand up a model that was made with Z up."""
    y_up_from_z_up = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
    return [replace(part, poses=y_up_from_z_up @ part.poses) for part in parts]


def read(path):
    """Return a file's meshes as parts, as it divides them."""
    import trimesh

    scene = trimesh.load_scene(path, process=False)
    materials, parts = {}, []
    for name, nodes in scene.graph.geometry_nodes.items():
        mesh = scene.geometry[name]
        source = getattr(mesh.visual, "material", None)
        if id(source) not in materials:
            materials[id(source)] = _material(source)
        material = materials[id(source)]
        # trimesh puts v = 0 at the bottom of the image.
        uv = np.float32(mesh.visual.uv * (1, -1) + (0, 1)) if material.textures else None
        poses = np.array([scene.graph[node][0] for node in nodes])
        normals = np.float32(unit(mesh.vertex_normals))
        parts.append(Part(np.float32(mesh.vertices), np.int32(mesh.faces), normals, uv, material, poses))
    return parts


def _material(source):
    """Convert trimesh's material: None, an MTL one, or glTF's, whose absent factors are None."""
    if not hasattr(source, "baseColorFactor"):
        image = getattr(source, "image", None)
        return Material(textures={} if image is None else {"base_color": np.asarray(image.convert("RGB"))})
    images = {key: getattr(source, attribute) for key, attribute in GLTF_TEXTURES.items()}
    return Material(
        base_color=(1.0, 1.0, 1.0)
        if source.baseColorFactor is None
        else tuple(source.baseColorFactor[:3] / 255),
        metallic=1.0 if source.metallicFactor is None else source.metallicFactor,
        roughness=1.0 if source.roughnessFactor is None else source.roughnessFactor,
        emissive=(0.0, 0.0, 0.0) if source.emissiveFactor is None else tuple(source.emissiveFactor),
        double_sided=bool(source.doubleSided),
        textures={
            key: np.asarray(image.convert("RGB")) for key, image in images.items() if image is not None
        },
    )
