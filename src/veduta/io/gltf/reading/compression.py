"""The two kinds of compressed data: meshopt's buffer views, and Draco's primitives."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veduta.io.gltf.reading.record import Record
from veduta.isolation import WorkerLost, call_isolated

DRACO = "KHR_draco_mesh_compression"
MESHOPT = "EXT_meshopt_compression", "KHR_meshopt_compression"

_MODES = {name: name for name in ("ATTRIBUTES", "TRIANGLES", "INDICES")}
_FILTERS = {name: name for name in ("NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR")}

# meshopt's decoder fills the whole of its result before it reads anything, so larger claims are tested first.
_TRUSTED_BYTES = 1 << 27
_INDICES_PER_BYTE = {"TRIANGLES": 3, "INDICES": 1}  # at the very most
_BLOCK_BYTES, _MAX_BLOCK_ROWS, _GROUP_ROWS = 8192, 256, 16  # how attributes are laid out
_DATA_LEFT_OVER = ": -3"  # the end of the decoder's message

# Draco's decoder needs several times the room of its result, and gives tens of megabytes a second.
_DRACO_BASE_BYTES, _DRACO_BYTES_PER_BYTE = 256 << 20, 16
_DRACO_BASE_SECONDS, _DRACO_SECONDS_PER_BYTE = 30, 1e-6


class Unpacked(NamedTuple):
    """What one Draco stream holds."""

    faces: NDArray[Any] | None
    attributes: dict[int, NDArray[Any]]  # by the ids that the file refers to


def decode_meshopt(packing: Record, data: memoryview) -> memoryview:
    """The bytes of a buffer view. This decoder is made for untrusted input, so it runs in this process."""
    import meshopt

    count, stride = packing.integer("count"), packing.integer("byteStride")
    mode, filter = packing.choice("mode", _MODES), packing.choice("filter", _FILTERS, "NONE")
    if not count:
        return memoryview(b"")
    if not _could_hold(data, count, stride, mode):
        raise packing.error("count", f"no more elements than its {len(data):,} bytes hold")
    try:
        rows = meshopt.decode_gltf_buffer(data, count, stride, mode, filter)
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"{packing.place} cannot be decoded: {error}") from None
    return memoryview(rows.reshape(-1).view(np.uint8))


def _could_hold(data: memoryview, count: int, stride: int, mode: str) -> bool:
    """Tests a claim in no more memory than `_TRUSTED_BYTES`, or twice what the data does unpack to."""
    if mode in _INDICES_PER_BYTE:
        return count <= _INDICES_PER_BYTE[mode] * len(data)
    if count * stride <= _TRUSTED_BYTES:
        return True
    # Attributes can shrink a thousandfold, so their size says little. Decode ever more whole blocks.
    block = min(_BLOCK_BYTES // stride // _GROUP_ROWS * _GROUP_ROWS, _MAX_BLOCK_ROWS)
    if not block:
        return False
    rows = _TRUSTED_BYTES // (stride * block) * block
    while rows < count and _has_more_rows(data, rows, stride):
        rows *= 2
    return rows >= count


def _has_more_rows(data: memoryview, rows: int, stride: int) -> bool:
    import meshopt

    try:
        meshopt.decode_gltf_buffer(data, rows, stride, "ATTRIBUTES", "NONE")
    except ValueError as error:
        return str(error).endswith(_DATA_LEFT_OVER)
    return False


def decode_draco(streams: dict[str, bytes], expected_bytes: int) -> list[Unpacked]:
    """Decode streams, given by their places, in one visit to the worker process."""
    try:
        return call_isolated(
            _decode_draco,
            streams,
            seconds=_DRACO_BASE_SECONDS + _DRACO_SECONDS_PER_BYTE * expected_bytes,
            memory=_DRACO_BASE_BYTES + _DRACO_BYTES_PER_BYTE * expected_bytes,
        )
    except WorkerLost as error:
        first, *others = streams
        place = f"{first} or a later view" if others else first
        raise ValueError(f"{place} has damaged Draco data: the decoder {error}") from None


def _decode_draco(streams: dict[str, bytes]) -> list[Unpacked]:
    import DracoPy

    results = []
    for place, data in streams.items():
        try:
            decoded = DracoPy.decode(data)
            attributes = {
                each["unique_id"]: each["data"].reshape(-1, each["num_components"])
                for each in decoded.attributes
                if each["data"] is not None
            }
            results.append(Unpacked(getattr(decoded, "faces", None), attributes))
        except MemoryError:
            raise
        except Exception as error:  # it reports damage with many kinds of exception
            raise ValueError(f"{place} has damaged Draco data: {error}") from None
    return results
