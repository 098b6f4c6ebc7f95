"""Universal Binary JSON (draft 12), as much of it as XGBoost writes."""

from typing import Any

import numpy as np

from fanin._util.arrays import Array

_NUMBERS = {
    b"i": ">i1",
    b"U": ">u1",
    b"I": ">i2",
    b"l": ">i4",
    b"L": ">i8",
    b"d": ">f4",
    b"D": ">f8",
}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def read_ubjson(content: bytes) -> Any:
    """Raise a ValueError if it is malformed."""
    return _Reader(content).value()


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content, self._at = content, 0

    def value(self) -> Any:
        marker = self._take(1)
        if marker == b"{":
            fields = {}
            while not self._skips(b"}"):
                name = self._text()
                fields[name] = self.value()
            return fields
        if marker == b"[":
            return self._list()
        if marker == b"S":
            return self._text()
        return _CONSTANTS[marker] if marker in _CONSTANTS else self._numbers(marker, 1).item()

    def _list(self) -> list[Any]:
        marker = self._take(1) if self._skips(b"$") else None
        if self._skips(b"#"):
            count = self._count()
            if marker:
                return list(self._numbers(marker, count).tolist())
            return [self.value() for _ in range(count)]
        items = []
        while not self._skips(b"]"):
            items.append(self.value())
        return items

    def _numbers(self, marker: bytes, count: int) -> Array:
        if marker not in _NUMBERS:
            raise ValueError(f"byte {self._at:,} starts no value")
        kind = np.dtype(_NUMBERS[marker])
        return np.frombuffer(self._take(count * kind.itemsize), kind)

    def _count(self) -> int:
        return int(self._numbers(self._take(1), 1).item())

    def _text(self) -> str:
        return self._take(self._count()).decode()

    def _skips(self, marker: bytes) -> bool:
        found = self._content.startswith(marker, self._at)
        self._at += found
        return found

    def _take(self, size: int) -> bytes:
        if not 0 <= size <= len(self._content) - self._at:
            raise ValueError("it ends early")
        self._at += size
        return self._content[self._at - size : self._at]
