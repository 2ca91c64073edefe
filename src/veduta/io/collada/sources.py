"""`Sources`: the arrays of one <mesh>, checked against their own counts."""

from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from numpy.typing import NDArray

from veduta.io.collada.document import Document, child, whole_number

_ATTRIBUTES = {"NORMAL": 1, "TEXCOORD": 2, "COLOR": 1}  # how many of each are read
_PARAMETERS = "RGBA"


class _Table(NamedTuple):
    numbers: NDArray[np.float64]
    length: int
    stride: int
    columns: list[int]

    def rows(self) -> NDArray[np.float64]:
        return np.asarray(self.numbers[self.stride * np.arange(self.length)[:, None] + self.columns])


class Sources:
    """Ids are looked up within the mesh, since some exporters use the same ones in every mesh."""

    def __init__(self, mesh: Element) -> None:
        self.document = Document(mesh)
        if len(lists := mesh.findall("vertices")) > 1:
            raise ValueError(f"{lists[1]} is the second in its mesh; expected one")
        self._tables: dict[Element, _Table] = {}  # by <source>
        self._positions: dict[Element, NDArray[np.float64]] = {}  # by <vertices>

    def used(self) -> list[Element]:
        """The <source> and <vertices> elements that were asked for."""
        return [*self._tables, *self._positions]

    def positions(self, vertex: Element) -> NDArray[np.float64]:
        """(V, 3) positions of the <vertices> that an <input> refers to."""
        vertices = self.document.follow(vertex, "source", "vertices")
        if vertices not in self._positions:
            position = child(vertices, "input[@semantic='POSITION']")
            points = self._table(position).rows()[:, :3]
            if points.shape[1] < 3 or not (abs(points) <= np.finfo(np.float32).max).all():
                raise ValueError(f"{position} refers to positions that are not three finite numbers each")
            attributes = self.attributes(vertices)
            for each, length in attributes.items():
                if length < len(points):
                    raise ValueError(f"{each} has {length} values for {len(points)} vertices")
            vertices[:] = [position, *attributes]
            self._positions[vertices] = points
        return self._positions[vertices]

    def attributes(self, holder: Element) -> dict[Element, int]:
        """An element's inputs of normals, UVs and colours, and how many values each has, if it has any."""
        inputs = [
            each
            for semantic, most in _ATTRIBUTES.items()
            for each in holder.findall(f"input[@semantic='{semantic}']")[:most]
        ]
        return {each: length for each in inputs if (length := self._table(each).length)}

    def _table(self, input: Element) -> _Table:
        source = self.document.follow(input, "source", "source")
        if source not in self._tables:
            accessor = child(source, "technique_common/accessor")
            array = self.document.follow(accessor, "source", "float_array")
            numbers = self.document.numbers(array, whole_number(array, "count"))
            count, start = whole_number(accessor, "count"), whole_number(accessor, "offset", 0)
            stride = whole_number(accessor, "stride", 1)
            columns = _name_columns(accessor, stride)
            if count and start + (count - 1) * stride + columns[-1] >= len(numbers):
                raise ValueError(
                    f"{accessor} reads {count} rows of {stride} from number {start}, "
                    f"but there are {len(numbers)} numbers"
                )
            self._tables[source] = _Table(numbers[start:], count, stride, columns)
        return self._tables[source]


def _name_columns(accessor: Element, stride: int) -> list[int]:
    """The columns that have names, which COLLADA reads in order. assimp goes by the names, so set them."""
    parameters = accessor.findall("param")
    if not stride or len(parameters) > stride:
        raise ValueError(f"{accessor} has a stride of {stride} for {len(parameters)} parameters")
    named = [column for column, each in enumerate(parameters) if each.get("name")]
    columns = list((named or range(stride))[: len(_PARAMETERS)])
    names = dict(zip(columns, _PARAMETERS, strict=False))
    accessor[:] = []
    for column in range(columns[-1] + 1):
        SubElement(accessor, "param", name=names.get(column, ""), type="float")
    return columns
