"""`Stats`: what each stage of a frame kept, and how long it took."""

from dataclasses import dataclass
from typing import NamedTuple

from veduta.raster import drawing
from veduta.raster.pipeline import Report


class Trace(NamedTuple):
    """The raw figures of one view. They are put in order only if someone asks."""

    started: float
    report: Report | None  # the rasterizer's; the path tracer needs it only for depth and ids
    paths: int = 0
    tracing_seconds: float = 0.0
    preparing_seconds: float = 0.0  # the path tracer's, after depth and ids were drawn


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
    paths: (
        int  # that the path tracer followed; the other counts are then those of drawing depth and ids, or 0
    )
    #: "prepare" (packing what is new, and compiling), "cull", "bin", and "draw" (coverage and shading);
    #: with the path tracer, "trace" too.
    seconds: dict[str, float]


def summarise(traces: list[Trace]) -> Stats:
    reports = [trace.report for trace in traces if trace.report]
    paths = sum(trace.paths for trace in traces)

    def total(place: int) -> int:
        return sum(report.tally[place] for report in reports)

    clocks = [(trace.started, *trace.report.clock) for trace in traces if trace.report]
    stages = enumerate(("prepare", "cull", "bin", "draw"))
    seconds = {name: sum(clock[i + 1] - clock[i] for clock in clocks) for i, name in stages}
    if paths:
        seconds["prepare"] += sum(trace.preparing_seconds for trace in traces)
        seconds["trace"] = sum(trace.tracing_seconds for trace in traces)
    return Stats(
        nodes=sum(report.nodes for report in reports),
        triangles=sum(report.triangles for report in reports),
        clusters=sum(report.clusters for report in reports),
        nodes_in_view=total(drawing.NODES_IN_VIEW),
        clusters_in_view=total(drawing.CLUSTERS_IN_VIEW),
        clusters_clipped=total(drawing.CLUSTERS_CLIPPED),
        visits=total(drawing.CLUSTER_VISITS),
        visits_drawn=total(drawing.VISITS_DRAWN),
        triangles_drawn=total(drawing.TRIANGLES_DRAWN),
        paths=paths,
        seconds=seconds,
    )
