"""What moves: clips of keyframes, skins and morph targets. Their kernels are imported when first needed."""

from veduta.scene.animation.clips import Clip, Track
from veduta.scene.animation.rigs import Morph, Skin

__all__ = ["Clip", "Morph", "Skin", "Track"]
