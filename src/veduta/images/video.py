"""Saving a run of pictures as GIF, WebP, MP4 or numbered files. One picture is held for each thread."""

import io
import itertools
import os
import re
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, TypeVar

import numpy as np
from numpy.typing import NDArray

from veduta import checks
from veduta.errors import FileError
from veduta.files import FilePath, as_file_error, atomic_write, extension
from veduta.images.rgbx import over_white
from veduta.images.writing import write_image
from veduta.simd import get_threads
from veduta.simd.jobs import side_by_side

Pictures = Iterator[NDArray[np.uint8]]
_Result = TypeVar("_Result")

MIN_FPS, MAX_FPS = 0.01, 1000.0
_MAX_GIF_FPS = 50  # Browsers show a frame that is due for less than 2/100 s for 1/10 s.

_STILLS = (".png", ".jpg", ".jpeg")
_NUMBER = re.compile(r"%(0[1-9])?d")


def write_video(path: FilePath, frames: Iterable[Any], *, fps: float = 25) -> None:
    """Save frames, each a `Frame` or (H, W, 4) uint8 RGBA, in the format that the extension names.

    ".gif" and ".webp" loop for ever. ".mp4" needs the program `ffmpeg`. ".png" and ".jpg" give a file for
    each frame, numbered from 0: `out.png` becomes `out.0000.png`, unless the name has a field like `%03d`.
    Such a field makes numbered files of ".webp" too. Their folder is made if it is missing.
    """
    check_video_path(path, fps)
    pictures = _checked(frames)
    pictures = itertools.chain([next(pictures)], pictures)
    if _is_numbered(path):
        with as_file_error(path):
            os.makedirs(os.path.dirname(path) or os.curdir, exist_ok=True)
        for number, picture in enumerate(pictures):
            write_image(_numbered(path, number), picture)
    else:
        with atomic_write(path) as file:
            _WRITERS[extension(path)](file, pictures, float(fps))


def check_video_path(path: FilePath, fps: float = 25) -> None:
    """Raise unless `write_video` can write this format at this rate: a check to make before rendering."""
    kind = extension(path)
    if kind not in (*_WRITERS, *_STILLS):
        raise FileError(
            path, f"cannot write this kind of video; expected one of {', '.join([*_WRITERS, *_STILLS])}"
        )
    checks.number("fps", fps, MIN_FPS, MAX_FPS)
    if kind == ".gif":
        checks.number("fps, for a GIF,", fps, maximum=_MAX_GIF_FPS)
    if kind == ".mp4" and _find_ffmpeg() is None:
        raise FileError(
            path, "MP4 needs the program ffmpeg, which is not on PATH; .gif and .webp need nothing"
        )


def _checked(frames: Iterable[Any]) -> Pictures:
    if not np.iterable(frames):
        raise TypeError(f"frames must be pictures, one after another, got {checks.describe(frames)}")
    shape = None
    for number, frame in enumerate(frames):
        picture = checks.array(
            f"frames[{number}]", frame.color if hasattr(frame, "outputs") else frame, ("H", "W", 4)
        )
        if picture.dtype != np.uint8:
            raise ValueError(f"frames[{number}] must be of uint8, got {picture.dtype}")
        checks.size(picture.shape[1::-1])
        if picture.shape != (shape := shape or picture.shape):
            raise ValueError(
                f"frames[{number}] has shape {picture.shape}; expected {shape}, as frames[0] has"
            )
        yield picture
    if shape is None:
        raise ValueError("frames is empty; expected at least one picture")


def _is_numbered(path: FilePath) -> bool:
    has_field = _NUMBER.search(os.path.basename(path)) is not None
    return extension(path) in _STILLS or (extension(path) == ".webp" and has_field)


def _numbered(path: FilePath, number: int) -> str:
    folder, name = os.path.split(path)
    name, fields = _NUMBER.subn(lambda field: field[0] % number, name)
    stem, suffix = os.path.splitext(name)
    return os.path.join(folder, name if fields else f"{stem}.{number:04}{suffix}")


def _delay(number: int, fps: float, ticks_per_second: int) -> int:
    """How many ticks a frame is shown for. Rounding its start and its end keeps errors from adding up."""
    start, end = (int(each * ticks_per_second / fps + 0.5) for each in (number, number + 1))
    return end - start


def _each_side_by_side(job: Callable[[NDArray[np.uint8]], _Result], pictures: Pictures) -> Iterator[_Result]:
    """They are copied, since their maker may draw the next in the same array."""
    while some := [picture.copy() for picture in itertools.islice(pictures, get_threads())]:
        yield from side_by_side(job, some)


def _write_gif(file: BinaryIO, pictures: Pictures, fps: float) -> None:
    """GIF's transparency is all or nothing, which would fray every edge, so the pictures get white behind."""
    from PIL import GifImagePlugin, Image

    images = _each_side_by_side(lambda picture: Image.fromarray(over_white(picture)).quantize(256), pictures)
    for number, image in enumerate(images):
        if number == 0:
            file.writelines(GifImagePlugin.getheader(image, info={"loop": 0})[0])
        milliseconds = 10 * _delay(number, fps, 100)
        file.writelines(GifImagePlugin.getdata(image, duration=milliseconds, include_color_table=True))
    file.write(b";")


def _write_webp(file: BinaryIO, pictures: Pictures, fps: float) -> None:
    """Still pictures in WebP's container for animations (RFC 9649). Pillow's own would hold them all."""
    has_alpha, is_animation, replaces_canvas = 0x10, 0x02, 0x02
    first = next(pictures)
    extent = _uint24(first.shape[1] - 1) + _uint24(first.shape[0] - 1)
    file.write(b"RIFF\0\0\0\0WEBP")
    file.write(_chunk(b"VP8X", struct.pack("<I", has_alpha | is_animation) + extent))
    file.write(_chunk(b"ANIM", bytes(6)))  # a transparent canvas, and no end to the loops
    for number, still in enumerate(_each_side_by_side(_webp_chunks, itertools.chain([first], pictures))):
        header = bytes(6) + extent + _uint24(_delay(number, fps, 1000)) + bytes([replaces_canvas])
        file.write(_chunk(b"ANMF", header + still))
        if file.tell() >= 2**32:
            raise OSError("a WebP file cannot be larger than 4 GiB")
    size = file.tell()
    file.seek(4)
    file.write(struct.pack("<I", size - 8))


def _webp_chunks(picture: NDArray[np.uint8]) -> bytes:
    """A still WebP file without its 12 bytes of header, and the 18 more that one with alpha has."""
    from PIL import Image

    Image.fromarray(picture).save(file := io.BytesIO(), "WEBP", quality=90, method=2)
    still = file.getvalue()
    return still[30:] if still[12:16] == b"VP8X" else still[12:]


def _chunk(kind: bytes, contents: bytes) -> bytes:
    return kind + struct.pack("<I", len(contents)) + contents + bytes(len(contents) % 2)


def _uint24(value: int) -> bytes:
    return value.to_bytes(3, "little")


def _find_ffmpeg() -> str | None:
    import shutil

    return shutil.which("ffmpeg")


def _write_mp4(file: BinaryIO, pictures: Pictures, fps: float) -> None:
    import subprocess
    import tempfile

    first = next(pictures)
    command = [_find_ffmpeg() or "ffmpeg", *_ffmpeg_arguments(first.shape[1], first.shape[0], fps, file.name)]
    # Its messages go to a file: a pipe that nobody reads would fill up and stall it.
    with tempfile.TemporaryFile() as log:
        # In a session of its own it outlives the terminal's Ctrl-C, and can finish the frames so far.
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        )
        try:
            is_fed = _feed(process.stdin, itertools.chain([first], pictures))
            process.communicate()
        except BaseException:
            process.kill()
            process.communicate()
            raise
        if process.returncode or not is_fed:
            log.seek(0)
            said = log.read(400).decode(errors="replace").strip().splitlines()
            raise OSError(f"ffmpeg failed: {said[0] if said else f'exit status {process.returncode}'}")


def _feed(pipe: Any, pictures: Pictures) -> bool:
    """Whether the reader took all the pictures."""
    for picture in pictures:
        try:
            pipe.write(over_white(picture).data)
        except OSError:
            return False
    return True


def _ffmpeg_arguments(width: int, height: int, fps: float, target: str) -> list[str]:
    # Players want 4:2:0, which needs even sides, and guess the colours wrongly unless they are told.
    filters = "pad=ceil(iw/2)*2:ceil(ih/2)*2:color=white,scale=out_color_matrix=bt709,format=yuv420p"
    return [
        *("-loglevel", "error", "-y"),
        *("-f", "rawvideo", "-pixel_format", "rgb24", "-video_size", f"{width}x{height}"),
        *("-framerate", f"{fps:f}", "-i", "pipe:0", "-vf", filters),
        *("-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "iec61966-2-1"),
        # With the prefix, no name can be taken for an option or a protocol.
        *("-movflags", "+faststart", "-f", "mp4", f"file:{target}"),
    ]


_WRITERS = {".gif": _write_gif, ".webp": _write_webp, ".mp4": _write_mp4}
