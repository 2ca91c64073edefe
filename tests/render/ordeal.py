"""Right pictures and queries, then awkward input: a script, since the instruction set is fixed for a process.

A failed bounds check stops the process, so each step is printed before it is taken.
"""

import itertools

import numpy as np

import veduta as vd
from reference import assert_matches, assert_points_match, assert_rays_match, dot, gltf_brdf
from shapes import CAMERA_A, CUBE, WHITE, crowd, draw, icosphere, scene_of, unit, wall

TEXELS = np.random.default_rng(0).integers(0, 256, (19, 37, 3), np.uint8)
BALL = icosphere(2)
SLOTS = "base_color", "metallic_roughness", "normal", "occlusion", "emissive"


def right_pictures(samples):
    scene = crowd(12, [None, vd.Material(double_sided=False)])
    camera = vd.Camera.perspective(vd.look_at((1, 1, 1.5), (0, 0, 0)), 1.5, (67, 45))
    assert_matches(draw(scene, camera, samples), scene)
    assert (draw(scene_of(BALL, material=WHITE), samples=samples, size=(131, 77)).color == 255).all()

    sheet = wall(-1, (-18.5, 18.5), (-9.5, 9.5), uv=[(0, 1), (1, 1), (1, 0), (0, 0)])
    scene = scene_of(sheet, material=vd.Material(unlit=True, base_color_texture=TEXELS))
    assert (draw(scene, vd.Camera.orthographic(np.eye(4), 19, (37, 19)), samples).rgb == TEXELS).all()

    points = CAMERA_A.unproject(None, 2)
    expected = gltf_brdf((0, 0, 1), unit(-points), unit(-points), [0.8] * 3, 0, 0.5) / dot(points, points)
    np.testing.assert_allclose(
        draw(scene_of(wall(-2), vd.PointLight()), samples=samples).radiance, expected, 1e-3
    )


def textured(uv_scale, wrap="repeat", image=TEXELS, **options):
    texture = vd.Texture(image, wrap=wrap, **options)
    mesh = vd.Mesh(BALL.vertices, BALL.faces, uv=BALL.vertices[:, :2] * uv_scale, colors=abs(BALL.vertices))
    return scene_of(mesh, material=vd.Material(**{f"{slot}_texture": texture for slot in SLOTS}))


def awkward_views():
    """(what it is, scene, camera, size)."""
    for scale, wrap in itertools.product((0, 1e-30, 1e4, 1e9, 1e30), ("repeat", "clamp", "mirror")):
        yield f"uv × {scale}, {wrap}", textured(scale, wrap), None, (33, 21)
        huge = textured(scale, wrap, filter="nearest", transform=np.diag([1e30, -1e30, 1]))
        yield f"uv × {scale} × 1e30, {wrap}", huge, None, (33, 21)
    for shape in (1, 1), (1, 16384), (16384, 1):
        yield f"texture of {shape}", textured(3, image=np.ones(shape)), None, (33, 21)
    for size, camera in itertools.product([(1, 1), (16384, 1), (1, 16384), (65, 17)], (None, CAMERA_A)):
        yield f"picture of {size}, {camera}", textured(1), camera, size
    shadings = [None, *(vd.Phong(shading=shading) for shading in ("phong", "gouraud", "flat"))]
    scales = 1e-30, 1e-12, 1e12, 1e29, (1e-20, 1, 1e20), (1, 0, 1), 0
    for scale, material, camera in itertools.product(scales, shadings, (None, CAMERA_A)):
        scene = scene_of(BALL, vd.PointLight(), material=material, transform=vd.scaling(scale), ambient=0.1)
        yield f"scale {scale}, {material}, {camera}", scene, camera, (33, 21)
    rng = np.random.default_rng(0)
    for decades, count in itertools.product((0, 3, 12, 29), (1, 33, 700)):
        vertices = rng.uniform(-1, 1, (50, 3)) * 10 ** rng.uniform(-decades, decades, (50, 3))
        soup = vd.Mesh(vertices, rng.integers(0, 50, (count, 3)))
        for camera in None, CAMERA_A, vd.Camera.orthographic(np.eye(4), 2, (8, 8), 0.1, 5):
            yield f"{count} triangles over ±{decades} decades, {camera}", scene_of(soup), camera, (70, 37)
    yield "more instances than pixels", crowd(3000, meshes=[CUBE]), None, (40, 30)


def bent_cameras(size):
    """One that folds, one that sees behind itself, and a panorama; all inside the scenes."""
    K, pose = [[20, 3, 0.3 * size[0]], [0, 17, 0.6 * size[1]], [0, 0, 1]], vd.translation((0.1, 0.2, 0.3))
    yield vd.Camera.from_opencv(K, np.eye(3), (0, 0, 0.3), size, (-0.2, 0, 0.01, 0.02), near=0.01, far=50)
    yield vd.Camera.from_opencv(K, np.eye(3), (0, 0, 0.3), size, model="fisheye")
    yield vd.Camera.equirectangular(pose, size)


def awkward_bent_views():
    """(what it is, scene, camera)."""
    for name, scene, camera, size in awkward_views():
        if camera is None and "uv" not in name and "Phong" not in name:
            for bent in bent_cameras(size):
                yield f"{name}, {bent}", scene, bent
    rng = np.random.default_rng(0)
    for decades, camera in itertools.product((0, 12), bent_cameras((70, 37))):
        points = rng.uniform(-1, 1, (50, 3)) * 10 ** rng.uniform(-decades, decades, (50, 3))
        scene = scene_of(BALL, material=vd.Material((1, 1, 1, 0.5), alpha_mode="blend", double_sided=True))
        scene.add(vd.PointCloud(points, size=rng.uniform(0, 90, 50)))
        scene.add(vd.PointCloud(points, size=0.3, units="world"))
        scene.add(vd.Lines(points, rng.integers(0, 50, (40, 2)), width=3))
        yield f"marks over ±{decades} decades, {camera}", scene, camera


def awkward_labels(scene, camera, size=None):
    names = "node_id", "label", "position", "object_position", "normal", "camera_normal", "barycentric", "uv"
    moved = camera.with_pose(vd.translation((0.2, 0, 0.1)) @ camera.pose)
    frame = vd.render(scene, camera, size=size, outputs=(*names, "albedo"), flow_to=moved)
    assert not frame.flow_valid[frame.node_id < 0].any()
    assert np.isfinite(frame.flow[frame.flow_valid]).all()


def right_queries(index):
    rng, scene = np.random.default_rng(0), crowd(9, meshes=(CUBE, icosphere(1)))
    camera = vd.Camera.perspective(vd.look_at((1, 1, 4), (0, 0, 0)), 1.2, (19, 13))
    for rays in rng.normal(size=(2, 201, 3)), np.reshape(np.broadcast_arrays(*camera.rays()), (2, -1, 3)):
        answers = (query(scene, *rays, index=index) for query in (vd.raycast, vd.raycast_all))
        assert_rays_match(scene, *rays, *answers)
        assert_points_match(scene, rays[0], vd.closest_point(scene, rays[0]))
    assert vd.occluded(BALL, (0.1, 0, 0), BALL.vertices - (0.1, 0, 0), index=index).all()


def awkward_queries(scene, index):
    """Extreme numbers in every place, from many origins and from one, in a list and in a picture."""
    rng = np.random.default_rng(0)
    numbers = [0, -0.0, 1, -1, 0.3, 1e-320, 1e-42, 1e-20, -1e20, 3e38, -1e300, np.inf, -np.inf, np.nan]
    nasty, tame = rng.choice(numbers, (2, 9, 17, 3)), rng.normal(size=(2, 9, 17, 3))
    origins, directions = np.where(rng.random(tame.shape) < 0.3, nasty, tame)
    limits = rng.choice([0, 1e-42, 1, 1e300, np.inf], (9, 17))
    answers = [vd.closest_point(scene, origins), vd.pick(scene, CAMERA_A, origins[..., :2], index=index)]
    for rays in (origins, directions), ((0, 0, 0), directions), (origins[0], (0, 0, 1)), nasty[:, 0, 0]:
        for limit in np.inf, limits if rays[1] is directions else 1e30:
            options = {"max_distance": limit, "index": index}
            answers += [query(scene, *rays, **options) for query in (vd.raycast, vd.raycast_all)]
            assert np.array_equal(vd.occluded(scene, *rays, **options), answers[-2].hit)
    for hits in answers:
        assert np.all(hits.distance >= 0)
        assert np.array_equal(hits.hit, hits.node_id >= 0)
        assert np.array_equal(hits.hit, np.isfinite(hits.position + hits.normal).all(-1))


if __name__ == "__main__":
    for index in "bvh", "octree", "bsp":
        right_queries(index)
        for name, scene, camera, _ in awkward_views():
            if camera is None and "uv" not in name and "picture" not in name and "Phong" not in name:
                print(f"{name}; queries with {index}", flush=True)
                awkward_queries(scene, index)
    for name, scene, camera, size in awkward_views():
        if camera is CAMERA_A and "Phong" not in name:
            print(f"{name}; labels", flush=True)
            awkward_labels(scene, camera, size)
    bent_views = [(*view, None) for view in awkward_bent_views()]
    for name, scene, camera, _ in bent_views:
        print(f"{name}; labels", flush=True)
        awkward_labels(scene, camera)
    spoilt = []
    for samples in 1, 4:
        right_pictures(samples)
        for name, scene, camera, size in (*awkward_views(), *bent_views):
            print(f"{name}; {samples} samples", flush=True)
            frame = draw(scene, camera, samples, size=size, lighting="auto", tonemap="neutral")
            if not (np.isfinite(frame.depth) & (frame.depth >= 0)).all():
                spoilt.append(f"bad depth: {name}")
            if np.isnan(frame.radiance).any():
                spoilt.append(f"NaN radiance: {name}")
            assert ((frame.node_id >= 0) == (frame.face_id >= 0)).all()
    assert not spoilt, "\n".join(dict.fromkeys(spoilt))
