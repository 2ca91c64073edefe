"""What each of a page's messages does to the view."""

import re

from veduta.scene import Camera
from veduta.viewer.connection import Connection
from veduta.viewer.copying import python_for
from veduta.viewer.events import KeyEvent, PickEvent, PointerEvent
from veduta.viewer.picking import drawn_at, picked_at, pixel_at
from veduta.viewer.protocol import Message
from veduta.viewer.view import View

_MOVES = ("orbit", "pan", "zoom", "focus", "fit")


def act(view: View, page: Connection, message: Message) -> None:
    """On the viewer's thread, under its lock."""
    kind = message["type"]
    if "stamp" in message:  # Merging can put a later stamp before an earlier one.
        known = page.screen.stamp
        page.screen.stamp = message["stamp"] if known is None else max(known, message["stamp"])
    if kind == "shown":
        page.screen.acknowledge(message["serial"])
        return
    if kind == "size":
        page.size, page.backdrop = (message["width"], message["height"]), message["backdrop"]
    view.page_size = page.size or view.page_size
    if kind in _MOVES:
        _navigate(view, page, message)
    elif kind in _ACTIONS:
        _ACTIONS[kind](view, page, message)


def _navigate(view: View, page: Connection, message: Message) -> None:
    if not view.can_navigate:
        return
    scene, camera, navigator = view.shown(), _held_camera(view, page), view.navigator
    view.hover, page.screen.is_moving = None, True
    match message:
        case {"type": "orbit", "dx": dx, "dy": dy}:
            navigator.orbit(scene, camera, dx, dy)
        case {"type": "pan", "dx": dx, "dy": dy}:
            navigator.pan(camera, dx, dy, page.grip)
        case {"type": "zoom", "factor": factor, "x": x, "y": y}:
            navigator.zoom(scene, camera, factor, pixel_at(camera, x, y), _depth_at(page, camera, x, y))
            page.grip = None
        case {"type": "focus", "x": x, "y": y} if spot := drawn_at(scene, camera, pixel_at(camera, x, y)):
            navigator.focus(camera, spot.position)
        case {"type": "fit"}:
            navigator.fit(scene, camera)


def _held_camera(view: View, page: Connection) -> Camera:
    """The page's camera, made ready to move."""
    camera = view.camera(page.size)
    view.navigator.find_pivot(view.shown(), camera, _depth_at(page, camera, 0.5, 0.5))
    return camera


def _depth_at(page: Connection, camera: Camera, x: float, y: float) -> float | None:
    """From the latest picture, which costs nothing."""
    return page.screen.picture.depth_at(camera, x, y) if page.screen.picture else None


def _pointer(view: View, page: Connection, message: Message) -> None:
    camera, kind, x, y = view.camera(page.size), message["kind"], message["x"], message["y"]
    if kind != "move":
        page.grip = _depth_at(page, camera, x, y) if kind == "down" else None
    if kind == "leave":
        view.hover = None
    elif kind == "move" and not message["buttons"]:
        view.hover = drawn_at(view.shown(), camera, pixel_at(camera, x, y))
    view.emit("pointer", PointerEvent(kind, pixel_at(camera, x, y), message["buttons"]))


def _click(view: View, page: Connection, message: Message) -> None:
    camera, scene = view.camera(page.size), view.stage.source
    pixel = pixel_at(camera, message["x"], message["y"])
    spot = picked_at(view.shown(), camera, pixel)
    view.picked = spot if spot.node_id >= 0 else None
    if not view.is_measuring:
        view.selected = spot.node_id if view.picked else None
    elif view.picked:
        view.ends = [*view.ends, spot.position.copy()] if len(view.ends) == 1 else [spot.position.copy()]
    node = scene.node(spot.node_id) if spot.node_id in scene else None
    event = PickEvent(pixel, camera, node, spot.face_id, spot.position.copy(), spot.normal, spot.distance)
    view.emit("pick", event)


def _key(view: View, page: Connection, message: Message) -> None:
    view.emit("key", KeyEvent(message["key"], message["shift"], message["ctrl"], message["alt"]))


def _set(view: View, page: Connection, message: Message) -> None:
    name, value = message["name"], message["value"]
    match name:
        case "orthographic":
            if view.can_navigate:
                view.navigator.set_orthographic(view.shown(), _held_camera(view, page), value)
        case "measuring":
            view.is_measuring, view.ends = value, []
        case "playing":
            view.is_playing = value
        case "clip":
            if value < len(view.stage.source.clips):
                view.clip, view.time = value, 0.0
        case "selected":
            view.selected = value
            if view.picked and view.picked.node_id != value:
                view.picked = None
        case _:
            setattr(view, name, value)


def _visible(view: View, page: Connection, message: Message) -> None:
    # The page may be behind: the node can be gone.
    if message["node"] in (scene := view.stage.source):
        scene.node(message["node"]).visible = message["value"]


def _control(view: View, page: Connection, message: Message) -> None:
    try:
        control = view.controls[message["id"]]
        control.value = control.from_page(message["value"])
    except (IndexError, TypeError, ValueError):
        page.forget("controls")
    else:
        view.call(control.callback, control.value)


def _expand(view: View, page: Connection, message: Message) -> None:
    if (id := message["node"]) is None or id in view.stage.source:
        view.expansions[id] += 1


def _save(view: View, page: Connection, message: Message) -> None:
    stem = re.sub(r"[^\w-]+", "-", view.title).strip("-")[:100] or "veduta"
    page.save(view.plan(page.size or view.camera(None).size, page.backdrop), f"{stem}.png")


def _copy(view: View, page: Connection, message: Message) -> None:
    page.replies.append(({"type": "copied", "text": python_for(view.camera(page.size))}, None))


_ACTIONS = {
    "pointer": _pointer,
    "click": _click,
    "key": _key,
    "set": _set,
    "visible": _visible,
    "control": _control,
    "expand": _expand,
    "save": _save,
    "copy": _copy,
}
