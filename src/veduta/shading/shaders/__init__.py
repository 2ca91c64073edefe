"""Materials written as Python functions.

A shader is run once, on values that record what is done with them, and the record becomes a kernel.

- `material`: the decorator, the materials that it makes, and their packing
- `parameters`: checking a shader's arguments, and standing in for them
- `sources`, `tracing`, `expressions`, `flow`, `spellings`: running the function's syntax tree
- `values`, `inputs`, `slopes`: what it runs on
- `writing`, `runtime`: the kernel's text, and the functions that this text calls
"""

from veduta.shading.shaders.material import Shader, ShaderError, ShaderMaterial, shader

__all__ = ["Shader", "ShaderError", "ShaderMaterial", "shader"]
