"""`Annotation`: how much of a node is seen, and where it would be if nothing hid it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

#: (left, top, right, bottom), around the pixels `[top:bottom, left:right]`.
Box = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class Annotation:
    """One node in one view. "Whole" means with all other nodes taken away, but still within the picture.

    Attributes:
        box, whole_box: (left, top, right, bottom) around `[top:bottom, left:right]`; None if empty.
        cropped_mask, cropped_whole_mask: the parts of the two masks that lie in `whole_box`.
        size: the picture's (width, height).
    """

    box: Box | None
    whole_box: Box | None
    cropped_mask: NDArray[np.bool_] = field(repr=False)
    cropped_whole_mask: NDArray[np.bool_] = field(repr=False)
    size: tuple[int, int]

    @property
    def mask(self) -> NDArray[np.bool_]:
        """(H, W): where the node is seen."""
        return self._uncropped(self.cropped_mask)

    @property
    def whole_mask(self) -> NDArray[np.bool_]:
        """(H, W): where it would be seen."""
        return self._uncropped(self.cropped_whole_mask)

    @property
    def area(self) -> int:
        """The number of pixels in `mask`."""
        return int(np.count_nonzero(self.cropped_mask))

    @property
    def whole_area(self) -> int:
        """The number of pixels in `whole_mask`."""
        return int(np.count_nonzero(self.cropped_whole_mask))

    @property
    def visible_fraction(self) -> float:
        """`area` over `whole_area`; 0 for a node that is not in the picture."""
        return self.area / max(self.whole_area, 1)

    @property
    def touches_edge(self) -> bool:
        """Whether `whole_mask` reaches the picture's edge, so that more of the node may lie beyond it."""
        edges = (0, 0, *self.size)
        return self.whole_box is not None and any(a == b for a, b in zip(self.whole_box, edges, strict=True))

    def _uncropped(self, cropped: NDArray[np.bool_]) -> NDArray[np.bool_]:
        mask = np.zeros(self.size[::-1], bool)
        mask[pixels_in(self.whole_box)] = cropped
        return mask


def annotation(
    mask: NDArray[np.bool_], whole: NDArray[np.bool_], left: int, top: int, size: tuple[int, int]
) -> Annotation:
    """From the masks of a part of the picture, which starts at (`left`, `top`)."""
    box, whole_box = box_around(mask), box_around(whole)
    tight = pixels_in(whole_box)
    return Annotation(
        _moved(box, left, top), _moved(whole_box, left, top), mask[tight].copy(), whole[tight].copy(), size
    )


def mask_of(node_id: NDArray[np.int32], ids: list[int]) -> NDArray[np.bool_]:
    if len(ids) == 1:
        return np.equal(node_id, ids[0])
    is_one_of = np.zeros(max(ids, default=0) + 2, bool)
    is_one_of[ids] = True
    # Taken as unsigned, −1 is clipped to the last entry, as every greater id is.
    return is_one_of.take(node_id.view(np.uint32), mode="clip")


def box_around(mask: NDArray[np.bool_]) -> Box | None:
    # Searching bytes stops at the first find, and from either end, which NumPy does not.
    pixels, width = mask.tobytes(), mask.shape[1]
    if (first := pixels.find(1)) < 0:
        return None
    top, bottom = first // width, pixels.rfind(1) // width + 1
    columns = np.logical_or.reduce(mask[top:bottom]).tobytes()
    return columns.find(1), top, columns.rfind(1) + 1, bottom


def pixels_in(box: Box | None) -> tuple[slice, slice]:
    left, top, right, bottom = box or (0, 0, 0, 0)
    return slice(top, bottom), slice(left, right)


def _moved(box: Box | None, x: int, y: int) -> Box | None:
    return box and (box[0] + x, box[1] + y, box[2] + x, box[3] + y)
