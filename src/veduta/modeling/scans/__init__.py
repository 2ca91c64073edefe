"""Between surfaces and point clouds."""

__all__: list[str] = []
