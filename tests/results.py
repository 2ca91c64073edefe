"""Putting what a call returned to use, since a bad argument that was let in shows only then."""

from collections.abc import Iterator

import numpy as np

import veduta as vd
from valid_calls import BALL, CAMERA, POINTS, POSE, SIZE, Kit, PyrenderKit
from veduta import modeling, pyrender, spatial

_OUTPUTS = ("color", "radiance", "depth", "normal")
_MAPPED = vd.Mesh(POINTS, BALL.faces, uv=POINTS[:, :2])


def use(result, method):
    """Draw it, or draw with it, by a method; and assert that no number is NaN."""

    def draw(item, camera=CAMERA, material=None, **options):
        scene = vd.Scene(environment=item if isinstance(item, vd.Environment) else None)
        if not isinstance(item, vd.Mesh | vd.Volume | vd.Lines | vd.PointCloud):
            scene.add(BALL)
        if not isinstance(item, vd.Environment):
            scene.add(item, material=material)
        use(vd.render(scene, camera, outputs=_OUTPUTS, **{"method": method} | options), method)

    match result:
        case np.ndarray() | float() | np.floating():
            assert np.asarray(result).dtype.kind != "f" or not np.isnan(result).any(), "NaN in the result"
        case tuple() | list() | Iterator() | vd.Shots():
            for _, item in zip(range(2), result, strict=False):
                use(item, method)
        case vd.Frame():
            for name in set(_OUTPUTS) & set(result.outputs):
                assert np.isfinite(getattr(result, name)).all(), f"the frame's {name} is not finite"
        case vd.Hits():
            use(result.distance, method)
        case vd.Scan():
            use(result.to_point_cloud(), method)
        case vd.Mesh() | vd.Lines() | vd.PointCloud() | vd.Volume():
            draw(result)
        case vd.Scene():
            use(vd.render(result, CAMERA, outputs=_OUTPUTS, method=method), method)
        case vd.Camera():
            draw(BALL, result if max(result.size) <= 64 else result.resized(SIZE))
        case vd.Material() | vd.Phong() | vd.ColorMapped():
            draw(_MAPPED, material=result)
        case vd.Texture() | vd.Image():
            draw(_MAPPED, material=vd.Material(base_color_texture=result))
        case vd.VolumeMaterial():
            draw(Kit.volume, material=result)
        case vd.PointLight() | vd.SpotLight() | vd.DirectionalLight() | vd.AreaLight() | vd.Environment():
            draw(result)
        case vd.Raster():
            draw(BALL, method=result)
        case vd.PathTracer():
            use(next(vd.refine(BALL, CAMERA, method=result, outputs=_OUTPUTS)), method)
        case vd.Wireframe():
            draw(BALL, wireframe=result, method="raster")
        case vd.Track() | vd.Clip():
            scene = Kit().scene
            scene.clips = [result if isinstance(result, vd.Clip) else vd.Clip([result])]
            use(scene.at(0.5), method)
        case vd.Lidar():
            use(result.scan(BALL), method)
        case vd.Viewer():
            if result.is_open:
                result.still(SIZE)
        case spatial.BSP() | spatial.Octree():
            use(vd.raycast(BALL, Kit.origins, Kit.directions, index=result), method)
        case modeling.Field():
            use(modeling.isosurface(result, resolution=6), method)
        case modeling.BezierCurve():
            use(result.tessellated(), method)
        case modeling.BezierPatch():
            use(result.normals(0.5, 0.5), method)
        case _:
            _use_with_pyrender(result, method)


def _use_with_pyrender(result, method):
    kit, renderer = PyrenderKit(), pyrender.OffscreenRenderer(*SIZE)
    match result:
        case pyrender.Scene():
            kit.scene = result
            result.add(kit.camera, pose=POSE)
        case pyrender.Camera():
            kit.scene.main_camera_node = kit.scene.add(result, pose=POSE)
        case pyrender.Mesh() | pyrender.Light():
            kit.scene.add(result)
        case pyrender.Node():
            kit.scene.add_node(pyrender.Node(mesh=kit.mesh, matrix=result.matrix))
        case pyrender.Primitive():
            kit.primitives = [result]
        case pyrender.Material() | pyrender.Texture() | pyrender.Sampler():
            if isinstance(result, pyrender.Sampler):
                result = pyrender.Texture(sampler=result, source=np.eye(2), source_channels="RGB")
            if isinstance(result, pyrender.Texture):
                result = pyrender.MetallicRoughnessMaterial(baseColorTexture=result)
            kit.primitives = [
                pyrender.Primitive(POINTS, texcoord_0=POINTS[:, :2], indices=BALL.faces, material=result)
            ]
        case pyrender.OffscreenRenderer() | pyrender.Renderer():
            renderer = result
        case _:
            return
    use(renderer.render(kit.scene, pyrender.RenderFlags.OFFSCREEN), method)
