"""Small model files, built byte by byte, for the tests of readers and commands."""

import base64
import io
import json
import struct

import numpy as np
import PIL.Image

CUBE_VERTICES = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], np.float32)
CUBE_QUADS = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
CUBE_FACES = CUBE_QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
TRIANGLE = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)], np.float32)


def write(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def only_mesh(scene):
    (mesh,) = (node.geometry for node in scene.nodes if node.geometry)
    return mesh


def png(color):
    file = io.BytesIO()
    PIL.Image.new("RGBA" if len(color) == 4 else "RGB", (1, 1), color).save(file, "PNG")
    return file.getvalue()


def binary_stl(triangles, header=b"solid part"):
    facets = (struct.pack("<12fH", 0, 0, 0, *corners.ravel(), 0) for corners in triangles)
    return header.ljust(80) + struct.pack("<I", len(triangles)) + b"".join(facets)


def text_stl(triangles):
    loops = ("".join(f"  vertex {x} {y} {z}\n" for x, y, z in corners.tolist()) for corners in triangles)
    facets = "".join(f"facet normal 0 0 0\n outer loop\n{loop} endloop\nendfacet\n" for loop in loops)
    return f"solid my vertex\n{facets}endsolid my vertex\n"


def ply(encoding, *elements, comment=""):
    """Each element is (name, property declarations, rows), and each row a flat tuple of its numbers."""
    codes = {"uchar": "B", "ushort": "H", "int": "i", "float": "f", "double": "d"}
    header, body = f"ply\nformat {encoding} 1.0\ncomment {comment}\n", b""
    for name, properties, rows in elements:
        header += f"element {name} {len(rows)}\n" + "".join(f"property {each}\n" for each in properties)
        for row in rows:
            layout = ""
            for kind, *rest in map(str.split, properties):
                layout += (
                    codes[rest[0]] + codes[rest[1]] * row[len(layout)] if kind == "list" else codes[kind]
                )
            if encoding == "ascii":
                body += " ".join(map(str, row)).encode() + b"\n"
            else:
                body += struct.pack((">" if "big" in encoding else "<") + layout, *row)
    return f"{header}end_header\n".encode() + body


class Gltf:
    """A document under construction. Keyword arguments become its top-level fields."""

    def __init__(self, **fields):
        self.json = {"asset": {"version": "2.0"}, **fields}
        self.binary = b""

    @classmethod
    def from_glb(cls, data):
        end = 20 + int.from_bytes(data[12:16], "little")
        gltf = cls(**json.loads(data[20:end]))
        gltf.binary = data[end + 8 :]
        return gltf

    def add(self, collection, **fields):
        self.json.setdefault(collection, []).append(fields)
        return len(self.json[collection]) - 1

    def view(self, data, **fields):
        offset = len(self.binary)
        self.binary += data + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=offset, byteLength=len(data), **fields)

    def accessor(self, values, dtype="f4", **fields):
        values = np.array(values, dtype)
        component = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}[dtype]
        kind = "SCALAR" if values.ndim == 1 else f"VEC{values.shape[1]}"
        described = {"bufferView": self.view(values.tobytes()), "componentType": component, "type": kind}
        return self.add("accessors", **{**described, "count": len(values), **fields})

    def primitive(self, vertices=TRIANGLE, attributes=None, **fields):
        return {"attributes": {"POSITION": self.accessor(vertices), **(attributes or {})}, **fields}

    def show(self, *primitives, **fields):
        return self.add("nodes", mesh=self.add("meshes", primitives=list(primitives)), **fields)

    def glb(self):
        text = json.dumps({"buffers": [{"byteLength": len(self.binary)}], **self.json}).encode()
        chunks = (b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", self.binary)
        body = b"".join(struct.pack("<I", len(data)) + kind + data for kind, data in chunks)
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body

    def text(self, uri=None):
        uri = uri or "data:application/octet-stream;base64," + base64.b64encode(self.binary).decode()
        return json.dumps({**self.json, "buffers": [{"byteLength": len(self.binary), "uri": uri}]})
