"""Ray, distance and inside queries, on a mesh or a whole scene."""

from veduta.spatial.hits import AllHits, Hits
from veduta.spatial.inside import contains, signed_distance
from veduta.spatial.queries import closest_point, occluded, pick, raycast, raycast_all

__all__ = [
    "AllHits",
    "Hits",
    "closest_point",
    "contains",
    "occluded",
    "pick",
    "raycast",
    "raycast_all",
    "signed_distance",
]
