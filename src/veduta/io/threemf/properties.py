"""Reading 3MF's groups of properties: base materials, colours, textures, and mixtures and layers of them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.geometry.attributes import linear_rgba
from veduta.images import Image
from veduta.images.srgb import rgba_bytes
from veduta.io.source import Source
from veduta.io.threemf.archive import Part
from veduta.io.threemf.document import Element
from veduta.io.threemf.images import Images
from veduta.io.threemf.names import TILE_STYLES
from veduta.io.threemf.rows import MAX_LAYERS
from veduta.scene import Material, Texture
from veduta.scene.colors import parse_color
from veduta.scene.textures import FILE_ANISOTROPY, from_top_left

_WRAPS = {style: wrap for wrap, style in TILE_STYLES.items()} | {"none": "clamp"}


@dataclass(eq=False)
class Group:
    """`size` properties, which are either whole materials, or colours and UVs for the corners of faces."""

    size: int
    materials: list[Material] = field(default_factory=list)
    colors: NDArray[np.uint8] | None = None  # (size, 4) sRGB; alpha counts only between layers
    uv: NDArray[Any] | None = None
    textured: Material | None = None  # what `uv` belongs to

    def linear_colors(self, indices: NDArray[Any]) -> NDArray[Any]:
        """(N, 4) RGBA of some of the properties, without any texture."""
        if self.materials:
            used, places = np.unique(indices, return_inverse=True)
            return np.array([self.materials[index].base_color for index in used]).reshape(-1, 4)[places]
        return np.ones((len(indices), 4)) if self.colors is None else linear_rgba(self.colors[indices])


class Properties:
    """The groups of one model part. Each is read when it is first used."""

    def __init__(self, source: Source, resources: dict[int, Element], images: Images, part: Part) -> None:
        self._source, self._resources, self._images, self._part = source, resources, images, part
        self._groups: dict[int, Group] = {}
        self._textured: dict[int, Material | None] = {}
        self._readers = {
            "basematerials": self._bases,
            "colorgroup": self._colors,
            "texture2dgroup": self._coordinates,
            "compositematerials": self._composites,
            "multiproperties": self._layers,
        }

    def group(self, id: int) -> Group | None:
        """None, with a warning, if there is no such group: the shape is whole without it."""
        element = self._resources.get(id)
        if element is None or element.tag not in self._readers:
            self._source.warn("left out the colours of faces whose pid names no group of properties")
            return None
        if id not in self._groups:
            self._groups[id] = self._readers[element.tag](element)
            if "displaypropertiesid" in element.attributes:
                self._source.leave_out("display properties")
        return self._groups[id]

    def _follow(self, user: Element, id: int, *tags: str) -> Element:
        if id not in self._resources or self._resources[id].tag not in tags:
            raise ValueError(f"{user} refers to resource {id}, which is no <{'> or <'.join(tags)}>")
        return self._resources[id]

    def _follow_group(self, user: Element, id: int, *tags: str) -> Group:
        self._follow(user, id, *tags)
        group = self.group(id)
        assert group is not None
        return group

    def _bases(self, element: Element) -> Group:
        materials = []
        for base in element.all("base"):
            color = None
            if written := base.attributes.get("displaycolor", "").strip():
                red, green, blue, alpha = parse_color(f"a displaycolor in {element}", written)
                color = red, green, blue, alpha or 1  # SolidWorks writes 0 for opaque
            materials.append(Material(color, name=base.attributes.get("name")))
        return Group(len(materials), materials)

    def _colors(self, element: Element) -> Group:
        return Group(len(element.rows), colors=element.rows.astype(">u4").view(np.uint8))

    def _coordinates(self, element: Element) -> Group:
        if (id := element.integer("texid")) not in self._textured:
            self._textured[id] = self._textured_material(self._follow(element, id, "texture2d"))
        return Group(len(element.rows), uv=from_top_left(element.rows), textured=self._textured[id])

    def _textured_material(self, element: Element) -> Material | None:
        if (image := self._images.at(element.text("path"), self._part)) is None:
            return None
        u, v = (_WRAPS.get(element.attributes.get(f"tilestyle{axis}", ""), "repeat") for axis in "uv")
        filter = "nearest" if element.attributes.get("filter") == "nearest" else "linear"
        return _textured(image, (u, v), filter)

    def _composites(self, element: Element) -> Group:
        bases = self._follow_group(element, element.integer("matid"), "basematerials")
        indices = np.array(element.integers("matindices"), int)
        check_indices(element, indices, element.integer("matid"), bases)
        colors, materials = bases.linear_colors(indices), []
        even = colors.sum(axis=0) / max(len(colors), 1)
        for composite in element.all("composite"):
            shares = np.array(composite.numbers("values")[: len(colors)])
            if not ((shares >= 0) & (shares <= 1)).all():
                composite.refuse("values", "numbers from 0 to 1")
            mixed = shares @ colors[: len(shares)] / shares.sum() if shares.any() else even
            materials.append(Material(np.minimum(mixed, 1)))
        return Group(len(materials), materials)

    def _layers(self, element: Element) -> Group:
        """Flatten the layers to what a mesh can show: colours, times one texture."""
        ids, methods = element.integers("pids"), element.attributes.get("blendmethods", "").split()
        if not 1 <= len(ids) <= MAX_LAYERS:
            element.refuse("pids", f"1 to {MAX_LAYERS} groups")
        methods = ["multiply", *methods, *["mix"] * MAX_LAYERS]  # the first layer lies on white
        flat, light = Group(len(element.rows)), np.ones((len(element.rows), 3))
        for id, method, indices in zip(ids, methods, np.maximum(element.rows, 0).T, strict=False):
            layer = self._follow_group(element, id, *sorted(self._readers.keys() - {"multiproperties"}))
            check_indices(element, indices, id, layer)
            if layer.uv is None:
                rgb, alpha = np.split(layer.linear_colors(indices), [3], axis=1)
                light = light * rgb if method == "multiply" else light + alpha * (rgb - light)
                if flat.textured and method != "multiply" and alpha.any():
                    self._source.leave_out("colours mixed over a texture")
            elif flat.textured:
                self._source.leave_out("textures over other textures")
            elif layer.textured and flat.size:
                flat = replace(flat, uv=layer.uv[indices], textured=layer.textured)
                if method != "multiply":
                    flat.textured, light = self._laid_over(layer.textured, light), np.ones_like(light)
        if flat.textured is None or (light < 1).any():
            flat.colors = rgba_bytes(np.column_stack([light, np.ones(flat.size)]))
        return flat

    def _laid_over(self, material: Material, light: NDArray[Any]) -> Material:
        texture = material.base_color_texture
        assert texture is not None
        return _textured(self._images.laid_over(texture.image, light), texture.wrap, texture.filter)


def _textured(image: Image, wrap: tuple[str, str], filter: str) -> Material:
    texture = Texture(image, wrap=wrap, filter=filter, anisotropy=FILE_ANISOTROPY)
    return Material(base_color_texture=texture, alpha_mode="opaque")


def check_indices(user: Element, indices: NDArray[Any], id: int, group: Group) -> None:
    """Refuse indices that the group with this id does not have."""
    if len(wrong := indices[(indices < 0) | (indices >= group.size)]):
        raise ValueError(f"{user} uses property {wrong[0]} of group {id}, which has only {group.size}")
