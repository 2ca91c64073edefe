import copy
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import veduta as vd
from veduta.geometry.merging import merge
from veduta.scene import as_scene


def tetrahedron(**arguments):
    return vd.Mesh(np.eye(4, 3, k=-1), [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]], **arguments)


MESH = tetrahedron()
STEP = vd.translation((1, 0, 0))


def test_nodes_are_listed_depth_first_and_keep_their_identity():
    scene = vd.Scene()
    a, b = scene.add(name="a"), scene.add(MESH)
    c = scene.add(MESH, parent=a)
    assert scene.nodes == [a, c, b] and [node.id for node in scene.nodes] == [0, 2, 1]
    assert c.parent is a is scene.node("a") and a.parent is None and a.children == (c,)
    assert a.subtree_ids == [0, 2]
    scene.remove(a)
    assert scene.nodes == [b] and scene.node(1) is b and scene.add().id == 3
    with pytest.raises(KeyError, match="no node 2"):
        scene.node(2)


def test_layout_lists_shared_things_once_and_skips_what_is_not_drawn():
    scene, other, red = vd.Scene(), tetrahedron(), vd.Material((1, 0, 0))
    for mesh, material in (MESH, red), (vd.Mesh([], []), vd.Phong()), (other, None), (MESH, None):
        scene.add(mesh, material=material)
    hidden = scene.add()
    scene.add(MESH, parent=hidden)
    scene.add(vd.PointLight(), parent=hidden)
    hidden.visible = False
    layout = scene.snapshot().layout
    assert layout.meshes == [MESH, other] and layout.materials == [red, None] and not scene.snapshot().lights
    assert_array_equal(
        [layout.node_id, layout.mesh_index, layout.material_index], [[0, 2, 3], [0, 1, 0], [0, 1, 1]]
    )


@pytest.mark.parametrize("nested", [False, True])
def test_snapshots_last_until_a_change_and_layouts_survive_moves(nested):
    scene, light = vd.Scene(), vd.PointLight()
    node = scene.add(MESH, parent=scene.add() if nested else None)
    node.light = light
    first = scene.snapshot()
    node.name, node.visible, node.geometry = "same", True, MESH
    assert scene.snapshot() is first
    node.transform = STEP
    second = scene.snapshot()
    assert second.layout is first.layout and second.lights[0][0] is light
    assert_array_equal([first.world_from_object[0], first.lights[0][1]], [np.eye(4)] * 2)
    assert_array_equal([second.world_from_object[0], second.lights[0][1]], [STEP] * 2)
    node.material = vd.Phong()
    assert scene.snapshot().layout.materials == [node.material]


@given(st.lists(st.tuples(st.sampled_from("aaammhr"), st.integers(0, 99)), max_size=60))
def test_snapshots_follow_any_history_of_edits(edits):
    scene, rng = vd.Scene(), np.random.default_rng(0)

    def expected(nodes, world_from_parent):
        for node in nodes:
            if node.visible:
                yield node.id, world_from_parent @ node.transform
                yield from expected(node.children, world_from_parent @ node.transform)

    for edit, pick in edits:
        node = [*scene.nodes, None][pick % (len(scene.nodes) + 1)]
        matrix = vd.rotation(rng.normal(size=3), 1, rng.normal(size=3)) @ vd.scaling(rng.uniform(0.5, 2, 3))
        if edit == "a" or node is None:
            scene.add(MESH, transform=matrix, parent=node)
        elif edit == "m":
            node.transform = matrix
        elif edit == "h":
            node.visible = not node.visible
        else:
            scene.remove(node)
        snapshot = scene.snapshot()
        rows = dict(expected([node for node in scene.nodes if node.parent is None], np.eye(4)))
        assert snapshot.layout.node_id.tolist() == list(rows)
        assert_allclose(snapshot.world_from_object, np.reshape(list(rows.values()), (-1, 4, 4)), atol=1e-9)
        assert_array_equal(snapshot.world_from_object, scene.copy().snapshot().world_from_object)


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))])
def test_clones_of_a_deep_hierarchy_are_independent_and_keep_ids(clone):
    scene, node = vd.Scene(up="z", exposure=2, environment=vd.Environment(0.5)), None
    scene.remove(scene.add())
    for _ in range(3000):
        node = scene.add(MESH, transform=STEP, parent=node)
    twin = clone(scene)
    scene.remove(scene.node(1))
    assert (twin.up, twin.exposure, twin.environment.color) == ((0, 0, 1), 2, (0.5,) * 3)
    assert_array_equal(twin.snapshot().world_from_object[:, 0, 3], twin.snapshot().layout.node_id)
    assert twin.node(node.id).world_transform[0, 3] == 3000 and not twin.node(1).transform.flags.writeable
    assert len(twin.snapshot().layout.meshes) == 1 and twin.add().id == 3001 and not scene.nodes


def test_a_node_pickled_with_its_scene_stays_in_it():
    scene = vd.Scene()
    scene, node = pickle.loads(pickle.dumps((scene, scene.add(MESH))))
    assert scene.nodes == [node]


def test_adding_a_scene_copies_its_nodes():
    scene, red = vd.Scene(), vd.Material((1, 0, 0))
    scene.add(MESH, parent=scene.add(transform=STEP, name="arm"), material=vd.Phong())
    group = scene.add(scene, transform=vd.scaling(2), material=red)
    scene.node("arm").visible = False
    (arm,) = group.children
    (hand,) = arm.children
    assert (arm.name, arm.visible, hand.geometry, hand.material) == ("arm", True, MESH, red)
    assert_array_equal(hand.world_transform, vd.scaling(2) @ STEP)
    assert len(scene.nodes) == 5 and scene.node(1).material is not red


def test_to_mesh_is_in_world_space_and_faces_outward():
    scene, uv = vd.Scene(), np.eye(4, 2)
    scene.add(tetrahedron(uv=uv, colors=np.full((4, 3), 255), vertex_data={"a": range(4)}), transform=STEP)
    second = tetrahedron(
        uv=uv[MESH.faces], colors=np.zeros((4, 4)), normals=np.eye(4, 3), vertex_data={"a": range(4)}
    )
    scene.add(second, transform=vd.scaling((-2, 3, 1)))
    scene.add(MESH).visible = False
    mesh = scene.to_mesh()
    assert mesh.volume == pytest.approx(1 / 6 + 1) and mesh.normals is None
    assert_array_equal(mesh.uv, uv[mesh.vertex_data["a"][mesh.faces]])
    assert_allclose(mesh.linear_colors, [[1] * 4] * 4 + [[0] * 4] * 4, atol=1e-6)
    assert len(vd.Scene().to_mesh().faces) == 0


@pytest.mark.parametrize("scale", [2, (-2, 2, 2)])
def test_cameras_are_posed_in_the_world(scale):
    scene = vd.Scene()
    rig = scene.add(transform=STEP @ vd.scaling(scale))
    scene.add(vd.Camera.perspective(vd.translation((0, 0, 5)), 1, (4, 3)), parent=rig)
    (camera,) = scene.cameras
    assert_allclose(camera.pose, vd.translation((1, 0, 10)))
    assert (camera.yfov, camera.size) == (1, (4, 3))


def test_a_dropped_scene_is_freed_at_once_but_its_nodes_still_work():
    gc.disable()
    try:
        scene = vd.Scene()
        node = scene.add(tetrahedron(), parent=scene.add(transform=STEP))
        mesh = weakref.ref(scene.snapshot().layout.meshes[0])
        del scene
        node.transform = STEP
        assert node.world_transform[0, 3] == 2 and node.parent.children == (node,)
        del node
        assert mesh() is None
    finally:
        gc.enable()


def test_threads_get_the_same_snapshot():
    scene = vd.Scene()
    for _ in range(10_000):
        scene.add(MESH)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(vd.Scene.snapshot, [scene] * 8))) == 1


def test_bare_geometry_is_a_scene_of_one_node():
    scene = as_scene(MESH)
    assert as_scene(scene) is scene and scene.node(0).geometry is MESH
    with pytest.raises(TypeError, match="vd.load"):
        as_scene("model.glb")


def test_bad_input_changes_nothing():
    scene = vd.Scene()
    node, removed = scene.add(MESH), scene.add()
    scene.remove(removed)
    snapshot = scene.snapshot()
    for call, error, message in [
        (lambda: scene.add("cube"), TypeError, "item must be"),
        (lambda: scene.add(MESH, material="#ff0000"), TypeError, "material must be"),
        (lambda: scene.add(MESH, transform=np.eye(3)), ValueError, r"shape \(4, 4\)"),
        (lambda: scene.add(MESH, parent=vd.Scene().add()), ValueError, "another scene"),
        (lambda: scene.add(MESH, parent=removed), ValueError, "was removed"),
        (lambda: scene.remove(removed), ValueError, "was removed"),
        (lambda: setattr(node, "transform", STEP * np.nan), ValueError, "finite"),
        (lambda: setattr(node, "geometry", scene), TypeError, "must be a Geometry"),
        (lambda: node.transform.fill(0), ValueError, "read-only"),
        (lambda: setattr(scene, "environment", (1, 1, 1)), TypeError, "Environment"),
        (lambda: setattr(scene, "up", "north"), ValueError, "up must be"),
    ]:
        with pytest.raises(error, match=message):
            call()
        assert scene.snapshot() is snapshot


def test_overflowing_hierarchies_are_refused_until_mended():
    scene = vd.Scene()
    node = scene.add(MESH, transform=vd.scaling(1e20), parent=scene.add(transform=vd.scaling(1e20)))
    for _ in range(2):
        with pytest.raises(ValueError, match="world transforms must be finite"):
            scene.snapshot()
    node.transform = STEP
    assert scene.snapshot().world_from_object[0, 0, 3] == 1e20


def test_set_transforms_equals_assigning_one_by_one():
    poses = [vd.rotation((1, 2, 3), angle, (angle, 0, 1)) for angle in range(4)]
    scenes = vd.Scene(), vd.Scene()
    for scene in scenes:
        node = None
        for _ in poses:
            node = scene.add(vd.Mesh(np.eye(3), [[0, 1, 2]]), parent=node)
        scene.snapshot()
    matrices = np.array(poses)
    scenes[0].set_transforms(scenes[0].nodes, matrices)
    matrices[:] = 0
    for node, pose in zip(scenes[1].nodes, poses, strict=True):
        node.transform = pose
    assert_array_equal(*(scene.snapshot().world_from_object for scene in scenes))
    assert not scenes[0].nodes[0].transform.flags.writeable
    scenes[0].set_transforms([], [])


def test_set_transforms_moves_nothing_if_it_fails():
    scene, moved = vd.Scene(), vd.translation((1, 2, 3))
    nodes = [scene.add(), scene.add()]
    for others, matrices, message in [
        (nodes, [moved, moved.T], r"transforms\[1\] must be affine"),
        (nodes, [moved, moved * np.nan], "finite"),
        (nodes, [moved], r"shape \(2, 4, 4\)"),
        ([nodes[0], vd.Scene().add()], [moved, moved], "another scene"),
    ]:
        with pytest.raises(ValueError, match=message):
            scene.set_transforms(others, matrices)
        assert_array_equal(nodes[0].transform, np.eye(4))


def test_names_and_world_transforms_follow_every_edit():
    rng, scene = np.random.default_rng(0), vd.Scene()
    for _ in range(300):
        node = rng.choice([None, *scene.nodes])
        name, pose = str(rng.integers(6)), vd.translation(rng.integers(-9, 9, 3))
        match 0 if node is None else rng.integers(6):
            case 1:
                node.name = name
            case 2:
                node.transform = pose
            case 3:
                scene.remove(node)
            case _:
                scene.add(parent=node, name=name, transform=pose)
        for each in scene.nodes:
            assert scene.node(each.name) is next(other for other in scene.nodes if other.name == each.name)
            above = np.eye(4) if each.parent is None else each.parent.world_transform
            assert_array_equal(each.world_transform, above @ each.transform)


def test_instances_equal_nodes_added_one_by_one():
    poses, red = [vd.translation((x, 0, 0)) for x in range(5)], vd.Material((1, 0, 0))
    bulk, single = vd.Scene(), vd.Scene()
    for scene in bulk, single:
        scene.add(transform=STEP)
        for spare in [scene.add(MESH, name="spare") for _ in range(2)]:  # their rows are used again
            scene.remove(spare)
    ids = bulk.add_instances(MESH, poses, material=red, parent=bulk.node(0))
    assert list(ids) == [single.add(MESH, material=red, transform=p, parent=single.node(0)).id for p in poses]
    assert bulk.snapshot().layout.rows() == single.snapshot().layout.rows()
    assert_array_equal(bulk.snapshot().world_from_object, single.snapshot().world_from_object)
    assert bulk.hierarchy == single.hierarchy and bulk.node(3).name is None

    bulk.set_transforms(np.array(ids)[::-1], poses)
    assert_array_equal([bulk.node(id).transform for id in ids], poses[::-1])
    assert not bulk.add_instances(MESH, [], parent=bulk.node(3)) and 3 not in bulk.hierarchy
    with pytest.raises(ValueError, match="no node 1"):
        bulk.set_transforms([3, 1], poses[:2])
    with pytest.raises(ValueError, match="transforms must have shape"):
        bulk.add_instances(MESH, STEP)
    assert bulk.add().id == ids.stop


def test_a_removed_node_can_be_read_but_not_changed():
    scene = vd.Scene()
    top = scene.add()
    node = scene.add(MESH, transform=STEP, name="kept", parent=top)
    assert node in scene and node.id in scene and node not in scene.copy() and "kept" not in scene
    scene.remove(top)
    others = [scene.add(transform=STEP @ STEP) for _ in range(2)]
    assert node not in scene and node.id not in scene
    assert (node.geometry, node.name, node.visible) == (MESH, "kept", True)
    assert_array_equal(node.transform, STEP)
    with pytest.raises(ValueError, match="was removed"):
        node.transform = np.eye(4)
    assert_array_equal([each.transform for each in others], [STEP @ STEP] * 2)


@pytest.mark.parametrize("entry", [1.5e29, -1.7e29, 1e30, 1.1e30, -1e300, np.inf, -np.inf, np.nan, -0.0])
@pytest.mark.parametrize("index", [(0, 0), (2, 3), (3, 1)])
def test_a_transform_is_refused_exactly_when_out_of_range_or_not_affine(entry, index):
    node, matrix = vd.Scene().add(), np.eye(4).T
    matrix[index] = entry
    if entry == 0 or (abs(entry) <= 1e30 and index[0] < 3):
        node.transform = matrix
        assert_array_equal(node.transform, matrix)
    else:
        with pytest.raises(ValueError, match="transform must be"):
            node.transform = matrix


@pytest.mark.parametrize("layouts", [[(4,)], [(4,), (4,)], [(4, 3)], [(4,), (4, 3), (4,)]])
def test_to_mesh_equals_merging_the_transformed_meshes(layouts):
    rng = np.random.default_rng(0)
    widths = {"normals": 3, "uv": 2, "uv1": 2, "tangents": 4, "colors": 3}
    meshes = [
        vd.Mesh(
            rng.normal(size=(4, 3)).astype(np.float32),
            MESH.faces,
            vertex_data={"v": rng.random((4, 3, 2))},
            face_data={"f": rng.integers(0, 9, 4)},
            **{name: rng.random((*rows, width)) for name, width in widths.items()},
        )
        for rows in layouts
    ]
    scene = vd.Scene()
    for choice in rng.integers(0, len(meshes), 12):  # about half of them are mirrored
        scene.add(meshes[choice], transform=np.vstack([rng.normal(size=(3, 4)), (0, 0, 0, 1)]))
    found, expected = (
        scene.to_mesh(),
        merge([node.geometry.transformed(node.transform) for node in scene.nodes]),
    )
    for name in ("vertices", "faces", *widths):
        values = getattr(found, name)
        assert_allclose(values, getattr(expected, name), atol=1e-6, strict=True)
        assert values.flags.c_contiguous and not values.flags.writeable
    assert_array_equal(found.vertex_data["v"], expected.vertex_data["v"])
    assert_array_equal(found.face_data["f"], expected.face_data["f"])


def test_a_scene_whose_nodes_come_and_go_does_not_grow():
    scene, sizes = vd.Scene(), []
    for _ in range(20):
        group = scene.add(name="group", label=1)
        scene.add_instances(MESH, [STEP] * 50, parent=group)
        scene.remove(group)
        sizes.append(len(pickle.dumps(scene)))
    assert sizes[-1] <= sizes[0] + 8


def test_names_are_found_as_a_walk_would_after_any_edits():
    rng, scene, names = np.random.default_rng(0), vd.Scene(), [None, *"abcdef"]
    for _ in range(1500):
        nodes, name, edit = scene.nodes, names[rng.integers(len(names))], rng.integers(4)
        node = nodes[rng.integers(len(nodes))] if nodes else None
        if node is None or edit < 2:
            scene.add(name=name, parent=node if edit else None)
        elif edit == 2:
            node.name = name
        else:
            scene.remove(node)
        first = {each.name: each for each in reversed(scene.nodes)}
        for name in names[1:]:
            if name in first:
                assert scene.node(name) is first[name]
            else:
                with pytest.raises(KeyError):
                    scene.node(name)


def test_removing_and_renaming_by_name_walk_the_scene_once(monkeypatch):
    scene = vd.Scene()
    for number in range(20):
        scene.add(name="bullet"), scene.add(name=f"part {number}")
    scene.node("bullet")
    monkeypatch.setattr("veduta.scene.graph.NameIndex", None)
    for number in range(20):
        scene.remove(scene.node("bullet"))
        scene.node(f"part {number}").name = f"piece {number}"
    assert [scene.node(f"piece {number}") for number in range(20)] == scene.nodes


def test_a_scene_that_runs_out_of_ids_says_so_and_can_still_be_drawn():
    scene, box = vd.Scene(), vd.modeling.box()
    scene._graph.next_id = 2**31 - 2
    with pytest.raises(ValueError, match="never reused"):
        scene.add_instances(box, [np.eye(4)] * 2)
    last = scene.add(box)
    with pytest.raises(ValueError, match="never reused"):
        scene.add(box)
    assert scene.nodes == [last]
    assert vd.render(scene, size=(8, 8), outputs=("node_id",)).node_id.max() == last.id
    assert vd.Scene().add(scene).children[0].id == 1


def test_held_nodes_stay_the_same_objects_while_dropped_ones_are_forgotten():
    scene = vd.Scene()
    held = [node for node in (scene.add() for _ in range(3000)) if node.id % 100 == 0]
    assert len(scene._graph.handles) < 500
    assert all(scene.node(node.id) is node for node in held)
    scene.remove(held[0])
    assert held[0] not in scene


def test_a_groups_material_goes_to_the_geometry_below_it():
    triangle, old, new = vd.Mesh(np.eye(3), [(0, 1, 2)]), vd.Material(0.1), vd.Material(0.9)
    model, scene = vd.Scene(), vd.Scene()
    model.add(triangle, material=old, parent=model.add(triangle, material=old))
    group, other = scene.add(model), scene.add(model)
    group.material = new
    other.material = None
    assert [node.material for node in scene.nodes] == [new, new, new, None, old, old]
    other.children[0].material = new  # it has geometry, so its child keeps its own
    assert [node.material for node in scene.nodes[3:]] == [None, new, old]


def test_a_scene_that_is_taken_for_a_mesh_says_what_to_write():
    with pytest.raises(AttributeError, match=r"use scene\.to_mesh\(\)\.vertices"):
        _ = vd.Scene().vertices
    assert not hasattr(vd.Scene(), "faces") and "faces" not in dir(vd.Scene())
