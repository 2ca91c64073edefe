"""XYZ: a table of numbers with a row for each point."""

from veduta.io.indexed import as_scene
from veduta.io.source import Source
from veduta.io.xyz.columns import as_vertices
from veduta.io.xyz.table import read_table
from veduta.scene import Scene

__all__ = ["read"]


def read(source: Source) -> Scene:
    scene = as_scene(source, as_vertices(source, read_table(source.data)), [])
    scene.up = "z"
    return scene
