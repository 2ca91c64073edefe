"""Wireframes: each mesh is drawn a second time, as lines that keep its node's id."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.geometry import Mesh
from veduta.geometry.edges import Edges
from veduta.geometry.points import MAX_PIXELS
from veduta.render.remembering import remembered
from veduta.scene import Material, Scene
from veduta.scene.colors import Color, parse_color
from veduta.scene.packing import UNSEEN
from veduta.scene.snapshot import Layout, Snapshot


@dataclass(frozen=True)
class Wireframe:
    """How `render` draws the edges of meshes.

    Attributes:
        color: linear RGBA, shown as it is.
        width: in pixels.
        only: whether to leave the surfaces out. They still hide what is behind them.
    """

    color: Color = "#202020"
    width: float = 1.0
    only: bool = False

    def __post_init__(self) -> None:
        vars(self).update(
            color=parse_color("color", self.color),
            width=checks.number("width", self.width, 0, MAX_PIXELS, positive=True),
            only=checks.flag("only", self.only),
        )


_OVER, _ALONE = Wireframe(), Wireframe(only=True)

_Style = tuple[Wireframe, int]  # and the greatest node id that gets wires


class _WiredScene(Scene):
    """A view of a scene whose snapshots have wires. Nodes added to a copy of it get none."""

    __slots__ = ("_style",)
    _style: _Style

    def snapshot(self) -> Snapshot:
        return remembered(super().snapshot(), _wired_snapshot, self._style)

    def copy(self) -> Scene:
        return _wired(super().copy(), self._style)


def with_wireframe(scene: Scene, wireframe: object) -> Scene:
    """The scene to draw, for `render`'s `wireframe`."""
    if wireframe is None or (settings := _checked(wireframe)) is None:
        return scene
    return _wired(scene, (settings, int(scene.snapshot().layout.node_id.max(initial=-1))))


def _checked(wireframe: Any) -> Wireframe | None:
    if isinstance(wireframe, Wireframe):
        return wireframe
    if isinstance(wireframe, bool | np.bool_):
        return _OVER if wireframe else None
    if isinstance(wireframe, str) and wireframe == "only":
        return _ALONE
    try:
        return Wireframe(parse_color("its colour", wireframe))
    except (TypeError, ValueError) as error:
        raise type(error)(
            f'wireframe must be True, False, "only", a Wireframe or a colour, and {error}'
        ) from None


def _wired(scene: Scene, style: _Style) -> Scene:
    view = object.__new__(_WiredScene)
    for name in Scene.__slots__:
        if name != "__weakref__":
            setattr(view, name, getattr(scene, name))
    view._style = style
    return view


def _wired_snapshot(plain: Snapshot, style: _Style) -> Snapshot:
    layout, rows = remembered(plain.layout, _wired_layout, style)
    return Snapshot(
        layout, checks.read_only(plain.world_from_object.take(rows, axis=0)), plain.lights, plain.volumes
    )


def _wired_layout(plain: Layout, style: _Style) -> tuple[Layout, NDArray[np.intp]]:
    """Also gives, for each of its rows, the row of `plain` that places it."""
    (settings, last_id), rows = style, plain.rows()
    ink, sources, wires = Material(settings.color, unlit=True), list(range(len(rows))), []
    for index, (node, geometry, _) in enumerate(rows):
        if isinstance(geometry, Mesh) and node <= last_id:
            sources.append(index)
            wires.append((node, remembered(geometry, Edges, settings.width), ink))
            if settings.only:
                rows[index] = node, geometry, UNSEEN
    return Layout.of_rows([*rows, *wires]), np.array(sources, np.intp)
