"""Compiles kernels with Numba. Imported only when neither the package nor the cache has one.

- `values`: what a kernel's values are while its code is being written, and their Numba types
- `arithmetic`, `shuffles`, `memory`, `access`, `transfers`, `control`: the instructions for each operation
- `frontend`: Python functions to LLVM functions
- `backend`: a kernel and all that it calls to an object file
"""

from veduta.simd.compiler import control as control  # nothing else imports it, and it registers emitters
from veduta.simd.compiler.backend import compile_kernel

__all__ = ["compile_kernel"]
