"""`Stats`: what each stage of a frame kept, and how long it took."""

from dataclasses import dataclass

from veduta.raster import drawing
from veduta.raster.pipeline import Report

#: The raw figures of one view, and when it was begun. They are put in order only if someone asks.
Trace = tuple[float, Report]


@dataclass(frozen=True)
class Stats:
    """Counts for each stage in turn, and seconds.

    A cluster is up to 32 neighbouring triangles, segments or points. A visit is one cluster in one tile.
    """

    nodes: int  # visible ones with something to draw
    triangles: int
    clusters: int
    nodes_in_view: int
    clusters_in_view: int
    clusters_clipped: int
    visits: int
    visits_drawn: int  # the rest were hidden, and hierarchical depth knew it
    triangles_drawn: int  # facing the right way, and near a sample; once for each tile
    #: "prepare" (packing what is new, and compiling), "cull", "bin", and "draw" (coverage and shading).
    seconds: dict[str, float]


def summarise(traces: list[Trace]) -> Stats:
    def total(place: int) -> int:
        return sum(report.tally[place] for _, report in traces)

    clocks = [(started, *report.clock) for started, report in traces]
    stages = enumerate(("prepare", "cull", "bin", "draw"))
    return Stats(
        nodes=sum(report.nodes for _, report in traces),
        triangles=sum(report.triangles for _, report in traces),
        clusters=sum(report.clusters for _, report in traces),
        nodes_in_view=total(drawing.NODES_IN_VIEW),
        clusters_in_view=total(drawing.CLUSTERS_IN_VIEW),
        clusters_clipped=total(drawing.CLUSTERS_CLIPPED),
        visits=total(drawing.CLUSTER_VISITS),
        visits_drawn=total(drawing.VISITS_DRAWN),
        triangles_drawn=total(drawing.TRIANGLES_DRAWN),
        seconds={name: sum(clock[i + 1] - clock[i] for clock in clocks) for i, name in stages},
    )
