"""What the two formats of camera files have in common."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from veduta import checks
from veduta.scene import Camera

Fields = dict[str, Any]


class View(NamedTuple):
    """A camera, and for each output the name of the file that holds what it saw."""

    camera: Camera
    files: dict[str, str]

    @property
    def main_file(self) -> str:
        return self.files.get("color") or next(iter(self.files.values()))


def required(fields: Mapping[str, Any], key: str) -> Any:
    if key not in fields:
        raise ValueError(f"it has no {key}")
    return fields[key]


def size_of(fields: Mapping[str, Any], width: str, height: str) -> tuple[int, int]:
    """Converters from COLMAP write whole numbers as 1080.0."""
    sides = (required(fields, width), required(fields, height))
    return checks.size([int(x) if isinstance(x, float) and x.is_integer() else x for x in sides])
