"""Mesa's llvmpipe, on which all the OpenGL peers run."""

import shutil
import subprocess
from pathlib import Path

DEFAULT_PREFIX = Path(__file__).parent / ".peers" / "mesa"
PACKAGES = ["mesa-llvmpipe>=26", "libegl", "libgl"]
VENDOR_FILE = "share/glvnd/egl_vendor.d/50_mesa.json"

# Mesa names the cap after AVX, but it leaves AVX2 on and turns off only AVX-512.
AVX2_ONLY = {"LP_NATIVE_VECTOR_WIDTH": "256", "GALLIUM_OVERRIDE_CPU_CAPS": "avx"}


def environment(prefix):
    """Return the variables that make a new process use the Mesa in `prefix`, installing it if need be."""
    if not (prefix / VENDOR_FILE).exists():
        _install(prefix)
    return {
        "__EGL_VENDOR_LIBRARY_FILENAMES": str(prefix / VENDOR_FILE),
        "LD_LIBRARY_PATH": str(prefix / "lib"),
        "EGL_PLATFORM": "surfaceless",
        "GALLIUM_DRIVER": "llvmpipe",
        "PYOPENGL_PLATFORM": "egl",
    }


def _install(prefix):
    if prefix.exists() and any(prefix.iterdir()):
        raise SystemExit(f"{prefix} holds no Mesa, and is not empty. Remove it, or choose another --mesa.")
    micromamba = shutil.which("micromamba")
    if micromamba is None:
        raise SystemExit("The peers need Mesa from conda-forge. Put micromamba on PATH, or pass --mesa.")
    print(f"Installing Mesa into {prefix} ...", flush=True)
    subprocess.run(
        [micromamba, "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *PACKAGES], check=True
    )
