"""The viewer: veduta's own frames, in a browser or a notebook."""

from veduta.viewer.events import KeyEvent, PickEvent, PointerEvent
from veduta.viewer.viewer import Viewer

__all__ = ["KeyEvent", "PickEvent", "PointerEvent", "Viewer"]
