"""From a 3MF archive's build to a `Scene`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from veduta import checks
from veduta.geometry.transforms import IDENTITY, Matrix
from veduta.io.source import MAX_NODES, Source
from veduta.io.threemf import names
from veduta.io.threemf.archive import Archive, Part
from veduta.io.threemf.document import Element, parse
from veduta.io.threemf.images import Images
from veduta.io.threemf.meshes import Piece, read_pieces
from veduta.io.threemf.properties import Properties
from veduta.scene import Node, Scene

# Ten objects that each use the last ten times would make 10¹⁰ nodes.
MAX_NESTING = 1000
"""Of components within components."""


class _Model(NamedTuple):
    """One XML part. Ids count only within it."""

    part: Part
    root: Element
    resources: dict[int, Element]
    properties: Properties


@dataclass(eq=False)
class _Object:
    model: _Model
    element: Element
    name: str | None = None
    pieces: list[Piece] = field(default_factory=list)
    components: list[tuple["_Object", Matrix]] = field(default_factory=list)
    nodes: int = 0  # that one use of it takes; 0 until all its components are read
    nesting: int = 0


def read(source: Source) -> Scene:
    """A node for each build item and component. Those that use one object share its meshes."""
    package = _Package(source)
    model = package.model(package.root_part())
    unit = model.root.attributes.get("unit", names.DEFAULT_UNIT).lower()
    if unit not in names.METRES_IN:
        model.root.refuse("unit", f"one of {', '.join(names.METRES_IN)}")
    build = _Object(model, Element("build", {}))
    package.resolve(build, model.root.all("build", "item"))
    if not any(each.pieces for each in package.objects.values()):
        raise ValueError("its build has no triangles; a slicer's sliced file holds only G-code")

    scene = Scene(up="z", units=names.METRES_IN[unit])
    pending: list[tuple[_Object, Matrix, Node | None]] = [(*use, None) for use in reversed(build.components)]
    while pending:
        object, transform, parent = pending.pop()
        mesh, material = object.pieces[0] if len(object.pieces) == 1 else (None, None)
        node = scene.add(mesh, material=material, transform=transform, parent=parent, name=object.name)
        for mesh, material in object.pieces if len(object.pieces) > 1 else ():
            scene.add(mesh, material=material, parent=node, name=(material and material.name) or object.name)
        pending += [(*use, node) for use in reversed(object.components)]
    return scene


class _Package:
    """Reads each model, object and image once, and only if the build needs it."""

    def __init__(self, source: Source) -> None:
        self.objects: dict[Element, _Object] = {}
        self._source, self._archive = source, Archive(source.data)
        self._models: dict[Part, _Model] = {}
        self._images = Images(source, self._archive)

    def root_part(self) -> Part:
        path = names.USUAL_MODEL
        if part := self._archive.find(names.ROOT_RELATIONSHIPS):
            for link in self._parse(part).all("Relationship"):
                if link.attributes.get("Type") == names.MODEL_RELATIONSHIP:
                    path = link.text("Target")
                    break
        if (part := self._archive.find(path)) is None:
            raise ValueError(f"a ZIP archive, but without the 3MF model {path}")
        return part

    def model(self, part: Part) -> _Model:
        if part not in self._models:
            root = self._parse(part)
            if root.tag != "model":
                raise ValueError(f"{part.filename} holds {root}, not a 3MF <model>")
            for prefix in root.attributes.get("requiredextensions", "").split():
                if (extension := root.attributes.get(f"xmlns:{prefix}", prefix)) not in names.READ_EXTENSIONS:
                    raise ValueError(f"it requires an extension that is not supported: {extension}")
            resources: dict[int, Element] = {}
            for element in (each for holder in root.all("resources") for each in holder.children):
                if (
                    "id" in element.attributes
                    and resources.setdefault(element.integer("id"), element) is not element
                ):
                    raise ValueError(f"{part.filename}: {element} has the id of an earlier resource")
            properties = Properties(self._source, resources, self._images, part)
            self._models[part] = _Model(part, root, resources, properties)
        return self._models[part]

    def resolve(self, build: _Object, items: list[Element]) -> None:
        """Read all that the items use, depth first, and count the nodes before any is made."""
        stack: list[tuple[_Object, Iterator[Element]]] = [(build, iter(items))]
        while stack:
            user, references = stack[-1]
            try:
                if (reference := next(references, None)) is None:
                    self._finish(stack.pop()[0])
                    continue
                model, element = self._follow(user.model, reference)
                if element not in self.objects:
                    self.objects[element] = _Object(model, element, element.attributes.get("name"))
                    stack.append((self.objects[element], iter(element.all("components", "component"))))
                elif not self.objects[element].nodes:
                    raise ValueError(f"{element} is a component of itself")
                user.components.append((self.objects[element], _transform(reference)))
            except ValueError as error:
                place = user.model.part.filename
                raise ValueError(error if str(error).startswith(place) else f"{place}: {error}") from None

    def _follow(self, model: _Model, reference: Element) -> tuple[_Model, Element]:
        if path := reference.attributes.get(f"{names.PRODUCTION} path"):
            if (part := self._archive.find(path, model.part)) is None:
                raise ValueError(f"{reference} is in {path}, which the archive lacks")
            model = self.model(part)
        element = model.resources.get(reference.integer("objectid"))
        if element is None or element.tag != "object":
            raise ValueError(f"{reference} names no object in {model.part.filename}")
        return model, element

    def _finish(self, object: _Object) -> None:
        element = object.element
        object.pieces = read_pieces(element, object.model.properties)
        if any(each.has_other_attributes for each in element.all("mesh", "triangles")):
            self._source.leave_out("what a slicer has painted on triangles")
        for holder in (element, *element.all("mesh")):
            for namespace, _, tag in (child.tag.rpartition(" ") for child in holder.children):
                if namespace and namespace not in names.READ_EXTENSIONS:
                    self._source.leave_out(f"<{tag}> elements")

        used = [each for each, _ in object.components]
        object.nesting = 1 + max((each.nesting for each in used), default=-1)
        if element.tag == "object" and object.components and not object.pieces:
            # An object that only gives another a name, as slicers write, needs no node of its own.
            first, transform = object.components[0]
            if transform is IDENTITY and not first.components and len(used) == 1:
                object.pieces, object.name = first.pieces, object.name or first.name
                object.components, used = [], []
        object.nodes = 1 + len(object.pieces) * (len(object.pieces) > 1) + sum(each.nodes for each in used)
        if object.nodes > MAX_NODES:
            raise ValueError(f"{element} expands to {object.nodes:,} nodes; the limit is {MAX_NODES:,}")
        if object.nesting > MAX_NESTING:
            raise ValueError(f"{element} has components nested past the limit of {MAX_NESTING:,} levels")

    def _parse(self, part: Part) -> Element:
        return parse(part.filename, self._archive.chunks(part))


def _transform(reference: Element) -> Matrix:
    """3MF multiplies row vectors, so its twelve numbers are the matrix's columns."""
    if not reference.attributes.get("transform", "").strip():
        return IDENTITY
    numbers = reference.numbers("transform")
    if len(numbers) != 12 or not all(abs(number) <= checks.MAX_MAGNITUDE for number in numbers):
        reference.refuse("transform", "12 finite numbers")
    matrix = np.eye(4)
    matrix[:3] = np.reshape(numbers, (4, 3)).T
    return IDENTITY if (matrix == IDENTITY).all() else matrix
