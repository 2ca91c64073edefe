"""Reading a camera file of either format, and writing a model's cameras in both."""

import json
from collections import ChainMap
from collections.abc import Sequence
from pathlib import Path

from veduta import checks
from veduta.batch.rendering import nerf, opencv
from veduta.batch.rendering.fields import Fields, View
from veduta.errors import FileError
from veduta.files import FilePath, as_file_error, read_bytes
from veduta.scene import Camera, Scene

USUAL_SIZE = 512, 512
_FORMATS = {"transforms.json": nerf.can_hold, "cameras.json": opencv.can_hold}


def read_cameras(path: FilePath, size: tuple[int, int] | None = None) -> list[Camera]:
    """The cameras of a NeRF-style `transforms.json` or of a `cameras.json`, resized if `size` is given."""
    size = None if size is None else checks.size(size)
    try:
        document = json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise FileError(path, f"not valid JSON: {error}") from error
    key = "frames" if isinstance(document, dict) and "frames" in document else "cameras"
    entries = document.get(key) if isinstance(document, dict) else None
    if not (isinstance(entries, list) and entries):
        raise FileError(path, 'it has no cameras: expected a list of NeRF\'s "frames" or OpenCV "cameras"')
    cameras = []
    for number, entry in enumerate(entries):
        try:
            fields = ChainMap(checks.instance("it", entry, dict), document)
            if key == "frames":
                camera = nerf.camera_from(fields, size or USUAL_SIZE)
            else:
                camera = opencv.camera_from(fields)
        except (TypeError, ValueError) as error:
            raise FileError(path, f"{key}[{number}]: {error}") from error
        cameras.append(camera if size is None else camera.resized(size))
    return cameras


def files_left_out(cameras: Sequence[Camera]) -> list[str]:
    """The names of the files whose format cannot describe these cameras."""
    return [name for name, can_hold in _FORMATS.items() if not all(map(can_hold, cameras))]


def write_cameras(folder: Path, views: Sequence[View], scene: Scene, depth_scale: float | None) -> None:
    files = opencv.describe(views, depth_scale) | nerf.describe(views, scene, depth_scale)
    for name, fields in files.items():
        write_json(folder / name, fields)


def write_json(path: Path, fields: Fields) -> None:
    """Each key gets a line, and so does each object in a list: a view, or a node."""

    def text_of(value: object) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
        return json.dumps(value)

    lines = ",\n".join(f"  {json.dumps(key)}: {text_of(value)}" for key, value in fields.items())
    with as_file_error(path):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(f"{{\n{lines}\n}}\n".encode())
