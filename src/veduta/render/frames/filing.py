"""Saving all of a frame's outputs, each without loss, in as many files as that takes."""

import os

from veduta.files import FilePath, extension
from veduta.render.frames.frame import Frame
from veduta.render.frames.saving import CONTAINERS


def usual_outputs(kind: str) -> tuple[str, ...]:
    """What to render for a file with this extension, unless the user says."""
    return ("color", "radiance") if kind == ".exr" else ("color",)


def save_outputs(
    frame: Frame, path: FilePath, depth_scale: float | None = None, previews: bool = False
) -> dict[str, str]:
    """Save to `path` what it can hold, and the rest beside it as `.NAME.npy`. Returns each output's file.

    Args:
        depth_scale: saves depth times this as a 16-bit `.depth.png`.
        previews: also saves all outputs but colour as `.NAME.preview.png`.
    """
    path = os.fspath(path)
    stem, kind = os.path.splitext(path)[0], extension(path)
    if kind in CONTAINERS or (kind == ".npy" and len(frame.outputs) == 1 and depth_scale is None):
        files = dict.fromkeys(frame.outputs, path)
        frame.save(path)
    else:
        files = {name: path if name == "color" else f"{stem}.{name}.npy" for name in frame.outputs}
        others = list(files)
        # This goes first: if it overflows, nothing has been written.
        if depth_scale is not None:
            files["depth"] = f"{stem}.depth.png"
            frame.save(files["depth"], "depth", scale=depth_scale)
            others.remove("depth")
        for name in others:
            frame.save(files[name], name)
    for name in frame.outputs:
        if previews and name != "color":
            frame.save(f"{stem}.{name}.preview.png", name, preview=True)
    return files
