"""veduta, through its public calls. Scenes go in as their files divide them: nothing is merged."""

import veduta as vd


def build(parts):
    scene = vd.Scene()
    for part in parts:
        mesh = vd.Mesh(part.vertices, part.faces)
        for pose in part.poses:
            scene.add(mesh, transform=pose)
    return scene


def pack(origins, directions):
    return origins, directions


def first_hit(scene, rays, index="bvh"):
    return vd.raycast(scene, *rays, index=index).distance


def occluded(scene, rays):
    return vd.occluded(scene, *rays)


def distance(scene, points):
    return vd.closest_point(scene, points).distance


def signed_distance(scene, points):
    return vd.signed_distance(scene, points)
