"""Nodes, their poses, and the scene's tree."""

import copy
import pickle

import numpy as np
import pytest

import veduta as vd
from veduta.pyrender import DirectionalLight, Mesh, Node, PerspectiveCamera, PointLight, Scene

TURN = vd.rotation((0, 0, 1), np.pi / 2)
SHEAR = np.array([[1, 0.5, 0, 1], [0, 1, 0, 2], [0, 0, 1, 3], [0, 0, 0, 1]])


def cube(**options):
    return Mesh.from_points([(-1, -1, -1), (1, 1, 1)], **options)


def test_a_pose_is_translation_times_rotation_times_scale():
    parts = {"translation": (1, 2, 3), "rotation": (0, 0, 0.5**0.5, 0.5**0.5), "scale": (2, 3, 4)}
    matrix = vd.translation((1, 2, 3)) @ TURN @ vd.scaling((2, 3, 4))
    np.testing.assert_allclose(Node(**parts).matrix, matrix, atol=1e-12)
    for name, part in parts.items():
        np.testing.assert_allclose(getattr(Node(matrix=matrix), name), part, atol=1e-12)


@pytest.mark.parametrize("matrix", [SHEAR, vd.scaling((1, -1, 1)), vd.scaling((1, 0, 1))])
def test_a_sheared_mirrored_or_flat_matrix_survives_being_read_and_moved(matrix):
    node = Node(matrix=matrix)
    node.rotation, node.scale = node.rotation, node.scale
    assert np.array_equal(node.matrix, matrix)
    node.translation = 7, 8, 9
    assert np.array_equal(node.matrix[:3], np.column_stack([matrix[:3, :3], (7, 8, 9)]))


def test_a_mirror_outlasts_a_new_rotation():
    node = Node(matrix=vd.scaling((-2, 1, 1)))
    node.rotation = 0, 0, 0.5**0.5, 0.5**0.5
    np.testing.assert_allclose(node.matrix, TURN @ vd.scaling((-2, 1, 1)), atol=1e-12)


def test_a_node_follows_the_callers_translation_until_its_matrix_is_read():
    scene, pose = Scene(), np.eye(4)
    early, late = scene.add(PointLight(), pose=pose), scene.add(PointLight(), pose=pose)
    scene.get_pose(early)
    pose[:] = vd.translation((1, 1, 2)) @ TURN
    assert np.array_equal(scene.get_pose(early), np.eye(4))
    assert np.array_equal(scene.get_pose(late), vd.translation((1, 1, 2)))


def test_set_pose_keeps_the_array_and_hands_out_copies():
    scene, pose = Scene(), np.eye(4)
    node = scene.add(cube())
    scene.set_pose(node, pose)
    scene.get_pose(node)[:] = 0
    pose[0, 1] = 0.5
    assert np.array_equal(scene.get_pose(node), pose)
    assert pose[3, 3] == 1


def test_poses_and_bounds_follow_the_parents():
    scene = Scene()
    parent = scene.add(PointLight(), name=1, pose=TURN)
    child = scene.add(cube(), pose=vd.translation((5, 0, 0)) @ vd.scaling((2, 1, 1)), parent_name="1")
    scene.add(Mesh([]))
    assert parent.children == [child]
    np.testing.assert_allclose(scene.bounds, [(-1, 3, -1), (1, 7, 1)], atol=1e-12)
    parent.matrix = np.eye(4)
    child.mesh.primitives[0].positions[1, 2] = 3
    np.testing.assert_allclose([scene.centroid, scene.extents], [(5, 0, 1), (4, 2, 4)])
    assert scene.scale == pytest.approx(6)


def test_bounds_hold_turned_and_scaled_instances():
    poses = [vd.scaling(0.5), vd.translation((9, 0, 0)) @ vd.rotation((0, 0, 1), np.pi / 4)]
    root = np.sqrt(2)
    np.testing.assert_allclose(cube(poses=poses).bounds, [(-0.5, -root, -1), (9 + root, root, 1)], rtol=1e-6)


@pytest.mark.parametrize(
    "duplicate", [lambda scene: scene, copy.deepcopy, lambda scene: pickle.loads(pickle.dumps(scene))]
)
def test_sets_keep_the_order_of_insertion(duplicate):
    names = [str(number) for number in range(50)]
    scene = duplicate(Scene([Node(name, light=DirectionalLight(name=name)) for name in names]))
    for members in scene.nodes, scene.light_nodes, scene.lights, scene.get_nodes(), scene.nodes.copy():
        assert isinstance(members, set)
        assert [member.name for member in members] == names


def test_the_sets_are_live_and_may_be_changed_in_a_loop():
    scene = Scene([Node(mesh=cube()) for _ in range(5)])
    nodes = scene.mesh_nodes
    nodes.remove(hidden := next(iter(nodes)))
    for node in nodes:
        scene.remove_node(node)
    assert (list(nodes), list(scene.nodes)) == ([], [hidden])


def test_nodes_are_found_by_all_that_is_given():
    scene, mesh = Scene(), cube()
    mesh.name = "box"
    a, b, c = scene.add(mesh, "a"), scene.add(mesh, "b"), scene.add(PointLight(), "a")
    assert scene.get_nodes(name="a") == {a, c}
    assert scene.get_nodes(obj=mesh) == scene.get_nodes(obj_name="box") == {a, b}
    assert scene.get_nodes(name="a", obj=mesh) == scene.get_nodes(node=a) == {a}
    with pytest.raises(ValueError, match="2 are called 'a'"):
        scene.add(mesh, parent_name="a")


def test_removing_a_branch_hands_the_view_to_the_oldest_camera_left():
    scene, camera = Scene(), PerspectiveCamera(1)
    root = scene.add(cube())
    branch = scene.add(cube(), parent_node=root)
    first, second, third = scene.add(camera, parent_node=branch), scene.add(camera), scene.add(camera)
    assert scene.main_camera_node is first
    scene.remove_node(branch)
    assert (list(scene.nodes), root.children, branch.children) == ([root, second, third], [], [first])
    assert scene.main_camera_node is second
    with pytest.raises(ValueError, match="not a node of this scene"):
        scene.get_pose(first)


def test_a_refused_branch_leaves_the_scene_as_it_was():
    root = Node()
    scene = Scene([root])
    with pytest.raises(ValueError, match="only once"):
        scene.add_node(Node(children=[Node(), root]), root)
    with pytest.raises(ValueError, match="parent_node"):
        scene.add_node(Node(), Node())
    assert (scene.nodes, root.children) == ({root}, [])


def test_a_cycle_is_refused():
    a = Node()
    a.children.append(b := Node(children=[a]))
    with pytest.raises(ValueError, match="own ancestor"):
        Scene([a, b])


def test_a_chain_may_be_deeper_than_pythons_stack():
    node = leaf = Node()
    for _ in range(2000):
        node = Node(children=[node], translation=(1, 0, 0))
    scene = Scene([node])
    assert scene.get_pose(leaf)[0, 3] == 2000
    scene.remove_node(node)
    assert not scene.nodes
