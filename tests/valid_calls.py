"""A valid call of everything public, for `test_bad_input` to spoil one argument at a time.

A name is a function ("render"), a constructor ("Mesh"), a method ("Mesh.transformed") or an assignment
("Node.name="). An argument that is required and not given here is the attribute of `Kit` with its name.
"""

import json
from functools import cached_property
from pathlib import Path

import numpy as np

import veduta as vd
from shapes import CAMERA_A, CUBE, icosphere, wall
from veduta import modeling, pyrender

SIZE = (8, 6)
POSE = vd.look_at((1, 2, 5), (0, 0, 0))
CAMERA = CAMERA_A.resized(SIZE).with_pose(POSE)
BALL = icosphere(1)
POINTS = np.array(BALL.vertices, np.float64)
SHEET = wall(0, (-1, 1), (-1, 1), uv=[(0, 0), (1, 0), (1, 1), (0, 1)])
SQUARE = np.array([(0.0, 0), (1, 0), (1, 1), (0, 1)])
PIXELS = np.linspace(0, 1, 36).reshape(3, 4, 3)
RGBA = np.arange(64, dtype=np.uint8).reshape(4, 4, 4)
VOXELS = np.linalg.norm(np.indices((5, 5, 5)) - 2, axis=0)
PATCH = np.dstack([*np.indices((4, 4)), np.eye(4)])
X, Y, Z = np.eye(3)


def flat(surface, color=(0.8, 0.2, 0.2)):
    return color


def ball_field(points):
    return np.linalg.norm(points, axis=-1) - 1


def file_size(path, folder):
    return path.stat().st_size


class Kit:
    """Usual arguments, by name. Each call has a kit of its own, since some of them can be changed."""

    size, pose, camera, mesh, geometry, points, values = SIZE, POSE, CAMERA, BALL, BALL, POINTS, POINTS
    matrix = transform = world_from_source = world_from_target = POSE
    origins, directions, pixels = 3 * POINTS, -POINTS, SQUARE + 2
    point, normal, axis, eye, target, v = 0.1 * X, Z, Y, 5 * Z, 0 * Z, X
    angle, yfov, aspect, near, far = 0.5, 0.8, 1.5, 0.1, 9.0
    height, radius, factor, scale = 2.0, 0.5, 2.0, 2.0
    count, resolution, label, text, callback, out = 3, 6, "a", "a", id, "out"
    viewport_width, viewport_height = SIZE
    a, others = CUBE, CUBE.transformed(vd.translation((1, 1, 1)))
    light = vd.PointLight((2, 3, 4))
    volume = vd.Volume(VOXELS, voxel_data={"heat": VOXELS})
    point_cloud = vd.PointCloud(icosphere(2).vertices, normals=icosphere(2).vertices)
    field = modeling.sphere_field()

    @cached_property
    def scene(self):
        scene = vd.Scene()
        scene.add(self.light)
        node = scene.add(CUBE, name="cube")
        scene.clips = [vd.Clip([vd.Track(node, "translation", (0, 1), (X, Y))], "slide")]
        return scene

    @cached_property
    def node(self):
        return self.scene.node("cube")

    @cached_property
    def frame(self):
        outputs = "color", "depth", "node_id", "face_id", "barycentric"
        return vd.render(self.scene, CAMERA, size=(24, 18), outputs=outputs)

    @cached_property
    def model(self):
        if not (path := Path("cube.ply")).exists():
            vd.save(CUBE, path)
        return path

    @cached_property
    def cameras_file(self):
        frames = [{"transform_matrix": POSE.tolist()}]
        Path("cameras.json").write_text(json.dumps({"camera_angle_x": 1, "w": 8, "h": 6, "frames": frames}))
        return "cameras.json"


class PyrenderKit(Kit):
    """The same for pyrender's classes."""

    camera, light, width, height = pyrender.PerspectiveCamera(0.8), pyrender.PointLight(), 8, 6
    xmag, ymag, fx, fy, cx, cy, flags, positions = 1.0, 1.0, 9.0, 9.0, 4.0, 3.0, 0, SHEET.vertices

    @cached_property
    def primitives(self):
        return [pyrender.Primitive(SHEET.vertices, indices=SHEET.faces)]

    @cached_property
    def mesh(self):
        return pyrender.Mesh(self.primitives)

    @cached_property
    def scene(self):
        scene = pyrender.Scene()
        scene.add(self.camera, pose=POSE)
        scene.add(self.mesh, name="sheet")
        return scene

    @cached_property
    def node(self):
        return next(iter(self.scene.mesh_nodes))

    @cached_property
    def trimesh(self):
        import trimesh

        return trimesh.Trimesh(CUBE.vertices, CUBE.faces)


def usual(kit):
    """Every argument is the kit's, or has its default."""
    return {}


def given(**arguments):
    return lambda kit: arguments


def each(prefix, names, arguments=usual):
    return {prefix + name: arguments for name in names.split()}


def assigned(prefix, **values):
    """A value that is a function is called with the kit."""

    def arguments(name, value):
        return lambda kit: {name: value(kit) if callable(value) else value}

    return {f"{prefix}.{name}=": arguments(name, value) for name, value in values.items()}


_CORNERS = {"normals": POINTS, "colors": abs(POINTS), "vertex_data": {"heat": POINTS[:, 0]}}
_LIGHT = {"color": (1.0, 0.5, 0.5), "range": 9.0, "attenuation": (1.0, 0.1, 0.1)}
_RIG = {"size": SIZE, "target": X, "distance": 5.0}
_SLICE = {"through": (2.0, 2, 2), "pixel": 1.0}
_SPAN = {"span": (-0.5, 0.5)}
_PICTURE = {"camera": CAMERA, "background": (0.1, 0.2, 0.3)}

_CORE = {
    **each("", "DirectionalLight Raster Scene Viewer VolumeMaterial Wireframe PerCorner PerFace"),
    **each("", "change_of_frame closest_point contains get_threads look_at occluded"),
    **each("", "orthographic perspective"),
    **each("", "raycast raycast_all rotation shadow_volume signed_distance transform_points translation"),
    "AreaLight": given(size=(1.0, 2.0), up=Y),
    **each("Camera.", "depth_of equirectangular fit orthographic perspective project resized to_opencv"),
    **each("Camera.", "undistorted with_pose"),
    "Camera.cropped": given(box=(1, 1, 4, 4)),
    "Camera.from_opencv": given(
        **dict(zip("KRt", CAMERA.to_opencv(), strict=True)), distortion=(0.1, 0.0, 0.01, 0.0)
    ),
    "Camera.from_projection": given(matrix=vd.perspective(0.8, 1.5, 0.1, 9)),
    "Camera.rays": given(pixels=SQUARE),
    "Camera.unproject": given(depth=np.ones(4)),
    "Clip": lambda kit: {"tracks": kit.scene.clips[0].tracks},
    "ColorMapped": given(values=POINTS[:, 0]),
    "ColorMapped.colorbar": given(height=64),
    "Environment": given(color=PIXELS),
    **each("Frame.", "box mask to_point_cloud visible_fraction whole_box whole_mask with_scene"),
    "Frame.annotations": lambda kit: {"nodes": [kit.node]},
    "Frame.interpolate": lambda kit: {"values": CUBE.vertices, "node": kit.node},
    "Frame.preview": given(output="depth", limits=(1.0, 9.0)),
    "Frame.save": given(path="depth.png", output="depth", scale=1000.0),
    "Frame.with_colorbar": given(material=vd.ColorMapped(POINTS[:, 0])),
    "Image": given(pixels=PIXELS),
    "Image.encoded": usual,
    "Lidar": given(beams=4, columns=8),
    "Lidar.scan": usual,
    "Lines": given(segments=BALL.faces[:, :2], uv=POINTS[:, :2], **_CORNERS),
    "Lines.of_triangles": given(mesh=BALL, cull=True),
    **each("", "Lines.transformed Mesh.check Mesh.transformed PointCloud.transformed Scan.to_point_cloud"),
    "Material": given(base_color=(0.8, 0.2, 0.2), base_color_texture=PIXELS, transmission=0.5, clearcoat=0.5),
    **each("Material.", "emitter glass glossy matt metal mirror specular_glossiness"),
    **each("", "ColorMapped.replace ShaderMaterial.replace", given(double_sided=False)),
    "Mesh": given(
        vertices=POINTS,
        faces=BALL.faces,
        uv=POINTS[:, :2],
        tangents=np.column_stack([POINTS[:, ::-1], np.ones(len(POINTS))]),
        face_data={"part": BALL.faces[:, 0]},
        **_CORNERS,
    ),
    "Mesh.with_vertices": given(vertices=2 * POINTS, normals=POINTS),
    "Morph": given(positions=POINTS[None], normals=POINTS[None]),
    **assigned("Node", camera=CAMERA, geometry=BALL, label=3, light=Kit.light, material=vd.Phong(), name="a"),
    **assigned("Node", transform=POSE, visible=True, morph=vd.Morph(CUBE.vertices[None])),
    **assigned("Node", weights=(0.5,)),
    **assigned("Node", trs=lambda kit: kit.node.trs, skin=None),
    "PathTracer": given(samples=2),
    "Phong": given(diffuse=(0.8, 0.2, 0.2), diffuse_texture=PIXELS),
    "PointCloud": given(**_CORNERS),
    **each("", "PointLight SpotLight", given(**_LIGHT)),
    "Polygons": given(indices=(0, 1, 2, 3, 0, 1, 2), sizes=(4, 3)),
    **each("Polygons.", "reversed tolist"),
    "Scene.add": lambda kit: {"item": BALL, "transform": POSE, "parent": kit.node, "material": vd.Phong()},
    "Scene.at": given(seconds=0.5),
    "Scene.add_instances": lambda kit: {"geometry": kit.mesh, "transforms": [POSE]},
    "Scene.set_transforms": lambda kit: {"nodes": [kit.node], "transforms": [POSE]},
    "Scene.node": given(key="cube"),
    **each("Scene.", "copy remove snapshot to_mesh"),
    **assigned("Scene", clips=lambda kit: kit.scene.clips, environment=vd.Environment(0.5), exposure=2.0),
    **assigned("Scene", fill_light=True, units="mm", up=Z),
    "Shots.floor": usual,
    "Skin": given(joints=[0, 1], indices=[(0, 1)] * 8, weights=[(0.5, 0.5)] * 8, inverse_binds=[POSE, POSE]),
    "Texture": given(image=PIXELS, transform=np.eye(3)),
    "Track": given(property="translation", times=(0.0, 1.0), values=(X, Y)),
    "Track.for_node": usual,
    "Viewer.add_choice": given(options=["a", "b"]),
    "Viewer.add_slider": given(low=0.0, high=1.0, value=0.5),
    "Viewer.add_vector": given(value=X),
    "Viewer.connect": given(send=lambda message, payload: None),
    "Viewer.still": given(size=SIZE),
    "Viewer.wait": given(timeout=0.0),
    **each("Viewer.", "add_toggle close notify on_frame on_key on_pick on_pointer on_view refresh"),
    "Viewer.on_close": given(callback=list),
    **assigned("Viewer", camera=CAMERA, caption="a", method="path", options={"exposure": 2}, output="depth"),
    **assigned("Viewer", readout="a", scene=BALL, shading="flat", time=0.5, title="a"),
    "Volume": given(values=VOXELS, spacing=(1.0, 1, 2), voxel_data={"heat": VOXELS}),
    "Volume.with_data": given(heat=VOXELS),
    "bake_radiosity": given(patches=20, rays=16, bounces=2),
    "form_factors": given(between=np.arange(12) // 2, rays=16),
    "linear": given(array=PIXELS),
    "load": lambda kit: {"path": kit.model},
    **each("", "orbit_cameras sphere_cameras", given(**_RIG)),
    "pick": given(pixels=SQUARE + 2),
    "refine": given(method=vd.PathTracer(2), **_PICTURE),
    "render": given(**_PICTURE),
    "render_sheet": given(size=SIZE, frames=2, turntable=True),
    "save": given(path="saved.glb"),
    "scaling": given(s=(1.0, 2, 3)),
    "set_threads": given(count=2),
    "shader": given(function=flat),
    "shadow_maps": given(side=64),
    "shots": given(size=SIZE, frames=2, turntable=True),
    "show": given(block=False, browser=False),
    "read_photo": given(path=Path(__file__).parents[1] / "docs/images/overlay.jpg"),
    "write_image": given(path="picture.png", image=RGBA),
    "write_video": given(path="film.gif", frames=[RGBA, RGBA]),
}

_MODELING = {
    **each("", "axes box box_field capsule_field convex_hull corner_normals cut cylinder_field difference"),
    **each("", "estimate_normals grid intersection outline plane repair sample smooth"),
    **each("", "sphere_field subdivide"),
    **each("", "torus_field union vertex_normals voxelize"),
    **each("", "arrow capsule cone cylinder sphere", given(segments=6)),
    **each("", "slice_image slice_plane slice_values", given(**_SLICE)),
    **each("", "bend taper twist", given(through=X, **_SPAN)),
    "BezierCurve": given(control=PATCH[0]),
    **each("BezierCurve.", "points tangents", given(t=(0.2, 0.6))),
    "BezierCurve.tessellated": given(tolerance=0.1),
    "BezierPatch": given(control=PATCH),
    **each("BezierPatch.", "normals points", given(u=(0.2, 0.6), v=(0.1, 0.9))),
    "Field": given(function=ball_field, bounds=[(-1.0, -1, -1), (1, 1, 1)]),
    **each("Field.", "difference intersection union", given(others=Kit.field, blend=0.1)),
    "Field.transformed": usual,
    "blobs": given(centers=POINTS[:3]),
    "block_mesh": given(level=1.0),
    "deform": given(function=np.sin),
    "extrude": given(outline=SQUARE, holes=[0.4 + SQUARE / 5], twist=0.5, steps=2),
    "fill_holes": given(mesh=vd.Mesh(POINTS, BALL.faces[2:])),
    "frustum": given(depth=1.0),
    "icosphere": given(levels=1),
    "isosurface": given(function_or_volume=ball_field, bounds=[(-2.0, -2, -2), (2, 2, 2)], resolution=6),
    "levels_of_detail": given(min_faces=16),
    "loft": given(sections=[SQUARE, 2 * SQUARE], heights=(0.0, 1.0)),
    "orient_normals": given(viewpoint=X),
    "reconstruct": given(resolution=16),
    "revolve": given(profile=SQUARE + 1, segments=6),
    "simplify": given(faces=40),
    "stretch": given(**_SPAN),
    "sweep": given(section=SQUARE / 5, path=PATCH[0], twist=0.5),
    "tessellate": given(patches=PATCH[None], tolerance=0.1),
    "thin": given(spacing=0.5),
    "torus": given(segments=6, sides=4),
    "watertight": given(resolution=8),
}

_SPATIAL = {
    **each("", "BSP BSP.back_to_front BSP.cells BSP.stats BVH Octree intersect_plane"),
    "intersect_box": given(low=(-1.0, -1, -1), high=(1.0, 1, 1)),
    "intersect_sphere": given(center=X),
}

_BATCH = {
    "Radiosity": given(patches=20),
    "Radiosity.bake": given(lighting="auto"),
    "Summary.entries": usual,
    "map": lambda kit: {"function": file_size, "files": [kit.model], "workers": 1},
    "read_cameras": lambda kit: {"path": kit.cameras_file, "size": SIZE},
    "render": lambda kit: {"files": [kit.model], "size": SIZE, "views": 1},
}

_SURFACE = {"emissiveFactor": (0.1, 0.1, 0.1), "emissiveTexture": PIXELS}
_PYRENDER = {
    **each("", "IntrinsicsCamera OrthographicCamera PerspectiveCamera OffscreenRenderer Renderer"),
    **each("", "Sampler Mesh"),
    **{
        f"{kind}Camera.get_projection_matrix": given(width=8, height=6)
        for kind in ("Intrinsics", "Orthographic", "Perspective")
    },
    **each("", "DirectionalLight PointLight SpotLight", given(color=(1.0, 0.5, 0.5), intensity=2.0)),
    "MetallicRoughnessMaterial": given(
        baseColorFactor=(0.5, 0.5, 0.5, 1), baseColorTexture=PIXELS, **_SURFACE
    ),
    "Mesh.from_points": given(colors=abs(POINTS), normals=POINTS, poses=[POSE]),
    "Mesh.from_trimesh": lambda kit: {"mesh": kit.trimesh, "poses": [POSE]},
    "Node": lambda kit: {"mesh": kit.mesh, "rotation": (0.0, 0, 0, 1), "scale": X + 1, "translation": X},
    **assigned("Node", matrix=POSE, rotation=(0.0, 0, 0, 1), scale=X + 1, translation=X),
    **each("", "OffscreenRenderer.delete Primitive.delete Renderer.delete Texture.delete Viewer.close"),
    **each("", "OffscreenRenderer.render Renderer.render Renderer.read_color_buf Renderer.read_depth_buf"),
    **assigned("OffscreenRenderer", point_size=2.0, viewport_height=6, viewport_width=8),
    "Primitive": given(
        indices=SHEET.faces, normals=[Z] * 4, texcoord_0=SQUARE, color_0=np.eye(4), poses=[POSE]
    ),
    "Scene": given(bg_color=(0.1, 0.2, 0.3), ambient_light=(0.1, 0.1, 0.1)),
    "Scene.add": lambda kit: {"obj": kit.mesh, "pose": POSE},
    "Scene.add_node": lambda kit: {"node": pyrender.Node(mesh=kit.mesh)},
    "Scene.from_trimesh_scene": lambda kit: {"trimesh_scene": kit.trimesh.scene()},
    **each("Scene.", "clear get_nodes get_pose has_node remove_node set_pose"),
    **assigned("Scene", main_camera_node=lambda kit: kit.scene.main_camera_node),
    "Texture": given(source=PIXELS, source_channels="RGBA"),
    "Texture.is_transparent": usual,
    **assigned("Texture", source=PIXELS),
    "Viewer": given(viewport_size=SIZE, run_in_thread=True),
    **assigned("Viewer", render_flags={"shadows": True}, viewer_flags={"rotate": False}),
    "Viewer.save_gif": given(filename="film.gif"),
}

CALLS = _CORE | {
    f"{module}.{name}": arguments
    for module, calls in {
        "modeling": _MODELING,
        "spatial": _SPATIAL,
        "batch": _BATCH,
        "pyrender": _PYRENDER,
    }.items()
    for name, arguments in calls.items()
}


def _having_drawn(kit):
    renderer = pyrender.Renderer(*SIZE)
    renderer.render(kit.scene, 0)
    return renderer


def _having_recorded(kit):
    viewer = pyrender.Viewer(kit.scene, SIZE, run_in_thread=True)
    viewer._saved_frames.append(np.zeros((6, 8, 4), np.uint8))
    return viewer


def _morphed_node(kit):
    kit.node.morph = vd.Morph(CUBE.vertices[None])
    return kit.node


def _closed_viewer(kit):
    with vd.Viewer(kit.scene) as viewer:
        return viewer


#: Whose methods are called, where that is not what the class's own entry makes.
OWNERS = {
    "Camera": lambda kit: CAMERA,
    "Frame": lambda kit: kit.frame,
    "Node": lambda kit: kit.node,
    "Node.weights=": _morphed_node,
    "Scan": lambda kit: vd.Lidar(4, 8).scan(kit.scene),
    "Scene": lambda kit: kit.scene,
    "ShaderMaterial": lambda kit: vd.shader(flat)(),
    "Shots": lambda kit: vd.shots(kit.scene, turntable=True, frames=2),
    "Viewer.wait": _closed_viewer,
    "batch.Summary": lambda kit: vd.batch.map(file_size, kit.model, "out", workers=1),
    "pyrender.Renderer": _having_drawn,
    "pyrender.Scene": lambda kit: kit.scene,
    "pyrender.Viewer": _having_recorded,
}

#: Classes that programs are handed, catch or read constants from, but do not make.
NOT_MADE = {
    *("AllHits", "Annotation", "Camera", "FileError", "FileWarning", "FormFactors", "Frame", "Hits", "Node"),
    *("Scan", "Shader", "ShaderError", "ShaderMaterial", "ShadowMap", "Shot", "Shots", "Stats"),
    *("spatial.IndexStats", "batch.BatchError", "batch.Summary"),
    *("pyrender.Camera", "pyrender.Camera.get_projection_matrix", "pyrender.Light", "pyrender.Material"),
    *("pyrender.GLTF", "pyrender.RenderFlags", "pyrender.TextAlign"),
}

#: Methods by which veduta's own packages talk to each other.
INTERNAL = {
    *("derived", "has_derived", "shared", "is_original", "rewound"),
    *("axes", "bound_to", "count", "for_scale"),
}
