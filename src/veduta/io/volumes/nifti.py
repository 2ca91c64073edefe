"""NIfTI-1 and NIfTI-2, plain or gzipped. nibabel reads the header; sizes are checked before any voxel is."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veduta.io.formats import gunzipped_start
from veduta.io.source import Source
from veduta.io.volumes.voxels import byte_count, inflated, scan_scene, voxels_in
from veduta.scene import Scene

_UNITS = {1: "m", 2: "mm", 3: "um"}  # by the low three bits of xyzt_units


def read(source: Source) -> Scene:
    try:
        from nibabel.spatialimages import HeaderDataError
    except ImportError:
        raise ValueError("NIfTI needs the nibabel package: pip install 'veduta[nifti]'") from None
    start = gunzipped_start(source.data)
    try:
        with np.errstate(all="ignore"):  # what is not finite is refused below
            header = _header(start or source.data)
            shape, dtype, offset = header.get_data_shape(), header.get_data_dtype(), header.get_data_offset()
            affine, (slope, intercept) = header.get_best_affine(), header.get_slope_inter()
    except (HeaderDataError, OverflowError) as error:
        raise ValueError(f"not a valid NIfTI header: {error}") from None
    if not shape or min(shape) < 1:
        raise ValueError(f"the header declares no voxels: their shape is {shape}")
    offset = max(offset, header.single_vox_offset)  # old writers leave it 0
    end = offset + byte_count(shape, dtype)
    data = inflated(source.data, end) if start else source.data
    values = voxels_in(memoryview(data)[offset:], shape[::-1], dtype).T.reshape(*(*shape, 1, 1)[:3], -1)
    name = source.name and source.name.removesuffix(".nii")
    return scan_scene(
        _numbers(values, slope, intercept), affine, name, _UNITS.get(int(header["xyzt_units"]) & 7)
    )


def _header(data: bytes) -> Any:
    from nibabel.nifti1 import Nifti1Header
    from nibabel.nifti2 import Nifti2Header

    kind: Any = Nifti2Header if data[4:7] == b"n+2" else Nifti1Header
    if len(data) < kind.sizeof_hdr:
        raise ValueError(f"cut off: it ends within the header of {kind.sizeof_hdr} bytes")
    header = kind(data[: kind.sizeof_hdr], check=False)
    if header["magic"] != kind.single_magic:
        raise ValueError("not a NIfTI file that holds its own voxels: the mark n+1 or n+2 is missing")
    # nibabel mends harmless slips, and would print each of them.
    header.check_fix(logger=logging.Logger(__name__, logging.CRITICAL + 1))
    return header


def _numbers(values: NDArray[Any], slope: float | None, intercept: float | None) -> NDArray[Any]:
    """What the stored (X, Y, Z, channels) values stand for."""
    if values.dtype.names:  # RGB or RGBA
        return np.concatenate([values[name] for name in values.dtype.names], axis=3)
    if values.dtype.kind not in "fiu":
        raise ValueError(f"a volume holds real numbers, but these voxels are {values.dtype.name}")
    if slope is None or (slope, intercept) == (1, 0):
        return values
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(values.astype(np.promote_types(values.dtype, np.float32)) * slope + intercept)
