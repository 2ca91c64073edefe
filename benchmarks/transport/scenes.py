"""The lit scenes, by name. Their materials are those on which both tracers' models are identical."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.model import YFOV, Material, Part, look_at, on_a_floor, orbited, unit
from benchmarks.scenes import STAIRCASE_EYE, STAIRCASE_TARGET, STAIRCASE_YFOV, cube, read, spot

SAMPLES = 64

WHITE = (1.0, 1.0, 1.0)
MIRROR = Material(WHITE, finish="mirror", double_sided=True)
GLASS = Material(WHITE, finish="glass", double_sided=True)


@dataclass(frozen=True, eq=False)
class LitScene:
    parts: list[Part]
    pose: np.ndarray  # world_from_camera
    yfov: float
    size: tuple[int, int] = (256, 256)
    seeds: int = 8  # how many pictures measure its noise well enough
    sky: Path | None = None  # a panorama that gives light, but that the camera does not see

    def halved(self):
        return replace(self, size=(self.size[0] // 2, self.size[1] // 2))


def cornell(corpus):
    return _in_the_box(_cornell_parts(corpus).values())


def staircase_gltf(corpus):
    """With the file's metallic-roughness materials, on which the two models differ."""
    parts = read(corpus / "bench/staircase.glb")
    lamp = _lamp((30.0, 30.0, 30.0))  # trimesh drops the file's emissive strength
    parts = [replace(part, material=lamp) if any(part.material.emissive) else part for part in parts]
    return LitScene(parts, look_at(STAIRCASE_EYE, STAIRCASE_TARGET), STAIRCASE_YFOV, (288, 512), seeds=4)


def staircase(corpus):
    scene = staircase_gltf(corpus)
    return replace(scene, parts=_all_matt(scene.parts))


def bunny(corpus):
    """Enlarged, since Mitsuba starts rays 0.0001 from a surface, which moves the shadows of a small model."""
    (part,) = read(corpus / "bench/stanford-bunny.obj")
    return _outdoors([replace(part, vertices=100 * part.vertices)], corpus / "env/noon_grass_1k.hdr")


def caustics(corpus):
    """The Cornell box with a tall block of mirrors, and a glass ball in place of the short one."""
    from trimesh.creation import icosphere

    ball, parts = icosphere(subdivisions=4), _cornell_parts(corpus)
    normals = np.float32(ball.vertices)
    vertices = 0.35 * normals + np.float32([0.4, 0.36, 0.35])
    parts["shortBox"] = Part(vertices, np.int32(ball.faces), normals, material=GLASS)
    parts["tallBox"] = replace(parts["tallBox"], material=MIRROR)
    return _in_the_box(parts.values())


def studio(corpus):
    return _outdoors(spot(corpus / "obj/spot"), corpus / "env/studio_small_05_1k.hdr")


def lanterns(corpus):
    """The Cornell box without its lamp, lit by 24 small cubes in three colours."""
    parts = [part for name, part in _cornell_parts(corpus).items() if name != "light"]
    poses = np.tile(np.diag([0.06, 0.06, 0.06, 1]), (3, 8, 1, 1))
    poses[..., :3, 3] = np.random.default_rng(0).uniform((-0.9, 1.3, -0.9), (0.9, 1.9, 0.9), (3, 8, 3))
    for radiance, its_poses in zip(2 + 8 * np.eye(3), poses, strict=True):
        parts.append(replace(cube(), material=_lamp(tuple(radiance)), poses=its_poses))
    return _in_the_box(parts)


# Each takes the corpus folder and returns a LitScene.
STANDARD = {"cornell": cornell, "staircase": staircase, "bunny": bunny}
# Never tune veduta on these: they show whether a gain on the others is real.
UNSEEN = {"caustics": caustics, "studio": studio, "lanterns": lanterns}
# The pictures differ by design, so these meet no target.
UNJUDGED = {"staircase-gltf": staircase_gltf}

SCENES = STANDARD | UNSEEN | UNJUDGED


def _lamp(radiance, color=(0.0, 0.0, 0.0)):
    """One-sided, as Mitsuba's emitters are."""
    return Material(color, emissive=radiance, finish="matt")


def _all_matt(parts):
    """Keep each material's light, and its base colour or that colour's texture, and nothing else."""

    def matt(material):
        if any(material.emissive):
            return _lamp(material.emissive, material.base_color)
        textures = {key: image for key, image in material.textures.items() if key == "base_color"}
        color = WHITE if textures else material.base_color
        return Material(color, double_sided=True, textures=textures, finish="matt")

    materials = {part.material: matt(part.material) for part in parts}
    return [replace(part, material=materials[part.material]) for part in parts]


def _cornell_parts(corpus):
    """Return flat, matt parts by name. veduta reads the file, as trimesh misreads its negative indices."""
    import veduta as vd

    parts, materials = {}, {}
    for node in vd.load(corpus / "obj/cornell/CornellBox-Original.obj").nodes:
        if node.geometry is None:
            continue
        corners = np.float32(node.geometry.vertices[node.geometry.faces])
        normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        faces = np.arange(3 * len(corners), dtype=np.int32).reshape(-1, 3)
        color, emissive = node.material.base_color[:3], node.material.emissive
        material = materials.setdefault((color, emissive), Material(color, emissive=emissive))
        parts[node.name] = Part(corners.reshape(-1, 3), faces, normals.repeat(3, axis=0), material=material)
    return dict(zip(parts, _all_matt(parts.values()), strict=True))


def _in_the_box(parts):
    """The open side just fills the view."""
    return LitScene(list(parts), look_at(np.array([0, 1, 3.7]), np.array([0, 1, 0])), np.radians(39))


def _outdoors(parts, sky):
    model = on_a_floor(orbited(parts))
    return LitScene(_all_matt(model.parts), model.pose(0), YFOV, sky=sky)
