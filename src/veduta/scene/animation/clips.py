"""Keyframes: a `Track` moves one property of one node, and a `Clip` plays tracks together."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from veduta import checks
from veduta.geometry.immutable import Derivable, Immutable

INTERPOLATIONS = ("step", "linear", "cubic")
_WIDTHS: dict[str, int | str] = {"translation": 3, "rotation": 4, "scale": 3, "weights": "targets"}
_LISTED = 20  # clips in an error message


class HasId(Protocol):
    """A `Node`."""

    @property
    def id(self) -> int: ...


def node_id(name: str, node: HasId | int) -> int:
    """The id of a node, which may be given by it."""
    try:
        return checks.integer(name, getattr(node, "id", node), 0)
    except TypeError:
        raise TypeError(f"{name} must be a Node or a node's id, got {checks.describe(node)}") from None


class Track(Immutable):
    """The keyframes of one property of one node. Before the first and after the last, it holds still.

    Attributes:
        node: the node's id, so the track serves a scene's copies too.
        property: "translation", "rotation", "scale", or "weights" of morph targets.
        times: (K,) seconds, in order. Two equal ones make a jump.
        values: (K, n); a rotation is a quaternion (x, y, z, w). For "cubic" it is (K, 3, n): each key's
            incoming tangent, value and outgoing tangent, with tangents in units per second.
        interpolation: "step", "linear" (along the shorter arc, for rotations) or "cubic" (Hermite).
    """

    node: int
    property: str
    times: NDArray[np.float64]
    values: NDArray[np.float64]
    interpolation: str

    def __init__(
        self,
        node: HasId | int,
        property: str,
        times: ArrayLike,
        values: ArrayLike,
        interpolation: str = "linear",
    ) -> None:
        width = _WIDTHS[checks.choice("property", property, _WIDTHS)]
        is_cubic = checks.choice("interpolation", interpolation, INTERPOLATIONS) == "cubic"
        seconds = checks.floats("times", times, ("K",))
        if len(seconds) == 0:
            raise ValueError("times is empty; expected at least one keyframe")
        if (goes_back := np.diff(seconds, prepend=seconds[0]) < 0).any():
            raise ValueError(
                f"times must not decrease, but {checks.first_where('times', seconds, goes_back)}"
            )
        keys = checks.floats(
            "values", values, (len(seconds), 3, width) if is_cubic else (len(seconds), width)
        )
        if property == "rotation" and not (is_turn := (keys[:, 1] if is_cubic else keys).any(axis=1)).all():
            raise ValueError(f"values[{is_turn.argmin()}] is zero; expected a quaternion (x, y, z, w)")
        vars(self).update(
            node=node_id("node", node),
            property=property,
            times=seconds,
            values=keys,
            interpolation=interpolation,
        )

    def for_node(self, node: HasId | int) -> "Track":
        """The same keyframes, for another node."""
        track = copy.copy(self)
        vars(track).update(node=node_id("node", node))
        return track

    def __repr__(self) -> str:
        return f"<Track: {self.property} of node {self.node}, {len(self.times)} {self.interpolation} keys>"


class Clip(Derivable):
    """Tracks that play together. Of two for the same property of a node, the later counts.

    Attributes:
        duration: the time of the last keyframe, in seconds.
    """

    tracks: tuple[Track, ...]
    name: str | None
    duration: float

    def __init__(self, tracks: Iterable[Track], name: str | None = None) -> None:
        if not isinstance(tracks, Iterable):
            raise TypeError(f"tracks must be a list of Tracks, got {checks.describe(tracks)}")
        members = tuple(checks.instance("each of tracks", track, Track) for track in tracks)
        duration = max([0.0, *(float(track.times[-1]) for track in members)])
        vars(self).update(tracks=members, name=checks.label("name", name), duration=duration, _derived={})

    def __repr__(self) -> str:
        name = "" if self.name is None else f" {self.name!r}"
        return f"<Clip{name}: {self.duration:g} s, {len(self.tracks)} tracks>"


ClipChoice: TypeAlias = int | str | Clip | Sequence[int | str | Clip]


def chosen_clips(clips: Sequence[Clip], choice: Any) -> list[Clip]:
    """Those of `clips` that a number, a name, a clip or a list of these stands for."""
    if isinstance(choice, Clip):
        return [choice]
    if isinstance(choice, list | tuple):
        return [clip for each in choice for clip in chosen_clips(clips, each)]
    if isinstance(choice, str):
        found = [clip for clip in clips if clip.name == choice]
    elif isinstance(choice, int | np.integer):
        found = [clips[int(choice)]] if 0 <= choice < len(clips) else []
    else:
        raise TypeError(
            f"clip must be a number, a name, a Clip or a list of them, got {checks.describe(choice)}"
        )
    if not found:
        raise ValueError(f"there is no clip {checks.describe(choice)}; the scene has {_listed(clips)}")
    return found


def renumbered_clip(clip: Clip, new_ids: Mapping[Any, int]) -> Clip:
    """The clip for copies of its nodes. Tracks of nodes that have no copy are dropped."""
    return Clip(
        [track.for_node(new_ids[track.node]) for track in clip.tracks if track.node in new_ids], clip.name
    )


def _listed(clips: Sequence[Clip]) -> str:
    entries = [
        f"{i}" if clip.name is None else f"{i} {clip.name!r}" for i, clip in enumerate(clips[:_LISTED])
    ]
    more = f" and {len(clips) - _LISTED} more" if len(clips) > _LISTED else ""
    return ", ".join(entries) + more or "none"
