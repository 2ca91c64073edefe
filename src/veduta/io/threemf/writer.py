"""From a `Scene` to a 3MF archive."""

import functools
import itertools
import math
import zipfile
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from veduta.geometry import Mesh, scaling
from veduta.geometry.topology import has_three_vertices
from veduta.geometry.transforms import IDENTITY, Matrix, mirrors
from veduta.io.printing import Printer
from veduta.io.target import Target
from veduta.io.threemf import names
from veduta.io.threemf.markup import DECLARATION, empty, start
from veduta.io.threemf.painting import Painter
from veduta.io.threemf.solids import are_one_solid, sewn
from veduta.scene import Node, Scene
from veduta.scene.materials import BaseMaterial

_CONTENT_TYPES = {
    "rels": "application/vnd.openxmlformats-package.relationships+xml",
    "model": "application/vnd.ms-package.3dmanufacturing-3dmodel+xml",
    "png": "image/png",
    "jpg": "image/jpeg",
}
_MIRROR = scaling((-1, 1, 1))
_UNMOVED = "1 0 0 0 1 0 0 0 1 0 0 0"
_TRIANGLE = '<triangle v1="{}" v2="{}" v3="{}"'

Piece = tuple[Mesh, BaseMaterial | None]


class _Use(NamedTuple):
    """A component or a build item."""

    id: int
    transform: Matrix


def write(scene: Scene, target: Target) -> None:
    """The visible meshes, with an object for each node. Nodes that show the same mesh share it."""
    unit, scale = _unit(scene.units)
    file_from_world = scaling(scale)
    objects = _Objects(target)
    items = objects.add_scene(scene)
    if not items:
        raise ValueError("3MF holds only triangles, and the scene shows none")
    for feature, is_present in [("animation", scene.clips), ("environments", scene.environment)]:
        if is_present:
            target.leave_out(feature)
    model = [
        DECLARATION,
        start("model", unit=unit, xmlns=names.CORE, **{"xmlns:m": names.MATERIALS}),
        b"<resources>\n",
        *objects.painter.xml,
        *objects.xml,
        b"</resources>\n<build>\n",
        *(_reference("item", _Use(id, file_from_world @ transform)) for id, transform in items),
        b"</build>\n</model>\n",
    ]
    textures = dict(objects.painter.files.values())
    parts = {
        "[Content_Types].xml": _content_types(),
        names.ROOT_RELATIONSHIPS: _relationships(names.MODEL_RELATIONSHIP, [names.USUAL_MODEL]),
        names.USUAL_MODEL: model,
    }
    if textures:
        parts["3D/_rels/3dmodel.model.rels"] = _relationships(names.TEXTURE_RELATIONSHIP, textures)
    # Level 1 is five times as quick as the usual 6, for a file that is a fifth larger.
    with zipfile.ZipFile(target.file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, chunks in parts.items():
            # Older slicers cannot read ZIP64, so it is used only where it is needed.
            with archive.open(name, "w", force_zip64=sum(map(len, chunks)) > zipfile.ZIP64_LIMIT) as part:
                part.writelines(chunks)
        for name, data in textures.items():
            archive.writestr(zipfile.ZipInfo(name), data)


class _Objects:
    """Collects the XML of the objects, each after those that it uses.

    Readers differ on whether a mirroring transform turns a solid inside out, so none is written: a
    mirrored node uses a mirrored copy of its mesh, and `_MIRROR` is taken out of the transforms.
    """

    def __init__(self, target: Target) -> None:
        self.xml: list[bytes] = []
        self._printer = Printer(self.xml.append)
        self._target, self._ids = target, itertools.count(1)
        self.painter = Painter(target, self._ids)
        self._are_one_solid = functools.cache(are_one_solid)
        self._meshes: dict[tuple[tuple[Piece, ...], bool], tuple[int | None, str | None]] = {}

    def add_scene(self, scene: Scene) -> list[_Use]:
        """Returns the build items."""
        is_mirrored: dict[Node | None, bool] = {None: False}
        # Each item is a thing to print, so a bare group at the top, as `units=` adds, is opened.
        opened: set[Node | None] = {None}
        pieces: dict[Node, tuple[Piece, ...]] = {}
        sewn_up: set[Node] = set()
        for node in scene.nodes:
            if not node.visible or node.parent not in is_mirrored:
                self._target.leave_out("hidden nodes")
                continue
            self._report_losses(node)
            is_mirrored[node] = is_mirrored[node.parent] != mirrors(node.transform)
            if node.parent in sewn_up:
                continue
            pieces[node] = _pieces([node])
            if self._is_split_solid(node):
                pieces[node] = _pieces(node.children)
                sewn_up.add(node)
            if node.parent in opened and node.name is None and not pieces[node]:
                opened.add(node)

        uses: dict[Node, list[_Use]] = {}
        for node in _children_first(pieces):
            below = [use for child in node.children for use in uses.pop(child, ())]
            if node not in opened:
                id = self._add_node(node.name, pieces[node], is_mirrored[node], below)
                below = [] if id is None else [_Use(id, IDENTITY)]
            own = _MIRROR @ node.transform if is_mirrored[node.parent] else node.transform
            own = own @ _MIRROR if is_mirrored[node] else own
            uses[node] = [_Use(id, own @ transform) for id, transform in below]
        self._printer.flush()
        return [use for top in uses.values() for use in top]

    def _is_split_solid(self, node: Node) -> bool:
        """Whether a group holds just the pieces of one closed surface, which must be one object to print."""
        children = node.children
        return (
            node.geometry is None
            and 1 < len(children) == len(pieces := _pieces(children))
            and all(
                each.visible and not each.children and (each.transform == IDENTITY).all() for each in children
            )
            and self._are_one_solid(tuple(mesh for mesh, _ in pieces))
        )

    def _report_losses(self, node: Node) -> None:
        geometry = node.geometry
        features = {
            "lights": node.light,
            "cameras": node.camera,
            "skins and morph targets": node.skin or node.morph,
            "points and lines": geometry is not None and not isinstance(geometry, Mesh),
            "vertex_data and face_data": isinstance(geometry, Mesh)
            and (geometry.vertex_data or geometry.face_data),
        }
        for feature, is_present in features.items():
            if is_present:
                self._target.leave_out(feature)

    def _add_node(
        self, name: str | None, pieces: tuple[Piece, ...], is_mirrored: bool, below: list[_Use]
    ) -> int | None:
        if pieces:
            if (pieces, is_mirrored) not in self._meshes:
                self._meshes[pieces, is_mirrored] = self._add_mesh(name, pieces, is_mirrored), name
            id, first_name = self._meshes[pieces, is_mirrored]
            if not below and name == first_name:
                return id
            if id is not None:
                below = [_Use(id, IDENTITY), *below]
        if not below:
            return None
        self._printer.text(
            start("object", id=(id := next(self._ids)), type="model", name=name),
            b"<components>\n",
            *(_reference("component", use) for use in below),
            b"</components>\n</object>\n",
        )
        return id

    def _add_mesh(self, name: str | None, pieces: tuple[Piece, ...], is_mirrored: bool) -> int | None:
        if is_mirrored:
            pieces = tuple((mesh.transformed(_MIRROR), material) for mesh, material in pieces)
        vertices, faces = sewn([mesh for mesh, _ in pieces])
        is_kept = has_three_vertices(faces)
        if has_collapsed := not is_kept.all():
            self._target.leave_out("triangles that have collapsed to a line")
            if not is_kept.any():
                return None
        is_bare = all(material is None and mesh.colors is None for mesh, material in pieces)
        paints = [None if is_bare else self.painter.paint(*piece) for piece in pieces]
        default = {"pid": paints[0].group, "pindex": 0} if paints[0] else {}
        id, printer = next(self._ids), self._printer
        printer.text(start("object", id=id, type="model", name=name, **default), b"<mesh>\n<vertices>\n")
        printer.rows('<vertex x="{}" y="{}" z="{}"/>\n', vertices)
        printer.text(b"</vertices>\n<triangles>\n")
        ends = itertools.accumulate((len(mesh.faces) for mesh, _ in pieces), initial=0)
        for paint, (first, end) in zip(paints, itertools.pairwise(ends), strict=True):
            rows, kept = faces[first:end], is_kept[first:end] if has_collapsed else slice(None)
            if paint and paint.corners is not None:
                template = _TRIANGLE + f' pid="{paint.group}"' + ' p1="{}" p2="{}" p3="{}"/>\n'
                printer.rows(template, rows[kept], paint.corners[kept])
            else:
                own = f' pid="{paint.group}" p1="0"' if paint and paint.group != default["pid"] else ""
                printer.rows(_TRIANGLE + own + "/>\n", rows[kept])
        printer.text(b"</triangles>\n</mesh>\n</object>\n")
        return id


def _pieces(nodes: Iterable[Node]) -> tuple[Piece, ...]:
    return tuple(
        (mesh, node.material) for node in nodes if isinstance(mesh := node.geometry, Mesh) and len(mesh.faces)
    )


def _children_first(depth_first: Iterable[Node]) -> Iterator[Node]:
    """The same nodes with each parent after its children, and siblings still in order."""
    above: list[Node] = []
    for node in depth_first:
        while above and above[-1] is not node.parent:
            yield above.pop()
        above.append(node)
    yield from reversed(above)


def _unit(metres: float | None) -> tuple[str, float]:
    """One of 3MF's units, and the factor that keeps the scene's size in it."""
    if metres is None:
        return names.DEFAULT_UNIT, 1.0
    for unit, size in names.METRES_IN.items():
        if math.isclose(size, metres):
            return unit, 1.0
    return names.DEFAULT_UNIT, metres / names.METRES_IN[names.DEFAULT_UNIT]


def _reference(tag: str, use: _Use) -> bytes:
    """3MF multiplies row vectors, so its twelve numbers are the matrix's columns."""
    numbers = " ".join([repr(each + 0).removesuffix(".0") for each in use.transform[:3].T.ravel().tolist()])
    return empty(tag, objectid=use.id, transform=None if numbers == _UNMOVED else numbers)


def _content_types() -> list[bytes]:
    types = (empty("Default", Extension=key, ContentType=value) for key, value in _CONTENT_TYPES.items())
    return [DECLARATION, start("Types", xmlns=names.CONTENT_TYPES), *types, b"</Types>\n"]


def _relationships(kind: str, paths: Iterable[str]) -> list[bytes]:
    links = (
        empty("Relationship", Id=f"rel{i}", Type=kind, Target=f"/{path}") for i, path in enumerate(paths)
    )
    root = start("Relationships", xmlns=names.RELATIONSHIPS)
    return [DECLARATION, root, *links, b"</Relationships>\n"]
