"""A stored row as JSON, in the values of the .rna format, so that reading it runs no code."""

import base64
import json
from collections import Counter
from typing import Any

import numpy as np

from rings import Semiring
from rna._base.arrays import Array
from rna.io.native import decode, encode
from rna.io.native.own import Supplies
from rna.io.native.ring_kinds import decode_ring, encode_ring
from rna.io.native.values import Decoder, Encoder, UnsavableError
from rna.network import Network
from rna.network.infinite import Configuration, InfiniteLattice


def written(row: dict[Any, Any]) -> bytes | None:
    """Return a row as JSON, or None if it holds something that only a pickle could.

    >>> read(written({"share": 0.5, "periods": Counter([1, 1, 2])}))
    {'share': 0.5, 'periods': Counter({1: 2, 2: 1})}
    """
    try:
        return json.dumps(_Writer().value(row), separators=(",", ":")).encode()
    except (UnsavableError, RecursionError):
        return None


def read(text: bytes) -> Any:
    """Undo `written`."""
    return _Reader().value(json.loads(text))


class _Writer(Encoder):
    def member(self, array: Array) -> str:
        return base64.b64encode(array.tobytes()).decode()

    def value(self, value: Any) -> Any:
        if type(value) is Counter:
            return {"counter": self.value(dict(value))}
        if not isinstance(value, Semiring | Network | InfiniteLattice | Configuration):
            return super().value(value)
        inner = _Writer()
        if isinstance(value, Semiring):
            spec = {"ring": encode_ring(value, inner)}
        else:
            spec = {"saved": encode(value, inner)}
        if inner.own.records:
            raise UnsavableError(str(inner.own))
        return spec


class _Reader(Decoder):
    def __init__(self) -> None:
        super().__init__(_fill, Supplies({}, None, None))

    def value(self, spec: Any) -> Any:
        match spec:
            case {"counter": counts}:
                return Counter(self.value(counts))
            case {"saved": description}:
                return decode(description, _Reader())
            case {"ring": description}:
                return decode_ring(description, _Reader(), None)
        return super().value(spec)


def _fill(text: str, stored: np.dtype[Any], out: Array) -> None:
    out[:] = np.frombuffer(base64.b64decode(text), stored.newbyteorder("<"), len(out))
