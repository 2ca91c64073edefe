"""The formats: their extensions, the modules that read and write them, and how their files begin."""

import codecs
import importlib
import re
import zlib
from types import ModuleType
from typing import NamedTuple

from veduta import checks


class Format(NamedTuple):
    """`module`, under `veduta.io`, has `read(source)`, and `write(scene, target)` if `is_written`."""

    module: str
    is_written: bool = False

    def load(self) -> ModuleType:
        return importlib.import_module(f"veduta.io.{self.module}")


FORMATS = {
    "glb": Format("gltf", is_written=True),
    "gltf": Format("gltf"),
    "obj": Format("obj", is_written=True),
    "ply": Format("ply", is_written=True),
    "stl": Format("stl", is_written=True),
    "3mf": Format("threemf", is_written=True),
    "off": Format("off"),
    "dae": Format("collada"),
    "fbx": Format("fbx"),
    "xyz": Format("xyz"),
    "bpt": Format("bpt"),
    "npy": Format("volumes.npy"),
    "mhd": Format("volumes.metaimage"),
    "mha": Format("volumes.metaimage"),
    "nii": Format("volumes.nifti"),
    "nii.gz": Format("volumes.nifti"),
}
WRITTEN = [name for name, format in FORMATS.items() if format.is_written]

# What the start of each kind of file looks like, the surest first. XYZ is any table, so it has no mark.
_MARKS = {
    "glb": rb"glTF",
    "npy": rb"\x93NUMPY",
    "nii": rb"(?s).{344}n\+1\x00|.{4}n\+2\x00",
    "3mf": rb"PK\x03\x04",
    "fbx": rb"Kaydara FBX Binary|\s*; FBX",
    "ply": rb"(?i)\s*ply\s",
    "mha": rb"\s*(?:ObjectType|NDims)[ \t]*=",
    "gltf": rb'\s*\{\s*"',
    "dae": rb"(?s)\s*<.*?COLLADA",
    "stl": rb"(?is)\s*solid\b.*?\b(?:facet|endsolid)\b",
    "off": rb"(?:\s|#[^\r\n]*+)*+(?:ST)?C?N?OFF",
    "obj": rb"(?s)(?:.*?[\r\n])?[ \t]*(?:v[ \t]+[-+.\d]|mtllib[ \t])",
}
_MARKED_BYTES = 1 << 16


def named(format: object, allowed: list[str]) -> str:
    """A user's name for a format, such as "GLB" or ".glb", as a key of `FORMATS`."""
    return checks.choice("format", checks.instance("format", format, str).lower().lstrip("."), allowed)


def recognised(data: bytes) -> str | None:
    """The format of a file that has no name."""
    # A binary STL begins with anything at all, but its size follows from the count at byte 80.
    if len(data) == 84 + 50 * int.from_bytes(data[80:84], "little"):
        return "stl"
    if re.match(_MARKS["nii"], gunzipped_start(data)):
        return "nii.gz"
    start = data[:_MARKED_BYTES].removeprefix(codecs.BOM_UTF8)
    return next((name for name, mark in _MARKS.items() if re.match(mark, start)), None)


def gunzipped_start(data: bytes) -> bytes:
    """How a gzipped file's content begins. Empty for any other file."""
    try:
        return zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(data[:_MARKED_BYTES], 1024)
    except zlib.error:
        return b""
