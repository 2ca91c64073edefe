"""Loading and saving models and pictures."""

import shutil
import subprocess

import cv2
import nibabel
import numpy as np
import open3d
import OpenEXR
import PIL.Image
import pyvista
import trimesh

import veduta as vd
from benchmarks.workshop.samples import clip, depth, sample
from veduta.images import read_image, write_image
from veduta.images.video import write_video

# glTF shades a mesh without normals flat, so veduta writes them, and trimesh is asked to.
EXPORTS = {"glb": {"include_normals": True}}


def loading(name, *peers):
    """Only STL is welded, on every side. trimesh leaves textures undecoded until they are asked for."""

    def with_trimesh(s):
        for mesh in trimesh.load_scene(s.file(name), process=name.endswith("stl")).geometry.values():
            material = getattr(mesh.visual, "material", None)
            if image := getattr(material, "baseColorTexture", getattr(material, "image", None)):
                np.asarray(image)

    def with_open3d(s):
        read = open3d.io.read_point_cloud if name.endswith("xyz") else open3d.io.read_triangle_mesh
        return read(s.file(name))

    calls = {"trimesh": with_trimesh, "Open3D": with_open3d, "VTK": lambda s: pyvista.read(s.file(name))}
    return {"veduta": lambda s: vd.load(s.file(name))} | {peer: calls[peer] for peer in ("trimesh", *peers)}


def saving(kind, *peers):
    def with_open3d(s):
        mesh = s.open3d().compute_triangle_normals() if kind == "stl" else s.open3d()
        open3d.io.write_triangle_mesh(s.out(kind), mesh)

    calls = {
        "trimesh": lambda s: s.trimesh().export(s.out(kind), **EXPORTS.get(kind, {})),
        "Open3D": with_open3d,
        "VTK": lambda s: s.vtk().save(s.out(kind)),
    }
    return {"veduta": lambda s: vd.save(s.mesh(), s.out(kind))} | {p: calls[p] for p in ("trimesh", *peers)}


def saving_scene(name, kind):
    return {
        "veduta": lambda s: vd.save(s.scene(name), s.out(kind)),
        "trimesh": lambda s: s.trimesh_scene(name).export(s.out(kind), **EXPORTS.get(kind, {})),
    }


def saving_picture(kind, for_pillow, for_opencv):
    """With veduta's quality, or the quickest compression. For JPEG the peers just drop alpha."""
    mode, code = ("RGB", cv2.COLOR_RGBA2BGR) if kind == "jpg" else ("RGBA", cv2.COLOR_RGBA2BGRA)
    return {
        "veduta": lambda s: write_image(s.out(kind), s.picture),
        "Pillow": lambda s: PIL.Image.fromarray(s.picture).convert(mode).save(s.out(kind), **for_pillow),
        "OpenCV": lambda s: cv2.imwrite(s.out(kind), cv2.cvtColor(s.picture, code), for_opencv),
    }


def loading_picture(name):
    code = cv2.COLOR_BGR2RGB if name.endswith("jpg") else cv2.COLOR_BGRA2RGBA
    return {
        "veduta": lambda s: read_image(s.file(name)),
        "Pillow": lambda s: np.asarray(PIL.Image.open(s.file(name))),
        "OpenCV": lambda s: cv2.cvtColor(cv2.imread(s.file(name), cv2.IMREAD_UNCHANGED), code),
    }


def loading_sample(name, load=vd.load, **peers):
    """Each call takes the path."""
    return {
        who: lambda s, call=call: call(sample(s, name)) for who, call in ({"veduta": load} | peers).items()
    }


def read_rgb_with_opencv(path):
    """In the layout that veduta gives."""
    pixels = cv2.imread(path, cv2.IMREAD_UNCHANGED)
    code = (
        cv2.COLOR_GRAY2RGB
        if pixels.ndim == 2
        else {3: cv2.COLOR_BGR2RGB, 4: cv2.COLOR_BGRA2RGBA}[pixels.shape[2]]
    )
    return cv2.cvtColor(pixels, code)


def read_floats_with_openexr(path):
    return OpenEXR.File(path).channels()["RGB"].pixels.astype(np.float32)


def saving_animation(kind, **for_pillow):
    """With veduta's quality. For GIF, Pillow just drops alpha."""

    def with_pillow(s):
        first, *rest = (
            PIL.Image.fromarray(each).convert("RGB" if kind == "gif" else "RGBA") for each in clip(s)
        )
        first.save(s.out(kind), save_all=True, append_images=rest, duration=40, loop=0, **for_pillow)

    return {"veduta": lambda s: write_video(s.out(kind), clip(s)), "Pillow": with_pillow}


def pipe_to_ffmpeg(s):
    height, width, _ = clip(s)[0].shape
    words = f"ffmpeg -y -f rawvideo -pixel_format rgba -video_size {width}x{height} -i - -pix_fmt yuv420p"
    pixels = b"".join(clip(s))
    subprocess.run([*words.split(), s.out("mp4")], input=pixels, check=True, capture_output=True)


def write_exr(s):
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    OpenEXR.File(header, {"Z": np.array(depth(s).depth)}).write(s.out("exr"))


FULL_CHROMA = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
OPERATIONS = {
    "load OBJ": loading("knot.obj", "Open3D", "VTK"),
    "load PLY": loading("knot.ply", "Open3D", "VTK"),
    "load STL": loading("knot.stl", "VTK"),
    "load GLB": loading("knot.glb", "Open3D"),
    "load OFF": loading("knot.off", "Open3D"),
    "load 3MF": loading("knot.3mf"),
    "load COLLADA": loading("knot.dae"),
    "load XYZ": loading("points.xyz", "Open3D"),
    "load FBX": loading_sample("knot.fbx", Open3D=open3d.io.read_triangle_mesh),
    "load BPT": loading_sample("sheet.bpt"),
    "load NPY": loading_sample("gyroid.npy", NumPy=np.load),
    "load MetaImage": loading_sample("gyroid.mha", VTK=pyvista.read),
    "load NIfTI": loading_sample(
        "gyroid.nii.gz", VTK=pyvista.read, nibabel=lambda path: np.asarray(nibabel.load(path).dataobj)
    ),
    "save OBJ": saving("obj", "Open3D"),
    "save PLY": saving("ply", "Open3D", "VTK"),
    "save STL": saving("stl", "Open3D", "VTK"),
    "save GLB": saving("glb"),
    "save 3MF": saving("3mf"),
    "load GLB, many nodes": loading("gravel.glb"),
    # trimesh would merge the objects into one mesh.
    "load OBJ, many nodes": {
        "veduta": lambda s: vd.load(s.file("gravel.obj")),
        "trimesh": lambda s: trimesh.load_scene(s.file("gravel.obj"), process=False, split_objects=True),
    },
    **{
        f"save {k.upper()}, many nodes": saving_scene("gravel", k)
        for k in ("glb", "obj", "ply", "stl", "3mf")
    },
    "load GLB, many textures": loading("posters.glb"),
    "load OBJ, many textures": loading("posters.obj"),
    **{f"save {kind.upper()}, many textures": saving_scene("posters", kind) for kind in ("glb", "obj")},
    "save PNG": saving_picture("png", {"compress_level": 1}, []),
    "save JPEG": saving_picture(
        "jpg", {"quality": 92, "subsampling": 0}, [cv2.IMWRITE_JPEG_QUALITY, 92, *FULL_CHROMA]
    ),
    "save WebP": saving_picture("webp", {"quality": 92}, [cv2.IMWRITE_WEBP_QUALITY, 92]),
    "load PNG": loading_picture("picture.png"),
    "load JPEG": loading_picture("picture.jpg"),
    "load WebP": loading_sample("picture.webp", read_image, OpenCV=read_rgb_with_opencv),
    "load HDR": loading_sample("radiance.hdr", read_image, OpenCV=read_rgb_with_opencv),
    "load EXR": loading_sample("radiance.exr", read_image, OpenEXR=read_floats_with_openexr),
    "load 16-bit depth": loading_sample("depth.png", read_image, OpenCV=read_rgb_with_opencv),
    "save 16-bit depth": {
        "veduta": lambda s: depth(s).save(s.out("png"), "depth", scale=1000),
        "OpenCV": lambda s: cv2.imwrite(s.out("png"), np.rint(1000 * depth(s).depth).astype(np.uint16)),
    },
    "save EXR": {"veduta": lambda s: depth(s).save(s.out("exr")), "OpenEXR": write_exr},
    "save GIF": saving_animation("gif"),
    "save animated WebP": saving_animation("webp", quality=90, method=2),
}
if shutil.which("ffmpeg"):
    OPERATIONS["save MP4"] = {
        "veduta": lambda s: write_video(s.out("mp4"), clip(s)),
        "ffmpeg": pipe_to_ffmpeg,
    }
