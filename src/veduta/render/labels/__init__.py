"""Ground truth beyond depth and ids: positions, normals, coordinates, albedo, labels and optical flow.

One stage works them all out from the hits at pixel centres. Only programs that ask for one load this.
"""

from veduta.render.labels.drawing import draw_labelled
from veduta.render.labels.precision import position_dtype

__all__ = ["draw_labelled", "position_dtype"]
