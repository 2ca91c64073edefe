"""Whether two renderers drew the same thing. A picture is (H, W, 4) uint8 sRGB colour and (H, W) depth."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

# Relative. Rasterizers snap vertices to a grid of 1/256 pixel, which shifts the depth of steep faces.
DEPTH_TOLERANCE = 1e-3

# Of the covered pixels. Rounding gives a few pixels on silhouettes to the other side.
MOST_WRONG_DEPTHS = 0.01


@dataclass(frozen=True)
class Tolerance:
    color: float  # the largest mean difference over the covered pixels, in levels of 255
    reach: int = 0  # how many pixels away the peer may have sampled its depth


def compare(ours, theirs, tolerance):
    """Return whether the pictures agree, the share of wrong depths, and the mean colour difference."""
    from scipy.ndimage import maximum_filter, minimum_filter

    (our_color, our_depth), (their_color, their_depth) = ours, theirs
    both = (our_depth > 0) & (their_depth > 0)
    if not both.any():
        return False, 1.0, 255.0

    # The background's depth is 0, so this compares the masks as well.
    window = 2 * tolerance.reach + 1
    lowest = minimum_filter(our_depth, window) * (1 - DEPTH_TOLERANCE)
    highest = maximum_filter(our_depth, window) * (1 + DEPTH_TOLERANCE)
    highest[(lowest == 0) & (highest > 0)] = np.inf  # a silhouette runs here, where the surface falls away
    right = (lowest <= their_depth) & (their_depth <= highest)
    wrong_share = np.count_nonzero(~right) / np.count_nonzero(our_depth + their_depth)

    levels = np.abs(our_color[both, :3].astype(np.int16) - their_color[both, :3]).mean()
    return bool(wrong_share <= MOST_WRONG_DEPTHS and levels <= tolerance.color), wrong_share, levels


def save(path, ours, theirs):
    """Write the two colour images side by side, then their difference, four times as bright."""
    left, right = ours[0][..., :3], theirs[0][..., :3]
    difference = np.minimum(4 * np.abs(left.astype(np.int16) - right), 255).astype(np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.hstack([left, right, difference])).save(path, compress_level=1)
