"""From a COLLADA file to the copy that assimp reads: its scene, with only what that scene shows."""

import math
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from veduta.io.assimp import Copy, Size, import_copy, measure_hierarchy, require_assimp
from veduta.io.collada.document import Document, child, parse
from veduta.io.collada.geometry import prepare_geometry
from veduta.io.collada.materials import bind_materials, material_libraries
from veduta.io.source import Source
from veduta.scene import Scene

_TRANSFORM_SIZES = {"matrix": 16, "translate": 3, "rotate": 4, "scale": 3, "lookat": 9}
_UNREAD = {"instance_camera": "cameras", "instance_light": "lights", "skew": "skew transforms"}
_ROUNDING = 1e-4
_UP_AXES = {"X_UP": "x", "Y_UP": "y", "Z_UP": "z"}


def read(source: Source) -> Scene:
    """The file's scene, in the file's own units and axes."""
    require_assimp("COLLADA")
    document = Document(parse(source.data))
    scene = Scene(up=_up(document), units=_units(document))
    copy = _Rewriter(document, source).copy()
    if document.root.find("library_animations//channel") is not None:
        source.leave_out("animations")
    return import_copy(copy, source, scene)


def _up(document: Document) -> str:
    axis = (document.root.findtext("asset/up_axis") or "").strip().upper() or "Y_UP"
    if axis not in _UP_AXES:
        element = child(document.root, "asset/up_axis")
        raise ValueError(f"{element} is {axis[:80]!r}; expected one of {', '.join(_UP_AXES)}")
    return _UP_AXES[axis]


def _units(document: Document) -> float:
    if (unit := document.root.find("asset/unit")) is None:
        return 1.0
    unit.text = unit.get("meter") or "1"
    if not 0 < (metres := float(document.numbers(unit, 1)[0])) < math.inf:
        raise ValueError(f"{unit} is {metres} metres; expected a positive number")
    return metres


def _check_transform(document: Document, transform: Element) -> None:
    numbers = document.numbers(transform, _TRANSFORM_SIZES[transform.tag])
    if not np.isfinite(numbers).all():
        raise ValueError(f"{transform} has numbers that are not finite")
    if transform.tag == "matrix" and abs(numbers[12:15]).max() > _ROUNDING:
        raise ValueError(f"{transform} has the last row {numbers[12:].tolist()}; expected 0 0 0 1")
    if transform.tag == "rotate" and (length := math.hypot(*numbers[:3])):  # assimp needs a unit axis.
        transform.text = " ".join(map(str, [*(numbers[:3] / length).tolist(), float(numbers[3])]))


class _Rewriter:
    def __init__(self, document: Document, source: Source) -> None:
        self._document, self._source = document, source
        self._surfaces: dict[Element, list[Element]] = {}  # of each geometry
        self._sizes: dict[Element, Size] = {}
        self._children: dict[Element, list[Element]] = {}
        self._shown: dict[Element, list[tuple[Element, Element]]] = {}  # a node's instances and geometries

    def copy(self) -> Copy:
        copy, top = Copy("dae"), self._visual_scene()
        pending = [top]
        while pending:
            if (node := pending.pop()) not in self._children:
                self._prepare_node(node)
                pending += self._children[node]
        parts = {node: [self._sizes[each] for _, each in shown] for node, shown in self._shown.items()}
        copy.nodes, copy.triangles = measure_hierarchy(top, self._children, parts)

        used = set()
        for shown in self._shown.values():
            for instance, geometry in shown:
                bind_materials(self._document, instance, self._surfaces[geometry], self._source)
                used |= {each.attrib["target"][1:] for each in instance.iter("instance_material")}
        root = Element("COLLADA", version="1.4.1")
        root.extend(material_libraries(self._document, used, copy, self._source))
        SubElement(root, "library_geometries").extend([key for key, some in self._surfaces.items() if some])
        root.extend(self._node_libraries(top, copy))
        copy.chunks = [ElementTree.tostring(root, encoding="unicode").encode()]
        return copy

    def _visual_scene(self) -> Element:
        """The one that <scene> names, or else the first, or else one that shows every geometry."""
        root = self._document.root
        if (instance := root.find("scene/instance_visual_scene")) is not None:
            return self._document.follow(instance, "url", "visual_scene")
        if (first := root.find("library_visual_scenes/visual_scene")) is not None:
            return first
        top = Element("visual_scene")
        for geometry in root.iterfind("library_geometries/geometry[@id]"):
            node = SubElement(top, "node", name=geometry.get("name") or geometry.attrib["id"])
            SubElement(node, "instance_geometry", url=f"#{geometry.get('id')}")
        return top

    def _prepare_node(self, node: Element) -> None:
        """Note what a node shows and holds, and strip it to its transforms."""
        children, shown, transforms = [], [], []
        for each in node:
            if each.tag in _UNREAD:
                self._source.leave_out(_UNREAD[each.tag])
            elif each.tag in _TRANSFORM_SIZES:
                _check_transform(self._document, each)
                transforms.append(each)
            elif each.tag == "node":
                children.append(each)
            elif each.tag.startswith("instance_") and each.get("url", "").strip().find("#") > 0:
                self._source.warn(f"left out {each.get('url')}: parts of other files are not read")
            elif each.tag == "instance_node":
                children.append(self._document.follow(each, "url", "node"))
            elif each.tag == "instance_controller":
                children.append(self._at_rest(each, node.get("name") or node.get("id", "")))
            elif each.tag == "instance_geometry":
                geometry = self._document.follow(each, "url", "geometry")
                if geometry not in self._surfaces:
                    surfaces = prepare_geometry(geometry, self._source)
                    self._surfaces[geometry] = surfaces
                    self._sizes[geometry] = Size(
                        len(surfaces), sum(int(part.attrib["count"]) for part in surfaces)
                    )
                if self._surfaces[geometry]:
                    shown.append((each, geometry))
        node[:] = [*transforms, *(instance for instance, _ in shown)]
        self._children[node], self._shown[node] = children, shown

    def _at_rest(self, instance: Element, name: str) -> Element:
        """A node that shows a skinned or morphed geometry in its bind pose."""
        self._source.leave_out("skins and morphs")
        node, target = Element("node", name=name), self._document.follow(instance, "url", "controller")
        for kind in "skin", "morph":  # A skin may deform a morph.
            if (deformer := target.find(kind)) is not None:
                for matrix in deformer.findall("bind_shape_matrix"):
                    matrix.tag = "matrix"
                node.extend(deformer.findall("matrix"))
                target = self._document.follow(deformer, "source", "geometry", "controller")
        instance.tag = "instance_geometry"
        instance.set("url", f"#{target.get('id')}")
        node.append(instance)
        return node

    def _node_libraries(self, top: Element, copy: Copy) -> list[Element]:
        """Every node side by side, with its children as instances: assimp then keeps their order."""
        nodes = Element("library_nodes")
        for node in self._children:
            node.attrib = {"id": copy.key_for_name(node.get("name") or node.get("id"))}
        for node, children in self._children.items():
            node.extend([Element("instance_node", url=f"#{each.get('id')}") for each in children])
        nodes.extend([node for node in self._children if node is not top])
        scenes, scene = Element("library_visual_scenes"), Element("scene")
        scenes.append(top)
        SubElement(scene, "instance_visual_scene", url=f"#{top.get('id')}")
        return [nodes, scenes, scene]
