"""Samples of lamps, glowing surfaces and the sky."""

from veduta.scene import AreaLight
from veduta.shading.lights import Lighting
from veduta.transport.lights.glow import glow_sources
from veduta.transport.lights.panels import panel_stages
from veduta.transport.lights.punctual import Lamp, lamp_sources
from veduta.transport.lights.stages import Lights
from veduta.transport.lights.surroundings import sky_of
from veduta.transport.parts import Scenery


def lights_of(scenery: Scenery, lighting: Lighting) -> Lights:
    """All that shines: the lamps and the environment of `lighting`, and the scenery's emissive parts."""
    lamps, areas = [], []
    for i, (light, matrix) in enumerate(() if lighting.is_studio else lighting.sources):
        if isinstance(light, AreaLight):
            areas.append((light, matrix))
        else:
            lamps.append(Lamp(light=lighting.lights[i], casts_shadows=light.shadows))
    glow_densities, bunches, sources = glow_sources(scenery, lighting.is_studio)
    sky, sky_sources = sky_of(lighting)
    panels, panel_sources = panel_stages(areas, scenery.eye, scenery.has_transmission)
    sources += sky_sources + panel_sources + lamp_sources(lamps, scenery)
    return Lights(sources=sources, sky=sky, panels=panels, glow_densities=glow_densities, bunches=bunches)
