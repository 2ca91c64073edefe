"""What every platform has."""


class Platform:
    """Stands where an OpenGL context would. It keeps a size, and its methods have nothing to do."""

    def __init__(self, viewport_width: int, viewport_height: int) -> None:
        self.viewport_width, self.viewport_height = viewport_width, viewport_height

    def init_context(self) -> None:
        """There is no context to make, bind, release or delete."""

    make_current = make_uncurrent = delete_context = init_context

    def supports_framebuffers(self) -> bool:
        return True
