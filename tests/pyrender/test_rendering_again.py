"""What a renderer keeps between frames, and that it is never stale."""

import copy
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import veduta.pyrender as pr
from pyrender_scenes import (
    MATT,
    MIDDLE,
    SIDE,
    at,
    draw,
    quad,
    scene_of,
    texels,
)
from veduta.pyrender import GLTF
from veduta.pyrender import RenderFlags as Flags
from veduta.pyrender.drawing.memo import Memo
from veduta.pyrender.drawing.staging import Stage
from veduta.pyrender.drawing.translation import translate

EDITS = {
    "positions": lambda scene, part: part.positions.__imul__(0.5),
    "normals": lambda scene, part: part.normals.__iadd__(0.7),
    "indices": lambda scene, part: part.indices[1].fill(0),
    "colours": lambda scene, part: part.color_0[0, :3].fill(0),
    "uv": lambda scene, part: part.texcoord_0.fill(0.1),
    "instances": lambda scene, part: part.poses[0, :2, 3].fill(0.3),
    "more instances": lambda scene, part: setattr(part, "poses", [at(0, 0, 0), at(1, 1, 0)]),
    "texels": lambda scene, part: part.material.baseColorTexture.source[0, 0, :3].fill(9),
    "texels of a copy": lambda scene, part: copy.copy(part.material.baseColorTexture).source.fill(9),
    "image": lambda scene, part: setattr(part.material.baseColorTexture, "source", texels(1, 2, 3)),
    "factor": lambda scene, part: part.material.baseColorFactor[:3].fill(0.2),
    "mode": lambda scene, part: setattr(part, "mode", GLTF.LINE_LOOP),
    "light": lambda scene, part: next(iter(scene.lights)).color.fill(0.3),
    "ambient": lambda scene, part: scene.ambient_light.fill(0.3),
    "background": lambda scene, part: scene.bg_color.fill(0.3),
    "pose": lambda scene, part: scene.set_pose(next(iter(scene.mesh_nodes)), at(0.3, 0, 0)),
}


class TestBetweenFrames:
    @staticmethod
    def still_life():
        image = np.arange(12, dtype=np.uint8).reshape(2, 2, 3) * 20
        mesh = quad(0.7, colors=np.ones((4, 4)), poses=np.eye(4), baseColorTexture=image, **MATT)
        return scene_of(mesh, pr.DirectionalLight(intensity=2)), mesh.primitives[0]

    @pytest.mark.parametrize("edit", EDITS)
    def test_an_edit_shows_in_the_next_frame(self, edit):
        (scene, part), renderer = self.still_life(), pr.OffscreenRenderer(SIDE, SIDE)
        before = renderer.render(scene)[0]
        EDITS[edit](scene, part)
        after = renderer.render(scene)[0]
        assert not np.array_equal(before, after)
        assert np.array_equal(after, draw(copy.deepcopy(scene))[0])
        assert np.array_equal(before, renderer.render(self.still_life()[0])[0])

    def test_texels_that_were_taken_before_a_frame_can_be_edited_after_it(self):
        scene, part = self.still_life()
        source = part.material.baseColorTexture.source
        assert draw(scene, Flags.FLAT)[0].any()
        source.fill(0)
        assert not draw(scene, Flags.FLAT)[0].any()

    def test_a_mesh_built_anew_shares_its_topology_and_an_unchanged_scene_is_kept(self):
        def translated(scene, stage=None):
            return translate(scene, 0, (SIDE, SIDE), stage=stage).scene

        small, large, again = (translated(scene_of(quad(size))).nodes[0].geometry for size in (1, 2, 2))
        assert small.faces is large.faces and large is again
        assert np.array_equal(large.vertices, 2 * small.vertices)
        (scene, _), stage = self.still_life(), Stage()
        assert translated(scene, stage).snapshot() is translated(scene, stage).snapshot()

    def test_what_outlives_its_owner_is_bounded(self):
        class Thing:
            pass

        memo, made = Memo(budget=3000), weakref.WeakSet()
        for number in range(20):
            made.add(memo.get(Thing(), None, [np.full(1000, number, np.uint8)], [], lambda _: Thing()))
        gc.collect()
        assert len(made) == 3

    def test_a_renderer_can_be_resized_deleted_pickled_and_shared_by_threads(self):
        renderer = pr.OffscreenRenderer(5.9, 3)
        assert renderer.render(scene_of(), Flags.DEPTH_ONLY).shape == (3, 5)
        renderer.viewport_width = renderer.viewport_height = SIDE + 0.5
        renderer.delete()
        renderer, mesh = pickle.loads(pickle.dumps(renderer)), quad()

        def depth_at(z):
            return renderer.render(scene_of((mesh, at(0, 0, z))), Flags.DEPTH_ONLY)[MIDDLE]

        with ThreadPoolExecutor(4) as pool:
            heights = np.linspace(0, 1, 100)
            np.testing.assert_allclose(list(pool.map(depth_at, heights)), 2 - heights, rtol=1e-5)

    def test_without_offscreen_a_renderer_keeps_its_pictures(self):
        (scene, _), renderer = self.still_life(), pr.Renderer(SIDE, SIDE)
        with pytest.raises(ValueError, match="render without OFFSCREEN"):
            renderer.read_depth_buf()
        assert renderer.render(scene, Flags.RGBA) is None
        color, depth = draw(scene)
        assert np.array_equal(renderer.read_color_buf(), color)
        assert np.array_equal(renderer.read_depth_buf(), depth)


def test_injected_glsl_is_refused():
    renderer = pr.OffscreenRenderer(4, 4)
    with pytest.raises(NotImplementedError, match="GLSL"):
        renderer._renderer._program_cache = object()
    with pytest.raises(NotImplementedError, match="GLSL"):
        renderer._renderer._program_cache.get_program("mesh.vert", "mesh.frag")
