"""Scenes that between them hold all that a GLB file can. Each builder takes a random generator."""

import io
import math

import numpy as np

import veduta as vd
from model_files import CUBE_QUADS, CUBE_VERTICES
from shapes import CUBE, icosphere, scene_of, unit, wall

SHEAR = np.array([[1, 0.7, 0, 0.2], [0, 1, 0.3, 0], [0, 0, -1, 0], [0, 0, 0, 1]])
FAR = np.array([4e6 + 0.123, -5e6, 3e5 + 0.7])
BALL = icosphere(1)
CORNER_UV = np.random.default_rng(0).random((len(BALL.faces), 3, 2))


def saved(scene):
    file = io.BytesIO()
    vd.save(scene, file, format="glb")
    return file.getvalue()


def ball(**attributes):
    return vd.Mesh(BALL.vertices, BALL.faces, **attributes)


def row_of(*pairs):
    """(geometry, material) pairs, side by side."""
    scene = vd.Scene()
    for i, (geometry, material) in enumerate(pairs):
        scene.add(geometry, material=material, transform=vd.translation((2.5 * (i % 3), 2.5 * (i // 3), 0)))
    return scene


def attributes(rng):
    count, corners = len(BALL.vertices), BALL.faces.shape
    with_zeros = 3 * BALL.vertices * (rng.random((count, 1)) < 0.8)
    checks = vd.Material(base_color_texture=rng.random((4, 4, 3)).round())
    return row_of(
        (BALL, None),
        (CUBE, None),
        (ball(smooth=False, colors=rng.integers(0, 256, (count, 3), np.uint8)), None),
        (ball(normals=with_zeros, colors=vd.PerFace(rng.random((len(BALL.faces), 3)))), vd.Material(0.5)),
        (ball(colors=rng.random((*corners, 4))), vd.Material(alpha_mode="blend")),
        (ball(uv=CORNER_UV, normals=BALL.vertices), checks),
        (ball(uv1=CORNER_UV), checks),
        (ball(), checks),
        (
            ball(uv=CORNER_UV, tangents=np.tile((0, 2, 0, -1), (count, 1))),
            vd.Material(normal_texture=bumps(rng)),
        ),
    )


def bumps(rng):
    return (127.5 + 127 * unit(rng.normal((0, 0, 3), size=(4, 4, 3)))).astype(np.uint8)


def materials(rng):
    def texture(**options):
        return vd.Texture(rng.integers(0, 256, (4, 4, 4), np.uint8), **options)

    slots = [
        name for name in vars(vd.Material()) if name.endswith("_texture") and name != "glossiness_texture"
    ]
    layers = {
        "clearcoat": 0.7,
        "clearcoat_roughness": 0.2,
        "sheen_color": (0.5, 0, 0),
        "sheen_roughness": 0.4,
    }
    sheared = texture(transform=[[2, 1, 0.1], [0.3, -1, 0], [0, 0, 1]], wrap=("mirror", "clamp"), uv_set=1)
    mesh = ball(uv=CORNER_UV, uv1=BALL.vertices[:, :2])
    looks = [
        vd.Material(
            metallic=0.5, transmission=0.3, thickness=0.2, **layers, **{name: texture() for name in slots}
        ),
        vd.Material.glass(attenuation_color=(1, 0.5, 0.2), attenuation_distance=2),
        vd.Material.glass(ior=0.75),
        vd.Material.emitter((1, 0.2, 0), 3),
        vd.Material(base_color_texture=sheared, alpha_mode="mask", alpha_cutoff=0.3, double_sided=False),
        vd.Material(base_color_texture=texture(filter="nearest", mipmaps=False), unlit=True, decal=True),
        vd.Material(clearcoat=1, clearcoat_normal_texture=bumps(rng), clearcoat_normal_scale=2),
        vd.Material.specular_glossiness(0.3, (1, 0.8, 0.5), 0.7, specular_glossiness_texture=texture()),
        vd.Material(normal_texture=vd.linear(bumps(rng) / 255), normal_scale=0.5),
    ]
    return row_of(*((mesh, each) for each in looks))


def baked_light(rng):
    mesh = ball(uv=CORNER_UV, colors=vd.linear(3 * rng.random((len(BALL.vertices), 3))))
    return scene_of(
        mesh, material=vd.Material(unlit=True, base_color_texture=np.full((2, 2, 3), 120, np.uint8))
    )


def marks(rng):
    points, colors = BALL.vertices, rng.random((len(BALL.vertices), 3))
    return row_of(
        (vd.PointCloud(points), None),
        (vd.PointCloud(points, colors=colors, size=6), None),
        (vd.PointCloud(points, normals=2 * points, size=rng.random(len(points)), units="world"), None),
        (vd.Lines(points, BALL.faces[:, :2], width=3), None),
        (vd.Lines(points, BALL.faces[:, :2], colors=colors), vd.Material(0.5, unlit=True)),
        (vd.PointCloud(points), vd.Material(clearcoat=1, clearcoat_normal_texture=bumps(rng))),
    )


def lights(rng):
    scene = scene_of(BALL, wall(-1.5, (-3, 3), (-3, 3)), ambient=(0.1, 0.1, 0.2))
    scene.up, scene.exposure = (0.3, 1, 0), 0.7
    scene.add(vd.DirectionalLight((1, -1, -2), 1, (1, 0, 0), shadows=False))
    scene.add(
        vd.PointLight((2, 0, 2), 3, range=9, attenuation=(1, 0.5, 0)),
        transform=SHEAR @ vd.scaling((1, 1, -1)),
    )
    scene.add(vd.SpotLight((0, 0, 4), (0, 0.2, -1), 9, inner_angle=0.2, outer_angle=0.5))
    scene.add(vd.AreaLight((-2, 0, 2), (1, 0, -1), 2, size=(2, 0.5), up=(0, 1, 1)), transform=vd.scaling(1.2))
    holder = scene.add(vd.AreaLight((0, -2, 2), (0, 1, -1), 4, (0, 1, 0), radius=0.5))
    holder.geometry = ball()
    scene.add(vd.SpotLight(inner_angle=math.pi / 2, outer_angle=math.pi / 2), parent=holder).visible = False
    return scene


def transforms(rng):
    scene = vd.Scene()
    top = scene.add(CUBE, transform=SHEAR, name='"\\\0\ud800 é')
    scene.add(BALL, transform=SHEAR @ vd.translation((3, 0, 0)), parent=top, name="")
    scene.add(BALL, transform=vd.translation((0, 3, 0)) @ SHEAR @ vd.scaling((1, 1, 0)))
    scene.add(BALL, transform=vd.scaling(0))
    scene.add(CUBE, transform=vd.scaling(9)).visible = False
    scene.add(vd.Mesh(np.zeros((0, 3)), np.zeros((0, 3), int)), name="empty")
    scene.add(vd.PointCloud(np.zeros((0, 3))))
    return scene


def far_away(rng):
    scene, mesh = vd.Scene(), ball().transformed(vd.translation(FAR))
    top = scene.add(mesh)
    scene.add(mesh, transform=vd.translation((2, 0, 0)), parent=top)
    scene.add(vd.Lines(BALL.vertices + FAR + (0, 2, 0), BALL.faces[:, :2]))
    mover = scene.add(CUBE, transform=vd.translation(FAR - 2))
    scene.clips = [vd.Clip([vd.Track(mover, "translation", [0, 1], [FAR - 2, FAR - 1.7])])]
    return scene


def rigs(rng):
    scene, count = vd.Scene(), len(BALL.vertices)
    joints = [scene.add(transform=vd.translation(rng.normal(size=3) / 5)) for _ in range(3)]
    bent = scene.add(ball(uv=CORNER_UV, colors=rng.random((count, 3))), transform=vd.translation((0.2, 0, 0)))
    weights = rng.random((count, 5)) * (rng.random((count, 1)) < 0.9)
    bent.skin = vd.Skin([*joints, joints[0]], rng.integers(0, 4, (count, 5)), weights)
    scene.remove(joints[2])
    bent.morph = vd.Morph(rng.normal(size=(2, count, 3)) / 9)
    bent.weights = 0.3, 0.1
    lumpy = scene.add(ball(normals=2 * BALL.vertices), transform=vd.translation((3, 0, 0)))
    lumpy.morph = vd.Morph(rng.normal(size=(1, count, 3)) / 9, normals=rng.normal(size=(1, count, 3)))
    tracks = [
        vd.Track(joints[0], "rotation", [0, 1], rng.normal(size=(2, 4))),
        vd.Track(joints[0], "rotation", [0, 1], [(0, 0, 0, 3), (0, 0, 1, 2)]),
        vd.Track(joints[1], "translation", [0, 0, 0.5, 0.5, 1], rng.normal(size=(5, 3)) / 3),
        vd.Track(joints[1], "scale", [0.2], np.full((1, 3, 3), 1.2), "cubic"),
        vd.Track(joints[2], "scale", [0], [(2, 2, 2)]),
        vd.Track(bent, "weights", [0, 1], rng.random((2, 3, 2)), "cubic"),
        vd.Track(lumpy, "weights", [0, 0.4], [[0], [1]], "step"),
    ]
    scene.clips = [vd.Clip(tracks, "all")]
    return scene


CAMERAS = [
    vd.Camera.perspective(vd.look_at((1, 2, 5), (0, 0, 0)), 0.8, (40, 30)),
    vd.Camera.perspective(vd.look_at((1, 2, 5), (0, 0, 0)), 0.8, (30, 40), 4.5, 6),
    vd.Camera.orthographic(vd.look_at((1, 2, 5), (0, 0, 0)), 4, (40, 20)),
    vd.Camera.orthographic(vd.look_at((1, 2, 5), (0, 0, 0)), 4, (40, 20), 1, 9).cropped((5, 2, 30, 18)),
    vd.Camera.from_opencv([[40, 2, 15], [0, 30, 12], [0, 0, 1]], np.eye(3), (0, 0, 5), (40, 30)),
    vd.Camera.from_opencv([[40, 2, 15], [0, 30, 12], [0, 0, 1]], np.eye(3), (0, 0, 5), (40, 30), near=4.2),
]


def cameras(rng):
    return scene_of(CUBE, *CAMERAS)


# Those of which nothing is lost.
WHOLE = [attributes, materials, baked_light, marks, lights, transforms, far_away, rigs, cameras]


def approximated(rng):
    values = np.append(BALL.vertices[1:, 0], np.nan)
    return row_of(
        (BALL, vd.ColorMapped(values)),
        (BALL, vd.ColorMapped(vd.PerFace(rng.random(len(BALL.faces))), "magma", vmax=0.8)),
        (vd.PointCloud(BALL.vertices), vd.ColorMapped(values)),
        (vd.Lines(BALL.vertices, BALL.faces[:, :2]), vd.ColorMapped(vd.PerFace(rng.random(len(BALL.faces))))),
    )


def lossy(rng):
    @vd.shader(fallback=vd.Material((0, 1, 0)))
    def plain(s):
        return 0.5

    scene = row_of(
        (
            vd.Mesh(CUBE_VERTICES, CUBE_QUADS, vertex_data={"heat": np.arange(8)}),
            vd.Phong((1, 0, 0), shininess=30),
        ),
        (BALL, plain()),
        (BALL, vd.Material(emissive_texture=vd.linear(np.full((1, 1, 3), 2.0)))),
    )
    scene.environment = vd.Environment(rng.random((4, 8, 3)))
    mover = scene.add(transform=SHEAR, name="mover")
    scene.clips = [
        vd.Clip([vd.Track(mover, "translation", [-2, -1, 1], [(9, 9, 9), (0, 0, 0), (2, 0, 0)])]),
        vd.Clip([]),
    ]
    return scene
