"""Calls whose work is a number of nodes: building scenes, editing them, and the first use after an edit."""

import itertools
from functools import cached_property

import numpy as np
import pyrender
import trimesh

import veduta as vd
from benchmarks.everyday.arrays import EYE, TURN, pickled, used

BOX = trimesh.creation.box((0.02, 0.03, 0.01))
VERTICES, FACES = np.array(BOX.vertices), np.array(BOX.faces, np.int32)
MESH, PEER_MESH = vd.Mesh(VERTICES, FACES), pyrender.Mesh.from_trimesh(BOX)
CAMERA = vd.Camera.perspective(vd.look_at(EYE, (0, 0, 0)), 0.8, (64, 64))
PAINTS = itertools.cycle([vd.Material(0.3), vd.Material(0.6)])


class Inputs:
    """Scenes of so many small boxes, already drawn and hit by a ray. `peer` is pyrender's."""

    largest_batch = 1  # since making an input edits the scene

    def __init__(self, count):
        self.title = f"{count:,} nodes"
        self.poses = np.tile(TURN, (count, 1, 1))
        self.poses[:, :3, 3] = np.random.default_rng(count).uniform(-1, 1, (count, 3))

    scene = cached_property(lambda self: used(used(shared(self.poses), picture), ray))
    nodes = cached_property(lambda self: self.scene.nodes)
    node = cached_property(lambda self: self.nodes[-1])
    added = property(lambda self: self.scene.add(MESH))
    spare = property(lambda self: used(self.added, lambda _: self.scene.snapshot()))
    moved = property(lambda self: used(self.scene, lambda _: move(self.node)))
    unseen = property(lambda self: distinct(self.poses[::10]))
    chain = cached_property(lambda self: used(chained(self.poses), picture))
    links = cached_property(lambda self: self.chain.nodes)
    peer = cached_property(lambda self: peer_shared(self.poses))
    peer_nodes = cached_property(lambda self: list(self.peer.nodes))
    peer_spare = property(lambda self: self.peer.add(PEER_MESH))

    @cached_property
    def animated(self):
        scene, keys = self.scene.copy(), [(0, 0, 0), (1, 0, 0)]
        scene.clips = [vd.Clip(vd.Track(node, "translation", [0, 1], keys) for node in scene.nodes[::10])]
        return used(scene, lambda scene: scene.at(0))


def shared(poses):
    scene = vd.Scene()
    for number, pose in enumerate(poses):
        scene.add(MESH, transform=pose, name=str(number))
    return scene


def peer_shared(poses):
    scene = pyrender.Scene()
    for number, pose in enumerate(poses):
        scene.add(PEER_MESH, pose=pose, name=str(number))
    return scene


def distinct(poses):
    scene = vd.Scene()
    for pose in poses:
        scene.add(vd.Mesh(VERTICES, FACES), transform=pose)
    return scene


def chained(poses):
    scene, node = vd.Scene(), None
    for pose in poses:
        node = scene.add(MESH, transform=pose, parent=node)
    return scene


def move(node, pose=TURN):
    node.transform = pose


def blink(node):
    node.visible = not node.visible


def paint(node):
    node.material = next(PAINTS)


def picture(scene, _edit=None):
    return vd.render(scene, CAMERA)


def ray(scene, _edit=None):
    return vd.raycast(scene, EYE, (0, 0, -1))


# fmt: off
ROWS = [
    ("Scene.add, all", lambda poses: shared(poses), lambda poses: peer_shared(poses)),
    ("Scene.add, a chain", lambda poses: chained(poses)),
    ("Scene.add, a scene", lambda scene: vd.Scene().add(scene)),
    ("Scene.nodes", lambda scene: scene.nodes),
    ("Scene.node, by name", lambda scene, node: scene.node(node.name),
     lambda peer: peer.get_nodes(name="1")),
    ("Scene.cameras, labels, hierarchy", lambda scene: (scene.cameras, scene.labels, scene.hierarchy)),
    ("Scene.copy", lambda scene: scene.copy()),
    ("Scene, pickled", lambda scene: pickled(scene)),
    ("Scene.bounds", lambda moved: moved.bounds),
    ("Scene.bounding_sphere", lambda moved: moved.bounding_sphere),
    ("Scene.to_mesh", lambda scene: scene.to_mesh()),
    ("Scene.at", lambda animated: animated.at(0.5).snapshot()),
    ("Camera.fit", lambda moved: vd.Camera.fit(moved, (64, 64))),
    ("Node.transform, all", lambda nodes, poses: list(map(move, nodes, poses)),
     lambda peer, peer_nodes, poses: list(map(peer.set_pose, peer_nodes, poses))),
    ("Scene.set_transforms", lambda scene, nodes, poses: scene.set_transforms(nodes, poses),
     lambda peer, peer_nodes, poses: list(map(peer.set_pose, peer_nodes, poses))),
    ("Node.trs", lambda node: node.trs),
    ("Node.bounding_sphere", lambda node: node.bounding_sphere),
    ("Node.world_transform, a chain", lambda links: (move(links[0]), [it.world_transform for it in links])),
    ("Node's relatives, a chain", lambda links: (links[0].subtree_ids, links[0].children, links[-1].parent)),
    ("picture", lambda scene: picture(scene)),
    ("picture, one moved", lambda scene, node: picture(scene, move(node))),
    ("picture, a chain's root moved", lambda chain, links: picture(chain, move(links[0]))),
    ("picture, one hidden", lambda scene, nodes: picture(scene, blink(nodes[0]))),
    ("picture, one painted", lambda scene, node: picture(scene, paint(node))),
    ("picture, one added", lambda scene: picture(scene, scene.add(MESH))),
    ("picture, one removed", lambda scene, spare: picture(scene, scene.remove(spare))),
    ("ray, one moved", lambda scene, node: ray(scene, move(node))),
    ("ray, one hidden", lambda scene, nodes: ray(scene, blink(nodes[0]))),
    ("ray, one removed", lambda scene, spare: ray(scene, scene.remove(spare))),
    ("Scene.remove", lambda scene, added: scene.remove(added),
     lambda peer, peer_spare: peer.remove_node(peer_spare)),
    # On a tenth as many nodes, each with a mesh of its own.
    ("distinct: Scene.add", lambda poses: distinct(poses[::10])),
    ("distinct: first bounds", lambda unseen: unseen.bounds),
    ("distinct: first picture", lambda unseen: picture(unseen)),
    ("distinct: first ray", lambda unseen: ray(unseen)),
]
# fmt: on
