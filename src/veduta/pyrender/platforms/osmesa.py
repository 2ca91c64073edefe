"""The platform that programs know as OSMesa."""

from veduta.pyrender.platforms.base import Platform


class OSMesaPlatform(Platform):
    pass
