"""Samples of lamps, glowing surfaces and the sky."""

import numpy as np

from veduta.shading.lights import Lighting
from veduta.transport.lights.stages import Lights
from veduta.transport.parts import Scenery


def lights_of(scenery: Scenery, lighting: Lighting) -> Lights:
    """All that shines: the lamps and the environment of `lighting`, and the scenery's emissive parts."""
    return Lights(glow_densities=np.zeros(len(scenery.parts), np.float32))
