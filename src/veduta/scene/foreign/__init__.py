"""The objects of trimesh, Open3D and PyVista, known by their classes' names: none of those is imported."""

import importlib
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from veduta.scene.foreign.part import Part

#: In signatures, one of those objects. Their types cannot be named without importing them.
Foreign: TypeAlias = Any

_PACKAGES = ("trimesh", "open3d", "pyvista")


def parts_of(value: Any) -> "list[Part] | None":
    """What another package's geometry is made of, as it stands now; None if `value` is no such thing."""
    for package in _PACKAGES:
        if kinds := kinds_in(package, value):
            parts: list[Part] | None = importlib.import_module(f"{__name__}.{package}").parts(value, kinds)
            return parts
    return None


def kinds_in(package: str, value: Any) -> set[str]:
    """The names of those of a value's classes that `package` defines."""
    return {kind.__name__ for kind in type(value).__mro__ if kind.__module__.partition(".")[0] == package}
