"""From an FBX file to the copy that assimp reads: its models, with their meshes, materials and textures."""

import base64
import math

import numpy as np

from veduta.io.assimp import Copy, Size, import_copy, measure_hierarchy, require_assimp
from veduta.io.fbx.binary import MARK, MAX_UNPACKED_BYTES, encode, parse_binary
from veduta.io.fbx.geometry import prepare_geometry
from veduta.io.fbx.graph import Graph, name_of
from veduta.io.fbx.properties import is_hidden, properties, table_of
from veduta.io.fbx.record import Record
from veduta.io.fbx.text import parse_text
from veduta.io.source import Source
from veduta.scene import Scene

# A mesh is copied for each set of materials that it is shown with.
_MAX_COPY_RATIO = 1000


def read(source: Source) -> Scene:
    """The file's scene, in the file's own units and axes."""
    require_assimp("FBX")
    parse = parse_binary if source.data.startswith(MARK) else parse_text
    file = Record("its top level", children=parse(source.data))
    for section in "Objects", "Connections":
        if not file.find(section):
            raise ValueError(f"it has no {section} section: it is cut off, or is not FBX")
    return import_copy(_Rewriter(file, source).copy(), source, _empty_scene(file))


def _empty_scene(file: Record) -> Scene:
    settings = file.find("GlobalSettings") or Record("GlobalSettings")
    given = {name: row.values[4] for name, row in properties(settings).items()}
    axis, sign, centimetres = (given.get(name, 1) for name in ("UpAxis", "UpAxisSign", "UnitScaleFactor"))
    if axis not in (0, 1, 2) or sign not in (1, -1):
        raise ValueError(f"{settings} has UpAxis {axis} and UpAxisSign {sign}; expected 0, 1 or 2, and ±1")
    if isinstance(centimetres, str) or not 0 < centimetres < math.inf:
        raise ValueError(f"{settings} has UnitScaleFactor {centimetres}; expected a positive number")
    return Scene(up=[sign * (axis == each) for each in range(3)], units=centimetres / 100)


class _Rewriter:
    def __init__(self, file: Record, source: Source) -> None:
        self._file, self._source, self._copy = file, source, Copy("fbx")
        self._graph = Graph(file, source)
        self._embedded = _embedded_images(file)
        self._objects: list[Record] = []
        self._connections: list[Record] = []
        self._ids: dict[object, np.int64] = {self._graph.root: np.int64(0)}
        self._meshes: dict[Record, tuple[list[Record], int]] = {}

    def copy(self) -> Copy:
        children = self._graph.hierarchy()
        models = list(children)  # the root first
        shown = {model: self._sizes(model) for model in models[1:]}
        self._copy.nodes, self._copy.triangles = measure_hierarchy(self._graph.root, children, shown)
        for model in models[1:]:
            self._add(model, model, "Mesh", [Record("Version", [232]), table_of(model)])
        for model in models:
            for child in children[model]:
                self._link(child, model)
        for model in models[1:]:
            if shown[model]:
                self._add_surfaces(model)
        self._copy.chunks = encode(
            [
                Record("FBXHeaderExtension", [], [Record("FBXVersion", [7400])]),
                *self._definitions(),
                Record("Objects", [], self._objects),
                Record("Connections", [], self._connections),
            ]
        )
        most = MAX_UNPACKED_BYTES + _MAX_COPY_RATIO * len(self._source.data)
        if (size := sum(map(len, self._copy.chunks))) > most:
            raise ValueError(
                f"its meshes take {size:,} bytes, counted for each set of materials that they have"
            )
        return self._copy

    def _geometries(self, model: Record) -> list[Record]:
        """The meshes that a model shows, other than empty ones."""
        meshes = [each for each in self._graph.connected(model, "Geometry") if each.values[2] == "Mesh"]
        for mesh in meshes:
            if mesh not in self._meshes:
                self._meshes[mesh] = prepare_geometry(mesh, self._source)
        return [mesh for mesh in dict.fromkeys(meshes) if self._meshes[mesh][1]]

    def _sizes(self, model: Record) -> list[Size]:
        parts = max(len(self._graph.connected(model, "Material")), 1)
        return [Size(parts, self._meshes[mesh][1]) for mesh in self._geometries(model)]

    def _add_surfaces(self, model: Record) -> None:
        materials = self._graph.connected(model, "Material")
        for material in materials:
            if material not in self._ids:
                shading = Record("ShadingModel", [material.text("ShadingModel") or "phong"])
                self._add(material, material, "", [shading, table_of(material)])
                self._add_textures(material)
            self._link(material, model)
        for mesh in self._geometries(model):
            # assimp gives all instances of a mesh the materials of the first, so each set needs its own.
            if (key := (mesh, *materials)) not in self._ids:
                self._add(key, mesh, "Mesh", self._meshes[mesh][0])
            self._link(key, model)

    def _add_textures(self, material: Record) -> None:
        for texture, property in self._graph.inputs[material]:
            if texture.name == "LayeredTexture" and (layers := self._graph.connected(texture, "Texture")):
                if len(layers) > 1:
                    self._source.leave_out("texture layers after the first")
                texture = layers[0]
            if texture.name == "Texture" and property:
                if texture not in self._ids:
                    self._add_texture(texture)
                self._link(texture, material, property)

    def _add_texture(self, texture: Record) -> None:
        paths = [
            path for each in (texture, *self._graph.connected(texture, "Video")) for path in _paths(each)
        ]
        contents = next((self._embedded[path] for path in paths if path in self._embedded), None)
        key = self._copy.key_for_picture(paths[0] if paths else name_of(texture), contents)
        self._add(texture, texture, "", [Record("RelativeFilename", [key]), table_of(texture)])

    def _add(self, key: object, original: Record, kind: str, children: list[Record]) -> None:
        self._ids[key] = np.int64(len(self._ids))
        name = self._copy.key_for_name(name_of(original))
        if original.name == "Model" and is_hidden(original):
            self._copy.hidden.add(name)
        self._objects.append(
            Record(original.name, [self._ids[key], f"{original.name}::{name}", kind], children)
        )

    def _link(self, start: object, end: object, *property: str) -> None:
        kind = "OP" if property else "OO"
        self._connections.append(Record("C", [kind, self._ids[start], self._ids[end], *property]))

    def _definitions(self) -> list[Record]:
        """The templates, which hold the defaults of objects' properties."""
        types = [
            Record("ObjectType", kind.values[:1], [Record(each.name, each.values[:1], [table_of(each)])])
            for section in self._file.all("Definitions")
            for kind in section.all("ObjectType")
            if kind.has(str) and kind.values[0] in ("Model", "Material", "Texture")
            for each in kind.all("PropertyTemplate")
            if each.has(str)
        ]
        return [Record("Definitions", [], types)] if types else []


def _paths(record: Record) -> list[str]:
    return [path for name in ("RelativeFilename", "FileName", "Filename") if (path := record.text(name))]


def _embedded_images(file: Record) -> dict[str, bytes]:
    """By path, since of several videos with one path only the first has the contents."""
    images = {}
    for video in file.child("Objects").all("Video"):
        for content in video.all("Content"):
            try:
                # Text has base64, in several strings if it is long.
                pieces = [base64.b64decode(v) if isinstance(v, str) else v for v in content.values]
            except ValueError:
                raise ValueError(f"{content} is not valid base64") from None
            if contents := b"".join(piece for piece in pieces if isinstance(piece, bytes)):
                images.update(dict.fromkeys(_paths(video), contents))
    return images
