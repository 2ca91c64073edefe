"""Ray, distance and inside queries, on a mesh or a whole scene."""

from veduta.spatial.hits import AllHits, Hits
from veduta.spatial.inside import contains, signed_distance
from veduta.spatial.kinds import BSP, BVH, IndexStats, Octree
from veduta.spatial.queries import closest_point, occluded, pick, raycast, raycast_all
from veduta.spatial.shapes import intersect_box, intersect_plane, intersect_sphere

__all__ = [
    "BSP",
    "BVH",
    "AllHits",
    "Hits",
    "IndexStats",
    "Octree",
    "closest_point",
    "contains",
    "intersect_box",
    "intersect_plane",
    "intersect_sphere",
    "occluded",
    "pick",
    "raycast",
    "raycast_all",
    "signed_distance",
]
