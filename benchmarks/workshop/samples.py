"""Files and frames for the rows of `files`, made from a `Stock` by other programs than veduta's writers."""

import functools
import zlib

import cv2
import nibabel
import numpy as np
import OpenEXR
import PIL.Image

import veduta as vd


def sample(stock, name):
    """The path of a file to load."""
    if not (path := stock.folder / name).exists():
        _WRITERS[name](stock, path)
    return str(path)


@functools.cache
def depth(stock):
    """A frame of the picture's size."""
    return vd.render(stock.mesh(), size=stock.picture.shape[1::-1], outputs=["depth"])


@functools.cache
def clip(stock):
    """Eight pictures of a turning knot, which have a quarter of the picture's pixels in all."""
    size = [2 * max(side // 11, 8) for side in stock.picture.shape[1::-1]]
    turned = (stock.mesh().transformed(vd.rotation((0, 1, 0), 0.1 * step)) for step in range(8))
    return [vd.render(mesh, size=size, outputs=["color"]).color for mesh in turned]


def _radiance(stock):
    return 4 * (stock.picture[..., :3] / np.float32(255)) ** 2


def _write_fbx(stock, path):
    def array(name, values):
        return f"{name}: *{values.size} {{\na: {','.join(map(str, values.ravel().tolist()))}\n}}"

    arrays = array("Vertices", stock.vertices.round(6)), array("PolygonVertexIndex", stock.faces ^ (0, 0, -1))
    lines = [
        "; FBX 7.4.0 project file\nFBXHeaderExtension: {\nFBXVersion: 7400\n}\nObjects: {",
        *('Geometry: 1, "Geometry::knot", "Mesh" {', *arrays, "}"),
        'Model: 2, "Model::knot", "Mesh" {\nVersion: 232\n}\n}',
        'Connections: {\nC: "OO",2,0\nC: "OO",1,2\n}\n',
    ]
    path.write_text("\n".join(lines))


def _write_bpt(stock, path):
    """Bumpy bicubic patches side by side: one for each 200 triangles."""
    count, rng = stock.count // 200, np.random.default_rng(3)
    with path.open("w") as file:
        print(count, file=file)
        for number in range(count):
            grid = np.indices((4, 4)).reshape(2, -1).T + 3 * np.array(divmod(number, round(count**0.5)))
            np.savetxt(file, np.column_stack([grid, rng.random(16)]), "%.4f", header="3 3", comments="")


def _write_metaimage(stock, path):
    voxels = zlib.compress(_scan(stock).tobytes())
    header = (
        f"ObjectType = Image\nNDims = 3\nDimSize ={f' {stock.cells}' * 3}\nElementType = MET_SHORT\n"
        f"CompressedData = True\nCompressedDataSize = {len(voxels)}\nElementDataFile = LOCAL\n"
    )
    path.write_bytes(header.encode() + voxels)


def _scan(stock):
    return (1000 * stock.gyroid).astype(np.int16)


_WRITERS = {
    "knot.fbx": _write_fbx,
    "sheet.bpt": _write_bpt,
    "gyroid.npy": lambda s, path: np.save(path, s.gyroid),
    "gyroid.mha": _write_metaimage,
    "gyroid.nii.gz": lambda s, path: nibabel.save(nibabel.Nifti1Image(_scan(s), np.eye(4)), path),
    "picture.webp": lambda s, path: PIL.Image.fromarray(s.picture).save(path, quality=92),
    "radiance.hdr": lambda s, path: cv2.imwrite(path, _radiance(s)),
    "radiance.exr": lambda s, path: OpenEXR.File({}, {"RGB": _radiance(s).astype(np.float16)}).write(
        str(path)
    ),
    "depth.png": lambda s, path: cv2.imwrite(path, np.rint(1000 * depth(s).depth).astype(np.uint16)),
}
