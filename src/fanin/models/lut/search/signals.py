"""The signals that tables may read in one pass, worked out on a set of rows."""

from dataclasses import dataclass

import numpy as np

from fanin._util.arrays import Array, kernel
from fanin._util.workers import Workers
from fanin.circuit.planes import accumulate, look_up, plane_words
from fanin.data.rows import Rows
from fanin.models.lut.candidates import CandidateBank, Candidates
from fanin.models.lut.network import Tables

_CHUNK_ROWS = 4096


@dataclass
class Signals:
    """The same bits twice: by signal, for running tables, and by row, for searching.

    The chosen candidates come first, padded to a multiple of 64, and then the shared tables.
    """

    chosen: Array
    planes: Array
    by_row: Array
    _shared_content: bytes | None = None

    @classmethod
    def build(
        cls, rows: Rows, candidates: Candidates, chosen: Array, shared: int, workers: Workers
    ) -> Signals:
        """There is space for `shared` tables, which `run_shared` fills."""
        groups = plane_words(len(chosen))
        planes = np.zeros((64 * (groups + plane_words(shared)), plane_words(len(rows))), np.uint64)
        by_row = np.empty((64 * planes.shape[1], len(planes) // 64), np.uint64)
        bank = CandidateBank(candidates, chosen)

        def fill(part: slice) -> None:
            start, words = part.start, rows.words_at(part)
            bank.run(words, planes, start // 64)
            transpose(planes, by_row, 0, groups, start // 64, plane_words(start + len(words)))

        workers.over_rows(fill, len(rows), _CHUNK_ROWS)
        return cls(chosen, planes, by_row)

    @property
    def first_shared(self) -> int:
        return 64 * plane_words(len(self.chosen))

    def run_shared(self, shared: Tables, workers: Workers) -> None:
        """Bring the shared tables' signals up to date."""
        content = shared.pins.tobytes() + shared.entries.tobytes()
        if content == self._shared_content:
            return
        self._shared_content = content

        def fill(group: int) -> None:
            first = 64 * group - self.first_shared
            tables = shared[first : first + 64]
            look_up(self.planes, tables.pins, tables.entries, self.planes[64 * group :])
            transpose(self.planes, self.by_row, group, group + 1, 0, self.planes.shape[1])

        workers.map(fill, range(self.first_shared // 64, self.by_row.shape[1]))

    def planes_of(self, rows: Array) -> Array:
        """The planes of just these rows."""
        by_row = self.by_row[np.resize(rows, 64 * plane_words(len(rows)))]
        planes = np.empty((len(self.planes), len(by_row) // 64), np.uint64)
        transpose(by_row, planes, 0, planes.shape[1], 0, by_row.shape[1])
        return planes


def add_votes(planes: Array, tables: Tables, totals: Array) -> None:
    """Add to each row's total the weights of the tables that are on in it."""
    outputs = np.empty((min(len(tables), 64), planes.shape[1]), np.uint64)
    for start in range(0, len(tables), 64):
        part = slice(start, start + 64)
        look_up(planes, tables.pins[part], tables.entries[part], outputs)
        accumulate(outputs, np.arange(len(tables.shift[part])), tables.shift[part], totals)


def vote_change(planes: Array, old: Tables, new: Tables, rows: int) -> Array:
    """How each row's total moves if `new` tables replace `old` ones."""
    change = np.full(rows, -(1 << old.shift).sum())
    add_votes(planes, new + Tables(old.pins, ~old.entries, old.unit, old.shift), change)
    return change


@kernel
def transpose(source: Array, target: Array, top: int, bottom: int, left: int, right: int) -> None:
    """Transpose a bit matrix in blocks of 64 by 64: block rows top..bottom, words left..right."""
    blocks = np.empty((64, 32), np.uint64)
    for start in range(left, right, 32):
        span = min(32, right - start)
        for group in range(top, bottom):
            for i in range(64):
                for k in range(span):
                    blocks[i, k] = source[64 * group + i, start + k]
            size, mask = 32, np.uint64(0xFFFFFFFF)
            while size:
                for i in range(64):
                    if not i & size:
                        upper, lower = blocks[i], blocks[i + size]
                        for k in range(32):
                            swap = (upper[k] >> np.uint64(size) ^ lower[k]) & mask
                            upper[k] ^= swap << np.uint64(size)
                            lower[k] ^= swap
                size //= 2
                mask ^= mask << np.uint64(size)
            for k in range(span):
                for i in range(64):
                    target[64 * (start + k) + i, group] = blocks[i, k]
