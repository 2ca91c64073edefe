"""The arrays of primitives that Draco has compressed, in place of their accessors'."""

from typing import Any

from numpy.typing import NDArray

from veduta.io.gltf.reading.compression import DRACO, decode_draco
from veduta.io.gltf.reading.document import Document, normalized
from veduta.io.gltf.reading.record import Record
from veduta.io.gltf.vocabulary import WIDTHS


def read_draco(document: Document, primitives: list[Record]) -> dict[Record, dict[str, NDArray[Any]]]:
    """For each compressed primitive, its arrays by attribute, and under "indices" those of any faces."""
    view_of = {
        each: document.follow(each.extension(DRACO), "bufferView", "bufferViews")
        for each in primitives
        if DRACO in each.child("extensions")
    }
    if not view_of:
        return {}
    user_of = {view: primitive for primitive, view in view_of.items()}
    streams = {
        view.place: bytes(document.view_bytes(each.extension(DRACO))) for view, each in user_of.items()
    }
    expected = 0
    for primitive in user_of.values():
        expected += (size := _declared_bytes(document, primitive))
        document.unpack(size, primitive)
    decoded = dict(zip(user_of, decode_draco(streams, expected), strict=True))
    actual = sum(values.nbytes for each in decoded.values() for values in each.attributes.values())
    document.unpack(max(actual - expected, 0), next(iter(view_of)))
    result = {}
    for primitive, view in view_of.items():
        faces, by_id = decoded[view]
        ids, arrays = primitive.extension(DRACO).child("attributes"), {}
        for key in ids.names():
            if (values := by_id.get(ids.integer(key))) is None:
                raise ids.error(key, f"the id of an attribute in {view.place}")
            if key in (attributes := primitive.child("attributes")):
                arrays[key] = normalized(values, document.follow(attributes, key, "accessors"))
        result[primitive] = arrays if faces is None else arrays | {"indices": faces.reshape(-1, 1)}
    return result


def _declared_bytes(document: Document, primitive: Record) -> int:
    """The size that a primitive's accessors promise, at four bytes a number."""
    attributes = primitive.child("attributes")
    keys = [(attributes, key) for key in attributes.names()]
    accessors = [
        document.follow(owner, key, "accessors")
        for owner, key in [*keys, (primitive, "indices")]
        if key in owner
    ]
    return sum(4 * each.integer("count") * each.choice("type", WIDTHS) for each in accessors)
