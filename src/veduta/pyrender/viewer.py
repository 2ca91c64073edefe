"""The name `Viewer`, so that a program which imports it but renders offscreen still runs."""

from typing import Any


class Viewer:
    """pyrender's window, which this package lacks."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        raise NotImplementedError(
            "veduta.pyrender has no Viewer. Draw the scene with OffscreenRenderer, and show the picture."
        )
