"""What transmissive materials see through to."""

from veduta.render.views import Look
from veduta.scene import Camera
from veduta.scene.snapshot import Snapshot


def with_refraction(snapshot: Snapshot, camera: Camera, look: Look) -> Look:
    """The look, with `surroundings.behind` if any material needs it."""
    return look
