"""Parsers for option values. Each raises `click.BadParameter`, which is wrong usage: status 2."""

import os
import re
from pathlib import Path

import click

from veduta.render.views import OUTPUTS as _ALL

# Flow is from one scene and camera to another, and a command has only one of each.
_FLOWS = ("flow", "flow_valid")
OUTPUTS = tuple(name for name in _ALL if name not in _FLOWS)


def parse_size(text: str) -> tuple[int, int]:
    """`1024x768` as (width, height)."""
    match = re.fullmatch(r"(\d+)[xX×](\d+)", text.strip())
    if match is None:
        raise click.BadParameter(f"{text!r} is not WIDTHxHEIGHT, such as 1024x768")
    return int(match[1]), int(match[2])


def parse_bytes(text: str) -> int:
    """`4GB` or `512MiB` as a count of bytes. A bare number is refused, since no unit is the obvious one."""
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([kmgt])(i?)b?", text.strip().lower())
    if match is None:
        raise click.BadParameter(f"{text!r} is not a size with a unit, such as 4GB or 512MiB")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** (1 + "kmgt".index(match[2])))


def parse_outputs(text: str) -> tuple[str, ...]:
    """`color,depth` as a tuple of distinct names."""
    names = tuple(dict.fromkeys(name.strip() for name in text.split(",")))
    for name in names:
        if name in _FLOWS:
            raise click.BadParameter(
                f"{name} needs a second scene or camera, so ask for it in Python: "
                "vd.render(scene, camera, outputs='flow', flow_to=(later_scene, later_camera))"
            )
        if name not in OUTPUTS:
            raise click.BadParameter(f"{name!r} is not one of {', '.join(OUTPUTS)}")
    return names


def parse_background(text: str) -> str | Path | tuple[float, ...] | None:
    """A CSS colour as `#rrggbb`, `r,g,b` as linear numbers, an image's path, or a keyword."""
    if text.lower() == "transparent":
        return None
    if text.lower() == "environment":
        return "environment"
    if re.fullmatch(r"\.[a-zA-Z]+", os.path.splitext(text)[1]):
        return Path(text)
    try:
        if "," in text and "(" not in text:
            return tuple(map(float, text.split(",")))
        from PIL import ImageColor

        return "#" + bytes(ImageColor.getrgb(text)).hex()
    except ValueError:
        raise click.BadParameter(
            f"{text!r} is not a colour, such as white, '#336699' or 0.1,0.2,0.3, "
            "nor an image file, environment or transparent"
        ) from None


def parse_camera(text: str) -> int | str:
    """The number of one of the file's cameras, or `fit`."""
    if text != "fit" and not text.isdecimal():
        raise click.BadParameter(f"{text!r} is neither a camera's number, from 0, nor 'fit'")
    return text if text == "fit" else int(text)
