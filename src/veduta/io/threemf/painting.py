"""Writing materials, vertex colours and textures as 3MF's groups of properties."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.geometry import Mesh
from veduta.geometry.welding import weld
from veduta.images import Image
from veduta.images.srgb import rgba_bytes
from veduta.io.equivalents import Equivalents, leave_out_finish
from veduta.io.printing import print_rows
from veduta.io.target import Target
from veduta.io.threemf.markup import empty, start
from veduta.io.threemf.names import TILE_STYLES
from veduta.scene import Material, Texture
from veduta.scene.colors import RGBA
from veduta.scene.materials import WHITE, BaseMaterial

_ALPHA = "the alpha of vertex colours and textures"


class Paint(NamedTuple):
    """A group's id, and (F, 3) indices into it for a mesh's corners; None if all have its first."""

    group: int
    corners: NDArray[np.int32] | None = None


class Painter:
    """Collects the XML of the groups, and the files of their textures."""

    def __init__(self, target: Target, ids: "itertools.count[int]") -> None:
        self.xml: list[bytes] = []
        self.files: dict[Image, tuple[str, bytes]] = {}
        self._target, self._ids, self._equivalents = target, ids, Equivalents(target)
        self._bases: dict[Material, int] = {}
        self._textures: dict[Texture, int] = {}

    def paint(self, mesh: Mesh, given: BaseMaterial | None) -> Paint:
        """The group that gives a mesh its look."""
        shown, material = self._equivalents.of(mesh, given)
        assert isinstance(shown, Mesh)
        mesh = shown
        color, texture = self._look(material)
        uv = None if texture is None else (mesh.uv, mesh.uv1)[texture.uv_set]
        if texture is not None and uv is None:
            self._target.leave_out("textures on meshes without UVs")
        tint = np.array(color if material.has_base_color else WHITE)
        colors = None if mesh.linear_colors is None else mesh.linear_colors * tint.astype(np.float32)
        if texture is None or uv is None:
            return self._base(material, color) if colors is None else self._colored(mesh, colors)
        if material.alpha_mode != "opaque":
            self._target.leave_out(_ALPHA)
        textured = self._textured(mesh, texture, uv)
        if colors is None and (tint[:3] == 1).all():
            return textured
        colors = np.broadcast_to(tint, (len(mesh.vertices), 4)) if colors is None else colors
        return self._multiplied(self._colored(mesh, colors), textured)

    def _look(self, material: Material) -> tuple[RGBA, Texture | None]:
        leave_out_finish(material, self._target)
        red, green, blue, alpha = material.base_color
        return (red, green, blue, alpha if material.alpha_mode == "blend" else 1), material.base_color_texture

    def _base(self, material: Material, color: RGBA) -> Paint:
        if material not in self._bases:
            self._bases[material] = id = next(self._ids)
            encoded = rgba_bytes(color)
            encoded[3] = max(encoded[3], 1)  # some exporters write 0 for opaque, so readers take it so
            name = material.name or f"material {len(self._bases)}"
            base = empty("base", name=name, displaycolor="#" + encoded.tobytes().hex().upper())
            self.xml += start("basematerials", id=id), base, b"</basematerials>\n"
        return Paint(self._bases[material])

    def _colored(self, mesh: Mesh, colors: NDArray[Any]) -> Paint:
        encoded = rgba_bytes(colors)
        if (encoded[..., 3] < 255).any():
            self._target.leave_out(_ALPHA)
        encoded[..., 3] = 255
        distinct, corners = _indexed(mesh, encoded.view(np.int32))
        digits = distinct.tobytes().hex(" ", 4).upper().encode()
        rows = b'<m:color color="#%b"/>\n' % digits.replace(b" ", b'"/>\n<m:color color="#')
        self.xml += start("m:colorgroup", id=(id := next(self._ids))), rows, b"</m:colorgroup>\n"
        return Paint(id, corners)

    def _textured(self, mesh: Mesh, texture: Texture, uv: NDArray[Any]) -> Paint:
        if texture.transform is not None:
            uv = uv @ texture.transform[:2, :2].T + texture.transform[:2, 2]
        distinct, corners = _indexed(mesh, uv.astype(np.float32, order="C"))
        texture_id, id = self._texture_id(texture), next(self._ids)
        self.xml += (
            start("m:texture2dgroup", id=id, texid=texture_id),
            *print_rows('<m:tex2coord u="{}" v="{}"/>\n', distinct[:, 0], 1 - distinct[:, 1]),
            b"</m:texture2dgroup>\n",
        )
        return Paint(id, corners)

    def _texture_id(self, texture: Texture) -> int:
        if texture.image not in self.files:
            extension, data = texture.image.encoded()
            self.files[texture.image] = f"3D/Textures/{len(self.files) + 1}.{extension}", data
        if texture not in self._textures:
            self._textures[texture] = next(self._ids)
            path = self.files[texture.image][0]
            element = empty(
                "m:texture2d",
                id=self._textures[texture],
                path=f"/{path}",
                contenttype="image/png" if path.endswith("png") else "image/jpeg",
                tilestyleu=TILE_STYLES[texture.wrap[0]],
                tilestylev=TILE_STYLES[texture.wrap[1]],
                filter="nearest" if texture.filter == "nearest" else None,
            )
            self.xml.append(element)
        return self._textures[texture]

    def _multiplied(self, under: Paint, over: Paint) -> Paint:
        assert under.corners is not None and over.corners is not None
        pairs, corners = weld(np.stack([under.corners.ravel(), over.corners.ravel()], axis=1))
        id = next(self._ids)
        self.xml += (
            start("m:multiproperties", id=id, pids=f"{under.group} {over.group}", blendmethods="multiply"),
            *print_rows('<m:multi pindices="{} {}"/>\n', pairs),
            b"</m:multiproperties>\n",
        )
        return Paint(id, corners.reshape(-1, 3))


def _indexed(mesh: Mesh, values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The distinct rows of an attribute, which it overwrites, and (F, 3) indices into them."""
    distinct, indices = weld(values.reshape(-1, values.shape[-1]))
    return distinct, indices.take(mesh.faces) if values.ndim == 2 else indices.reshape(-1, 3)
