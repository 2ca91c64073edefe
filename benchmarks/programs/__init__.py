"""Programs written for pyrender, in the patterns of its users. None of them knows of veduta.

Each is a function of the pyrender module and the corpus folder. It returns a function from a frame number
to what `OffscreenRenderer.render` gave.
"""

from benchmarks.programs import bodies, datasets, figures

# These make a new mesh, scene and renderer for every frame.
REBUILDING = {
    "hamer": bodies.hamer,
    "fitting": bodies.fitting,
}
PROGRAMS = {
    **REBUILDING,
    "spin": bodies.spin,
    "vibe": bodies.vibe,
    "scan": datasets.scan,
    "segmentation": datasets.segmentation,
    "templates": datasets.templates,
    "flat": datasets.flat,
    "orthographic": datasets.orthographic,
    "gltf": datasets.gltf,
    "vertex-colors": figures.vertex_colors,
    "face-colors": figures.face_colors,
    "points": figures.points,
    "instances": figures.instances,
    "shadows": figures.shadows,
    "transparency": figures.transparency,
    "wireframe": figures.wireframe,
    # Never tune on this one: it shows whether a gain on the others is real.
    "unseen": figures.still_life,
}
