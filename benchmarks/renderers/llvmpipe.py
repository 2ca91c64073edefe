"""Blinn-Phong on Mesa's llvmpipe, through moderngl, with nothing in a frame that could be done before it."""

from functools import cache
from pathlib import Path

import moderngl
import numpy as np

from benchmarks.model import AMBIENT, LIGHT_DIRECTION, LIGHT_INTENSITY, SHININESS, SPECULAR, batched
from benchmarks.timing import take_turns

GL_SRGB8_ALPHA8 = 0x8C43
GL_FRAMEBUFFER_SRGB = 0x8DB9


@cache
def _context():
    context = moderngl.create_context(standalone=True, backend="egl")
    context.gc_mode = "auto"
    context.enable(moderngl.DEPTH_TEST)
    context.enable_direct(GL_FRAMEBUFFER_SRGB)  # quicker than encoding in the shader
    context.front_face = "cw"  # the projection flips Y
    return context


def describe():
    info = _context().info
    return f"{info['GL_RENDERER']}, {info['GL_VERSION']}"


def build(model):
    """Upload the model. Returns two lists of draw calls, without a colour target for depth and with one."""
    context = _context()
    textures = {material: _texture(material) for material in {part.material for part in model.parts}}
    calls = {False: [], True: []}
    for part in batched(model.parts):
        texture, instanced = textures[part.material], len(part.poses) > 1
        if texture is None:
            inputs = [
                (context.buffer(np.hstack([part.vertices, part.normals])), "3f 3f", "position", "normal")
            ]
        else:
            rows = np.hstack([part.vertices, part.normals, part.uv])
            inputs = [(context.buffer(rows), "3f 3f 2f", "position", "normal", "uv")]
        if instanced:
            inputs.append((context.buffer(_column_major(part.poses)), "16f/i", "world_from_object"))
        indices = context.buffer(part.faces)
        for depth_target, its_calls in calls.items():
            program = _program(texture is not None, instanced, part.material.double_sided, depth_target)
            array = context.vertex_array(program, inputs, indices)
            array.extra = inputs[-1][0]  # the buffer that `moving` writes to
            its_calls.append((array, texture, part))
    return calls


def moving(calls, model):
    """Return a function that gives every node a new pose, for a model that takes one draw call.

    Merged meshes, which must be of one size, are moved by NumPy: that is quicker than a call for each.
    """
    ((array, _, part),) = calls[False]
    if len(part.poses) > 1:
        return lambda poses: array.extra.write(_column_major(poses))
    rows = np.array([np.hstack([each.vertices, each.normals]).reshape(-1, 3) for each in model.parts])
    is_position = np.resize(np.float32([1, 0]), rows.shape[:2])
    homogeneous = np.dstack([rows, is_position])
    return lambda poses: array.extra.write(homogeneous @ _column_major(poses[:, :3]))


def ways_to_draw(calls, model, size):
    return [_drawing(calls[depth_target], model, size, depth_target) for depth_target in calls]


def drawing(calls, model, size):
    """Return the quicker of two ways to get metric depth; which it is depends on the scene's overdraw."""
    ways = ways_to_draw(calls, model, size)
    times = take_turns(ways, seconds=0.1, turn=3)
    return ways[np.argmin(times)]


def _drawing(calls, model, size, depth_target):
    """With `depth_target` the shader writes metric depth; without, NumPy converts the depth buffer."""
    context = _context()
    width, height = size
    targets = [context.texture(size, 4, internal_format=GL_SRGB8_ALPHA8)]
    if depth_target:
        targets.append(context.texture(size, 1, dtype="f4"))
    depth_buffer = context.depth_texture(size)
    framebuffer = context.framebuffer(targets, depth_buffer)
    programs = {array.program for array, _, _ in calls}
    clip_from_view = _flipped_projection(model, width / height)

    # Every frame is read into the same two arrays, which spares it their page faults.
    color, depth = np.empty((height, width, 4), np.uint8), np.empty((height, width), np.float32)

    def draw(number):
        world_from_view = model.pose(number)
        clip_from_world = _column_major(clip_from_view @ np.linalg.inv(world_from_view))
        for program in programs:
            program["clip_from_world"].write(clip_from_world)
            program["eye"].value = tuple(world_from_view[:3, 3])
        framebuffer.use()
        framebuffer.clear()
        for array, texture, part in calls:
            (context.disable if part.material.double_sided else context.enable)(moderngl.CULL_FACE)
            array.program["diffuse"].value = part.material.base_color
            if texture is not None:
                texture.use()
            array.render(instances=len(part.poses))
        targets[0].read_into(color)
        (targets[1] if depth_target else depth_buffer).read_into(depth)
        if not depth_target:
            _make_metric(depth, model.near, model.far)
        return color, depth

    return draw


def _make_metric(depth, near, far):
    """Convert window depth in place. It is linear in 1 / distance, and 1 for the background."""
    covered = depth < 1
    depth *= np.float32(1 / far - 1 / near)
    depth += np.float32(1 / near)
    np.divide(covered, depth, out=depth)


def _flipped_projection(model, aspect):
    """OpenGL's perspective matrix, upside down, so that the rows are read back top first."""
    focal, near, far = 1 / np.tan(model.yfov / 2), model.near, model.far
    matrix = np.diag([focal / aspect, -focal, (far + near) / (near - far), 0])
    matrix[2, 3], matrix[3, 2] = 2 * far * near / (near - far), -1
    return matrix


def _column_major(matrices):
    return np.ascontiguousarray(np.swapaxes(matrices, -1, -2), np.float32)


def _texture(material):
    if (image := material.textures.get("base_color")) is None:
        return None
    texels = np.dstack([image, np.full(image.shape[:2], 255, np.uint8)])
    texture = _context().texture(image.shape[1::-1], 4, texels, internal_format=GL_SRGB8_ALPHA8)
    texture.build_mipmaps()  # which also selects trilinear filtering
    return texture


@cache
def _program(textured, instanced, double_sided, depth_target):
    constants = {
        "TEXTURED": int(textured),
        "INSTANCED": int(instanced),
        "DOUBLE_SIDED": int(double_sided),
        "DEPTH_TARGET": int(depth_target),
        "TO_LIGHT": "vec3({}, {}, {})".format(*-LIGHT_DIRECTION),
        "LIGHT": LIGHT_INTENSITY / np.pi,
        "AMBIENT": AMBIENT,
        "SPECULAR": SPECULAR,
        "SHININESS": SHININESS,
    }
    header = "#version 330\n" + "".join(f"#define {name} {value}\n" for name, value in constants.items())
    vertex, fragment = (Path(__file__).with_name(f"blinn_phong.{stage}") for stage in ("vert", "frag"))
    return _context().program(header + vertex.read_text("utf-8"), header + fragment.read_text("utf-8"))
