"""Where programs hand pyrender their own GLSL. Without OpenGL it cannot run, and they are told so."""

from typing import Any, NoReturn


def refuse_glsl() -> NoReturn:
    raise NotImplementedError(
        "veduta.pyrender has no OpenGL, so it cannot run GLSL. Write the shader in Python with @vd.shader "
        "and draw with vd.render, which also gives normals, positions, UVs and ids without any shader."
    )


class ShaderProgram:
    """A GLSL program, which cannot be made."""

    def __init__(
        self,
        vertex_shader: str,
        fragment_shader: str,
        geometry_shader: str | None = None,
        defines: Any = None,
    ) -> None:
        refuse_glsl()


class ShaderProgramCache:
    """A store of GLSL programs, which is always empty. A folder of shaders is refused."""

    def __init__(self, shader_dir: str | None = None) -> None:
        if shader_dir is not None:
            refuse_glsl()

    def get_program(
        self,
        vertex_shader: str,
        fragment_shader: str,
        geometry_shader: str | None = None,
        defines: Any = None,
    ) -> NoReturn:
        refuse_glsl()

    def clear(self) -> None:
        """There is nothing to free."""
