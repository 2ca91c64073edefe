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
    try:
        rows = meshopt.decode_gltf_buffer(data, count, stride, mode, filter)
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"{packing.place} cannot be decoded: {error}") from None
    return memoryview(rows.reshape(-1).view(np.uint8))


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
