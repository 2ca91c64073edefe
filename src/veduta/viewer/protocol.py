"""What a page may say. Nothing that it sends is used before it has passed through here."""

import re
import reprlib
from collections.abc import Callable
from typing import Any

Message = dict[str, Any]
_Test = Callable[[Any], bool]

METHODS = ("raster", "path", "radiosity")
OUTPUTS = ("color", "depth", "normal", "ids", "wireframe")
SHADINGS = (None, "flat", "gouraud", "phong", "pbr")
MAX_SIDE, MAX_PIXELS = 8192, 2**25
#: Of a position or a move, in pictures: a drag may go on far outside a small one.
MAX_REACH = 1e4
MAX_ZOOM = 1e6


class BadMessage(ValueError):
    """A message that no page of the viewer's would send."""


def _number(low: float, high: float) -> _Test:
    return lambda value: type(value) in (int, float) and low <= value <= high


def _integer(low: int, high: int) -> _Test:
    return lambda value: type(value) is int and low <= value <= high


def _one_of(*options: object) -> _Test:
    return lambda value: any(type(value) is type(each) and value == each for each in options)


def _text(pattern: str) -> _Test:
    return lambda value: isinstance(value, str) and re.fullmatch(pattern, value, re.DOTALL) is not None


def _or_null(test: _Test) -> _Test:
    return lambda value: value is None or test(value)


_FLAG, _ID, _SIDE = _one_of(False, True), _integer(0, 2**31 - 1), _integer(1, MAX_SIDE)
_FRACTION, _FINITE, _LABEL = _number(-MAX_REACH, MAX_REACH), _number(-1e30, 1e30), _text(".{0,1000}")


def _is_control_value(value: object) -> bool:
    if isinstance(value, list):
        return len(value) == 3 and all(map(_FINITE, value))
    return _FLAG(value) or _FINITE(value) or _LABEL(value)


_SETTINGS: dict[str, _Test] = {
    "method": _one_of(*METHODS),
    "output": _one_of(*OUTPUTS),
    "shading": _one_of(*SHADINGS),
    "orthographic": _FLAG,
    "measuring": _FLAG,
    "time": _number(0, 1e30),
    "clip": _ID,
    "playing": _FLAG,
    "slice_axis": _one_of(None, 0, 1, 2),
    "slice": _number(0, 1),
    "selected": _or_null(_ID),
}
_PLACE, _MOVE = {"x": _FRACTION, "y": _FRACTION}, {"dx": _FRACTION, "dy": _FRACTION}
_FIELDS: dict[str, dict[str, _Test]] = {
    "size": {"width": _SIDE, "height": _SIDE, "backdrop": _text("#[0-9a-fA-F]{6}")},
    "shown": {"serial": _integer(0, 2**53)},
    "orbit": _MOVE,
    "pan": _MOVE,
    "zoom": {"factor": _number(1 / MAX_ZOOM, MAX_ZOOM), **_PLACE},
    "focus": _PLACE,
    "fit": {},
    "pointer": {"kind": _one_of("move", "down", "up", "leave"), **_PLACE, "buttons": _integer(0, 255)},
    "click": _PLACE,
    "key": {"key": _text(".{1,32}"), "shift": _FLAG, "ctrl": _FLAG, "alt": _FLAG},
    "set": {"name": _one_of(*_SETTINGS), "value": lambda value: True},  # tested by its name
    "visible": {"node": _ID, "value": _FLAG},
    "control": {"id": _ID, "value": _is_control_value},
    "expand": {"node": _or_null(_ID)},
    "save": {},
    "copy": {},
}


def checked(message: object) -> Message:
    """A copy of a decoded message that has just the fields of its type, each within bounds."""
    if not isinstance(message, dict):
        raise BadMessage(f"a message must be an object, got {type(message).__name__}")
    if not isinstance(kind := message.get("type"), str) or kind not in _FIELDS:
        raise BadMessage(f"a message's type must be one of {', '.join(_FIELDS)}")
    fields = _FIELDS[kind] | ({"stamp": _FINITE} if "stamp" in message else {})
    if len(message) != len(fields) + 1 or not all(name in message for name in fields):
        raise BadMessage(f"a {kind} message has just these fields: {', '.join(['type', *fields])}")
    for name, test in fields.items():
        _require(test, message[name], f"{name} of a {kind} message")
    if kind == "set":
        _require(_SETTINGS[message["name"]], message["value"], message["name"])
    if kind == "size" and message["width"] * message["height"] > MAX_PIXELS:
        raise BadMessage(f"a picture may have at most {MAX_PIXELS:,} pixels")
    return dict(message)


def _require(test: _Test, value: object, name: str) -> None:
    if not test(value):
        # Python refuses to print integers of thousands of digits, wherever they are nested.
        is_printable = isinstance(value, str | float) or _FINITE(value)
        raise BadMessage(f"bad {name}: {reprlib.repr(value) if is_printable else type(value).__name__}")
