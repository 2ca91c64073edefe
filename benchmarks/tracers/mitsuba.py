"""Mitsuba's LLVM variant, which traces with Embree's packets. Importing it fails if there is no LLVM 19."""

import os
from ctypes.util import find_library

import numpy as np

# Left alone, Dr.Jit may find an older LLVM, and version 15 crashes it.
if not os.environ.setdefault("DRJIT_LIBLLVM_PATH", find_library("LLVM-19") or ""):
    raise ImportError("it needs LLVM 19: apt install libllvm19, or set DRJIT_LIBLLVM_PATH")

import mitsuba as mi

mi.set_variant("llvm_ad_rgb")


def build(vertices, faces):
    return mi.load_dict({"type": "scene", "mesh": mesh_of(vertices, faces)})


def mesh_of(vertices, faces, normals=None, uv=None, properties=None):
    properties = mi.Properties() if properties is None else properties
    mesh = mi.Mesh("mesh", len(vertices), len(faces), properties, normals is not None, uv is not None)
    buffers = mi.traverse(mesh)
    buffers["vertex_positions"], buffers["faces"] = vertices.ravel(), faces.view(np.uint32).ravel()
    buffers.update()
    # Only now, since an update of the positions makes Mitsuba compute normals of its own.
    for name, values in {"vertex_normals": normals, "vertex_texcoords": uv}.items():
        if values is not None:
            buffers[name] = values.ravel()
    buffers.update()
    return mesh


def pack(origins, directions):
    return [np.ascontiguousarray(each.reshape(-1, 3).T) for each in (origins, directions)]


def first_hit(scene, rays, coherent):
    return scene.ray_intersect_preliminary(_rays(*rays), coherent=coherent).t.numpy()


def occluded(scene, rays, coherent):
    return scene.ray_test(_rays(*rays), coherent=coherent).numpy()


def _rays(origins, directions):
    return mi.Ray3f(mi.Point3f(*origins), mi.Vector3f(*directions))
