"""Small COLLADA and FBX files, written without veduta."""

import base64
import struct
import zlib

import numpy as np

from model_files import CUBE_QUADS, CUBE_VERTICES

SQUARE = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
U_SHAPE = [(x, y, 0) for x, y in [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]]


def words(values, separator=" "):
    return separator.join(map(str, np.ravel(values).tolist()))


def dae_source(id, rows, names="XYZ"):
    parameters = "".join(f'<param name="{name.strip()}" type="float"/>' for name in names)
    return (
        f'<source id="{id}">\n'
        f'<float_array id="{id}-array" count="{np.size(rows)}">{words(rows)}</float_array>\n'
        f'<technique_common><accessor source="#{id}-array" count="{len(rows)}" stride="{len(names)}">'
        f"{parameters}</accessor></technique_common>\n</source>\n"
    )


VERTEX = '<input semantic="VERTEX" source="#v" offset="0"/>'


def polylist(faces, inputs=""):
    return (
        f'<polylist count="{len(faces)}" material="paint">{VERTEX}{inputs}\n'
        f"<vcount>{words([len(face) for face in faces])}</vcount>\n"
        f"<p>{' '.join(map(words, faces))}</p>\n</polylist>"
    )


def dae_geometry(points=CUBE_VERTICES, primitives=None, sources="", id="shape", names="XYZ"):
    return (
        f'<geometry id="{id}"><mesh>\n{dae_source("p", points, names)}{sources}'
        f'<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>\n'
        f"{primitives or polylist(CUBE_QUADS)}\n</mesh></geometry>"
    )


def shows(material=None, id="shape"):
    binding = f'<instance_material symbol="paint" target="#{material}"/>' if material else ""
    return (
        f'<instance_geometry url="#{id}"><bind_material><technique_common>{binding}'
        "</technique_common></bind_material></instance_geometry>"
    )


def dae_material(shading, image=""):
    """A material "m". Its sampler "sampler" shows `image`, the contents of an <image>."""
    return (
        f'<library_images><image id="image">{image}</image></library_images>\n'
        '<library_effects><effect id="e"><profile_COMMON>\n'
        '<newparam sid="image"><surface type="2D"><init_from>image</init_from></surface></newparam>\n'
        '<newparam sid="sampler"><sampler2D><source>image</source></sampler2D></newparam>\n'
        f'<technique sid="t"><phong>{shading}</phong></technique>'
        "</profile_COMMON></effect></library_effects>\n"
        '<library_materials><material id="m" name="émail"><instance_effect url="#e"/></material>'
        "</library_materials>"
    )


def dae(geometry=None, nodes=None, libraries="", asset="", material=None):
    nodes = nodes or f'<node name="pièce">{shows(material)}</node>'
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n'
        '<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">\n'
        f"<asset>{asset}</asset>\n<library_geometries>{geometry or dae_geometry()}</library_geometries>\n"
        f'{libraries}<library_visual_scenes><visual_scene id="s">\n{nodes}\n'
        "</visual_scene></library_visual_scenes>\n"
        '<scene><instance_visual_scene url="#s"/></scene>\n</COLLADA>\n'
    ).encode()


def record(name, *values):
    """An FBX record. A list among `values` holds its children."""
    children = [child for value in values if isinstance(value, list) for child in value]
    return name, [value for value in values if not isinstance(value, list)], children


def table(rows):
    """Properties from {name: a float, an int or three numbers}."""

    def row(name, value):
        if isinstance(value, tuple):
            kind = name if name.startswith("Lcl") else "Vector3D"
            return record("P", name, kind, "", "A", *map(float, value))
        return record("P", name, "int" if isinstance(value, int) else "double", "", "A", value)

    return record("Properties70", [row(*item) for item in rows.items()])


def doubles(name, values):
    return record(name, np.ravel(values).astype("<f8"))


def integers(name, values):
    return record(name, np.ravel(values).astype("<i4"))


def layer(kind, mapping, *arrays):
    reference = "IndexToDirect" if len(arrays) > 1 or kind == "Material" else "Direct"
    modes = record("MappingInformationType", mapping), record("ReferenceInformationType", reference)
    return record(f"LayerElement{kind}", 0, [*modes, *arrays])


def fbx_geometry(points=CUBE_VERTICES, faces=CUBE_QUADS, *layers):
    indices = [index for face in faces for index in (*face[:-1], ~face[-1])]
    arrays = doubles("Vertices", points), integers("PolygonVertexIndex", indices)
    return record("Geometry", 1, "Geometry::shape", "Mesh", [*arrays, *layers])


def model(id, name, rows=None, kind="Mesh"):
    return record("Model", id, f"Model::{name}", kind, [table(rows or {})])


def fbx_material(id, rows, name="émail"):
    return record("Material", id, f"Material::{name}", "", [record("ShadingModel", "phong"), table(rows)])


def fbx(geometry=None, objects=(), connections=(), settings=None):
    """The records of a file in which model 2 shows geometry 1. Connections are (from, to[, property])."""
    links = [record("C", "OO" if len(each) == 2 else "OP", *each) for each in [(2, 0), (1, 2), *connections]]
    return [
        record("FBXHeaderExtension", [record("FBXVersion", 7400)]),
        record("GlobalSettings", [table(settings or {})]),
        record("Objects", [geometry or fbx_geometry(), model(2, "pièce"), *objects]),
        record("Connections", links),
    ]


def fbx_text(records):
    def spell(value):
        if isinstance(value, np.ndarray):
            return f"*{len(value)} {{\na: {words(value, ',')}\n}}"
        if isinstance(value, bytes):
            return ",\n" + ",\n".join(
                f'"{base64.b64encode(part).decode()}"' for part in (value[:10], value[10:])
            )
        return f'"{value}"' if isinstance(value, str) else str(value)

    def lines(records):
        for name, values, children in records:
            yield f"{name}: {', '.join(map(spell, values))}{' {' if children else ''}\n"
            yield from [*lines(children), "}\n"] if children else []

    return ("; FBX 7.4.0 project file\n" + "".join(lines(records))).encode()


def fbx_binary(records, version=7400, packed=True):
    start = struct.Struct("<QQQB" if version >= 7500 else "<IIIB")

    def spell(value):
        if isinstance(value, np.ndarray):
            data = zlib.compress(value.tobytes()) if packed else value.tobytes()
            return value.dtype.char.encode() + struct.pack("<III", len(value), packed, len(data)) + data
        if isinstance(value, str | bytes):
            data = value if isinstance(value, bytes) else "\0\1".join(value.split("::")[::-1]).encode()
            return (b"R" if isinstance(value, bytes) else b"S") + struct.pack("<I", len(data)) + data
        return b"L" + struct.pack("<q", value) if isinstance(value, int) else b"D" + struct.pack("<d", value)

    def encoded(records, at):
        data = b""
        for name, values, children in records:
            body = name.encode() + (spelled := b"".join(map(spell, values)))
            body += encoded(children, at + len(data) + start.size + len(body)) if children else b""
            data += (
                start.pack(at + len(data) + start.size + len(body), len(values), len(spelled), len(name))
                + body
            )
        return data + bytes(start.size)

    return b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", version) + encoded(records, 27)
