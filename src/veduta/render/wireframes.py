"""Wireframes."""

from veduta.scene import Scene


def with_wireframe(scene: Scene, wireframe: object) -> Scene:
    """The scene to draw, for `render`'s `wireframe`."""
    return scene
