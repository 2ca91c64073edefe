"""Errors for those who take a scene for one mesh, which is what other libraries load a file as."""

from typing import NoReturn

_OF_A_MESH = ("vertices", "faces", "area", "volume", "check", "transformed")
_INSTEAD = {name: f"scene.to_mesh().{name}" for name in _OF_A_MESH} | {
    "triangles": "scene.to_mesh().faces",
    "geometry": "the geometry of each of scene.nodes",
    "export": "vd.save(scene, path)",
    "save": "vd.save(scene, path)",
    "show": "vd.show(scene)",
}


class _Absent:
    """An attribute that is not there. A `__getattr__` would slow the reading of all the others."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, scene: object, owner: type) -> NoReturn:
        raise AttributeError(f"a Scene has no attribute {self._name!r}; use {_INSTEAD[self._name]}")


class NotAMesh:
    """A base that answers a mesh's usual attributes with what to write instead."""

    __slots__ = ()

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name not in _INSTEAD]


for _name in _INSTEAD:
    setattr(NotAMesh, _name, _Absent(_name))
