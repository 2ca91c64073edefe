"""What the stages of one frame share."""

from typing import Annotated

from veduta.raster.clipping import Spill
from veduta.raster.hits import MAX_BLOCKS, Tile
from veduta.raster.lens import MAX_PLANES, Lens
from veduta.raster.placing import Placement
from veduta.scene.clusters import CLUSTER_BITS
from veduta.scene.packing import Instance
from veduta.simd import (
    Array,
    Byte,
    Exact4,
    ExactMatrix,
    Int32,
    Reference,
    Scratch,
    Single,
    Stage,
    Struct,
    UInt16,
    Uniform3,
    Vec3,
    inlined,
)

# The places in `Drawing.tally`.
SPILLS, NODES_IN_VIEW, CLUSTERS_IN_VIEW, CLUSTERS_CLIPPED, CLUSTER_VISITS, VISITS_DRAWN, TRIANGLES_DRAWN = (
    range(7)
)
TALLIES = 7

# The phases in which a tile draws its clusters.
SURFACES, OVERLAYS, SEE_THROUGH = range(3)


class Cursor(Struct):
    position: int  # in `Drawing.in_view`


class Sighting(Struct):
    """A cluster that is in view."""

    instance: Int32
    spill: Int32  # the last link of its clipped triangles, or -1 if it needs no clipping; marks keep no links
    nearness: Single  # the greatest of any of its points
    rank: Int32  # the same as an integer, roughly its logarithm
    kind: Int32  # its instance's
    radius: Single  # of marks: the greatest, in pixels
    phase: Byte
    left: UInt16  # the pixels that it may touch, inclusive
    top: UInt16
    right: UInt16
    bottom: UInt16


class Cone(Struct):
    """The directions of a cluster: see `bent.cones`."""

    axis: Uniform3
    radius: Single


class Aim(Struct):
    """Where the samples of a tile look, through a bent lens."""

    longest: Single
    directions: Annotated[Array[Vec3], MAX_PLANES * MAX_BLOCKS]  # [block][plane]: the point at depth 1


class Drawing(Scratch):
    """A frame's inputs and working memory.

    Clusters are numbered through all instances, and triangles through all clusters. Culling is split into
    chunks, each a run of those clusters. Binning and drawing are split into bands, each a run of tiles.
    """

    lens: Reference[Lens]
    pose: ExactMatrix  # world_from_view
    instances: Array[Instance]
    world_from_object: Array[Exact4]
    clusters: int
    layering: Stage  # draws a tile's see-through clusters: see `layers`
    # For points, lines and decals: see `overlays`.
    cull_marks: int
    overlay: Stage
    layer_overlays: Stage
    retouch_layers: int
    # For a bent lens: see `bent`.
    cull_bent: int
    draw_bent: int
    layer_bent: int
    chunks: int
    first_tile: int  # of the band
    end_tile: int
    tally: Annotated[Array[int], TALLIES]

    tiles: Array[Tile]  # by worker
    placements: Array[Placement]  # by instance
    sightings: Array[Sighting]  # by cluster; only those in view are written
    spills: Array[Spill]
    in_view: Array[Int32]  # each chunk's clusters in view, from its own first place on, ended by -1
    cursors: Array[int]  # [chunk][tile]: first how many entries it has there, then where the next goes
    tile_starts: Array[int]  # where each tile's entries begin, and where the band's end
    entries: Array[Int32]  # the band's clusters, tile by tile; then as much room again, for sorting
    # For a bent lens.
    aims: Array[Aim]  # by worker
    cones: Array[Cone]  # by cluster, like `sightings`


@inlined
def owner(drawing: Drawing, triangle: int) -> int:
    """The instance that a drawn triangle belongs to."""
    return drawing.sightings[triangle >> CLUSTER_BITS].instance
