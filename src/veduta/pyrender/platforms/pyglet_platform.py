"""The platform that programs know as pyglet."""

from veduta.pyrender.platforms.base import Platform


class PygletPlatform(Platform):
    pass
