"""How users' records and hex words become symbols, and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fanin._util.archive import Tagged
from fanin._util.arrays import Array
from fanin.data.schema import Schema

# Odd, so that multiplying by it can be undone. It spreads codes 0, 1, 2, ... over all symbols.
_SPREAD = 0x9E3779B97F4A7C15


class HexWords(Tagged, frozen=True, tag="HexWords"):
    """Group 0 holds the lowest bits."""

    digits: int

    def fits(self, groups: int, bits: int) -> bool:
        return 0 < 4 * self.digits <= groups * bits


@dataclass(frozen=True)
class RecordField:
    """A field's value has its index in `values` as its code, which takes `groups` symbols."""

    name: str
    groups: int
    values: tuple[str, ...]

    def symbols(self, codes: Array, bits: int) -> Array:
        spread = codes.astype(np.uint64) * np.uint64(_SPREAD)
        return np.asarray(spread[:, None] >> self._places(bits), np.int64) & np.int64(2**bits - 1)

    def codes(self, symbols: Array, bits: int) -> Array:
        """The reverse. A word that was never stored can give a code with no value."""
        spread = (symbols.astype(np.uint64) << self._places(bits)).sum(axis=1, dtype=np.uint64)
        codes = spread * np.uint64(pow(_SPREAD, -1, 2**64)) & np.uint64(
            2 ** (self.groups * bits) - 1
        )
        return np.asarray(codes.astype(np.int64))

    def _places(self, bits: int) -> Array:
        return np.arange(self.groups, dtype=np.uint64) * np.uint64(bits)


class Records(Tagged, frozen=True, tag="Records"):
    columns: tuple[RecordField, ...]
    # Whether the names are the user's own.
    named: bool

    def fits(self, groups: int, bits: int) -> bool:
        sound = (
            0 < c.groups * bits < 63 and len(c.values) <= 1 << c.groups * bits for c in self.columns
        )
        return all(sound) and sum(column.groups for column in self.columns) == groups

    @property
    def schema(self) -> Schema:
        names, values = zip(*((c.name, c.values) for c in self.columns), strict=True)
        return Schema(names, values, self.named, len(names), {len(names): range(len(names))})

    def split(self, symbols: Array) -> Sequence[Array]:
        return np.split(symbols, np.cumsum([column.groups for column in self.columns[:-1]]), axis=1)


type Coding = HexWords | Records
