"""Plain data as bytes, and bytes as pieces that fit Temporal's payloads.

Data enters a workflow as a parcel, and leaves it in pages, through a query. History records
parcels, and no queries.
"""

from __future__ import annotations

import json
import struct
import zlib
from hashlib import sha256
from typing import Any

PIECE_BYTES = 500_000
"""Temporal warns of a payload over 512 KiB, and refuses one over 2 MiB."""

MAX_PARCEL_BYTES = 64 << 20
"""Before compression. A streamed reply can be 30 times the size of its text."""

_LENGTH = struct.Struct("<I")
_PARCEL = struct.Struct("<16sI")
_PAGE = struct.Struct("<II")
_SLICE_BYTES = 1 << 16


def encode(value: object) -> bytes:
    """JSON, with `bytes` after it instead of in it. `value` must have no dict."""
    blobs: list[bytes] = []

    def set_aside(blob: bytes) -> dict[str, int]:
        blobs.append(blob)
        return {"bytes": len(blob)}

    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=set_aside)
    head = text.encode(errors="surrogatepass")
    return b"".join([_LENGTH.pack(len(head)), head, *blobs])


def decode(data: bytes) -> Any:
    """What `encode` was given, with lists for tuples."""
    end = _LENGTH.size + _LENGTH.unpack_from(data)[0]

    def take(blob: dict[str, int]) -> bytes:
        nonlocal end
        start, end = end, end + blob["bytes"]
        return data[start:end]

    return json.loads(data[_LENGTH.size : end].decode(errors="surrogatepass"), object_hook=take)


def as_parts(content: Any) -> Any:
    """Decoded content, as the native module takes it."""
    if isinstance(content, str):
        return content
    return [part if isinstance(part, str) else tuple(part) for part in content]


def digest(data: bytes | memoryview) -> str:
    return sha256(data).hexdigest()


# Parcels


def wrap(data: bytes, key: bytes = b"") -> tuple[dict[str, bytes], bytes]:
    """The pieces to send ahead, by name, and the parcel that claims them. `key` is unique."""
    packed = zlib.compress(data)
    *ahead, last = (packed[at : at + PIECE_BYTES] for at in range(0, len(packed), PIECE_BYTES))
    pieces = {_piece_name(key, index): piece for index, piece in enumerate(ahead)}
    return pieces, _PARCEL.pack(key, len(ahead)) + last


def unwrap(parcel: bytes, pieces: dict[str, bytes]) -> Any:
    """The value in a parcel. Takes its pieces out of `pieces`; `KeyError` if one is not there."""
    ahead = [pieces.pop(name) for name in pieces_of(parcel)]
    return decode(zlib.decompress(b"".join([*ahead, parcel[_PARCEL.size :]])))


def pieces_of(parcel: bytes) -> list[str]:
    key, count = _PARCEL.unpack_from(parcel)
    return [_piece_name(key, index) for index in range(count)]


def _piece_name(key: bytes, index: int) -> str:
    return f"{key.hex()}-{index}"


# Pages


def page_of(data: bytes, offset: int, known: str) -> bytes:
    """The page after the reader's `offset` bytes, or the first unless `known` is their digest.

    Offsets count plain bytes, so pages fit together whichever zlib has made them.
    """
    view = memoryview(data)
    start = offset if offset and digest(view[:offset]) == known else 0
    page, packer = bytearray(_PAGE.pack(start, len(data))), zlib.compressobj(1)
    for at in range(start, len(data), _SLICE_BYTES):
        page += packer.compress(view[at : at + _SLICE_BYTES]) + packer.flush(zlib.Z_SYNC_FLUSH)
        if len(page) + _SLICE_BYTES > PIECE_BYTES:
            break
    return bytes(page + packer.flush())


class Reader:
    """Puts pages together. `data` is a guess at how the whole begins."""

    def __init__(self, data: bytes = b"") -> None:
        self._data, self._hash = bytearray(data), sha256(data)
        self.is_whole = False

    @property
    def data(self) -> bytes:
        return bytes(self._data)

    @property
    def position(self) -> tuple[int, str]:
        """The arguments of `page_of` for the next page."""
        return len(self._data), self._hash.hexdigest()

    def add(self, page: bytes) -> None:
        start, total = _PAGE.unpack_from(page)
        if start == 0:
            self._data, self._hash = bytearray(), sha256()
        more = zlib.decompress(page[_PAGE.size :])
        self._data += more
        self._hash.update(more)
        self.is_whole = len(self._data) == total
