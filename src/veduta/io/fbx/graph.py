"""`Graph`: an FBX file's objects, and the connections between them."""

from collections import defaultdict

from veduta.io.assimp import measure_hierarchy
from veduta.io.fbx.record import Record
from veduta.io.report import Report

# By an object's record name, or that and its class.
_UNREAD = {
    "AnimationCurve": "animations",
    "Deformer": "skins and morphs",
    "Model Camera": "cameras",
    "Model Light": "lights",
    "Geometry Line": "lines and points",
    **dict.fromkeys(
        (f"Geometry {kind}" for kind in ("Nurb", "NurbsCurve", "NurbsSurface", "TrimNurbsSurface", "Patch")),
        "NURBS and patches",
    ),
}


class Graph:
    def __init__(self, file: Record, report: Report) -> None:
        self.root = Record("the scene")
        #: What is connected to each object, and to which of its properties if to one.
        self.inputs: dict[Record, list[tuple[Record, str | None]]] = defaultdict(list)
        self._report = report
        self._objects = self._index(file.child("Objects"))
        # Exporters leave connections to things that they did not write, which matters only if a mesh is lost.
        self._loose_ends: dict[Record, Record] = {}
        for connection in file.child("Connections").all("C"):
            self._connect(connection)

    def connected(self, record: Record, name: str) -> list[Record]:
        """The objects of one kind that are connected to `record` itself, in order."""
        return [each for each, property in self.inputs[record] if each.name == name and property is None]

    def hierarchy(self) -> dict[Record, list[Record]]:
        """The children of the root, which comes first, and of every model below it."""
        models = [each for each in self._objects.values() if each.name == "Model"]
        children = {each: list(dict.fromkeys(self.connected(each, "Model"))) for each in (self.root, *models)}
        measure_hierarchy(self.root, children, {})  # A cycle is an error even if the scene does not reach it.
        placed, pending = {}, [self.root]
        while pending:
            if (model := pending.pop()) not in placed:
                placed[model] = children[model]
                pending += children[model]
        for model in models:
            has_geometry = bool(self.connected(model, "Geometry"))
            if model.values[2] == "Mesh" and not (has_geometry and model in placed):
                if connection := self._loose_ends.get(model):
                    raise ValueError(f"{connection} joins {name_of(model)!r} to an object that is not there")
                lack = "is not connected to the scene" if has_geometry else "has no geometry"
                self._report.warn(f"left out the mesh {name_of(model)!r}, which {lack}")
        return placed

    def _index(self, section: Record) -> dict[int, Record]:
        objects = {0: self.root}
        for each in section.children:
            if not each.has(int, str, str):
                if each.name in ("Model", "Geometry", "Material", "Texture"):
                    raise ValueError(f"{each} should have an id, a name and a class")
                continue
            if objects.setdefault(each.values[0], each) is not each and each.name in ("Model", "Geometry"):
                raise ValueError(f"{each} has the same id as {objects[each.values[0]]}")
            if feature := _UNREAD.get(each.name) or _UNREAD.get(f"{each.name} {each.values[2]}"):
                self._report.leave_out(feature)
        return objects

    def _connect(self, connection: Record) -> None:
        if connection.has(str) and connection.values[0] in (
            "PO",
            "PP",
        ):  # from a property: nothing that is read
            return
        if not connection.has(str, int, int):
            raise ValueError(f"{connection} should have a kind and two ids")
        start, end = (self._objects.get(id) for id in connection.values[1:3])
        if start and end:
            self.inputs[end].append(
                (start, connection.values[3] if connection.has(str, int, int, str) else None)
            )
        elif known := start or end:
            self._loose_ends[known] = connection


def name_of(record: Record) -> str:
    """An object's name, without its kind."""
    name: str = record.values[1].split("::", 1)[-1]
    return name
