"""Putting a scenery and its lights together for workers."""

from typing import cast

import numpy as np

from veduta.transport.direct import connect
from veduta.transport.lights.stages import Lights, Source
from veduta.transport.parts import Scenery
from veduta.transport.shadows import settle_among_opaque, settle_among_see_through
from veduta.transport.spots import examiner
from veduta.transport.workshop import Setting


def set_up(scenery: Scenery, lights: Lights, workers: int) -> Setting:
    """For one job: it holds working memory."""
    has_lamps = any(source.is_punctual for source in cast(list[Source], lights.sources))
    lets_through = scenery.has_see_through or (scenery.has_transmission and has_lamps)
    return Setting(
        scenery=scenery,
        lights=lights,
        examiner=examiner(),
        connect=connect.address,
        settle=(settle_among_see_through if lets_through else settle_among_opaque).address,
        firsts=np.zeros(2 * workers * (len(scenery.parts) + 1), np.int32),
    )
