"""Jobs over many files, on this machine or on a Dask cluster."""

from veduta.batch.errors import BatchError
from veduta.batch.mapping import map
from veduta.batch.rendering.api import render
from veduta.batch.rendering.cameras import read_cameras
from veduta.batch.summaries import Summary
from veduta.render.baking import Radiosity

__all__ = ["BatchError", "Radiosity", "Summary", "map", "read_cameras", "render"]
