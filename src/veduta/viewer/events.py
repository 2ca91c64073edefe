"""What callbacks are given."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from veduta.scene import Camera, Node

Pixel = tuple[float, float]


@dataclass(frozen=True)
class KeyEvent:
    """A key was pressed. `key` is as the browser names it: "a", "A", "ArrowLeft"."""

    key: str
    shift: bool = False
    ctrl: bool = False
    alt: bool = False


@dataclass(frozen=True)
class PointerEvent:
    """The mouse or a finger did something.

    Attributes:
        kind: "move", "down", "up" or "leave".
        pixel: (x, y) in the picture of `viewer.camera`, with centres at integers.
        buttons: the sum of those held: 1 for the left, 2 for the right and 4 for the middle one.
    """

    kind: str
    pixel: Pixel
    buttons: int


@dataclass(frozen=True, eq=False)
class PickEvent:
    """What a pixel of `camera` shows. On a mesh, the values are those of `pick`.

    Attributes:
        node: None for a miss.
        face_id: the row of the node's faces, segments or points; -1 for a miss or a volume.
        position: (3,) in the world; NaN for a miss.
        normal: (3,) of the face's front, or the picture's behind a cut-out; NaN unless a mesh was hit.
        distance: along the pixel's ray; inf for a miss.
    """

    pixel: Pixel
    camera: Camera
    node: Node | None
    face_id: int
    position: NDArray[np.float64]
    normal: NDArray[np.float32]
    distance: float
