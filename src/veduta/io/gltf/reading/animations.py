"""glTF's animations, as `Clip` objects."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from veduta.io.gltf.reading.document import Document
from veduta.io.gltf.reading.record import Record
from veduta.io.gltf.vocabulary import INTERPOLATIONS
from veduta.scene import Clip, Node, Track

_WIDTHS = {"translation": 3, "rotation": 4, "scale": 3, "weights": 1}
_TRACK_BYTES = 512  # about what a track takes besides its keyframes


class Placed(NamedTuple):
    """What one of the file's nodes became."""

    node: Node
    holders: list[Node]  # those that show its mesh: itself, or one below it for each primitive or instance


def read_clips(document: Document, placed: Mapping[Record, Placed]) -> list[Clip]:
    """Every animation, in the file's order, without its channels for nodes of other scenes."""
    return [
        Clip(_tracks(document, animation, placed), animation.name)
        for animation in document.root.children("animations")
    ]


def _tracks(document: Document, animation: Record, placed: Mapping[Record, Placed]) -> Iterator[Track]:
    for channel in animation.children("channels"):
        target = channel.child("target")
        if (path := target.text("path")) not in _WIDTHS or "node" not in target:
            document.source.leave_out("animations of other things than transforms and weights")
        elif found := placed.get(document.follow(target, "node", "nodes")):
            nodes = [each for each in found.holders if each.morph] if path == "weights" else [found.node]
            if nodes:
                track = _track(
                    document, channel.follow("sampler", animation.children("samplers")), path, nodes[0]
                )
                document.charge(_TRACK_BYTES * len(nodes), channel)
                yield track
                yield from map(track.for_node, nodes[1:])


def _track(document: Document, sampler: Record, path: str, node: Node) -> Track:
    interpolation = sampler.choice("interpolation", INTERPOLATIONS, "LINEAR")
    times = document.array(sampler, "input", (1,))[:, 0]
    values = document.array(sampler, "output", (_WIDTHS[path],))
    width = len(node.weights) if path == "weights" and node.weights is not None else _WIDTHS[path]
    key = (3, width) if interpolation == "cubic" else (width,)
    if values.size != (expected := len(times) * width * (3 if interpolation == "cubic" else 1)):
        raise ValueError(
            f"{sampler.place} has {values.size} numbers of output for {len(times)} times; expected {expected}"
        )
    document.charge(8 * (times.size + values.size), sampler)
    with sampler.blamed():
        return Track(node, path, times, values.reshape(len(times), *key), interpolation)
