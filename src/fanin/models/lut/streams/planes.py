"""The planes of many frames, in the layout that the kernels read."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from fanin._util.arrays import Array
from fanin._util.workers import Workers
from fanin.circuit.evaluate import Runner
from fanin.circuit.graph import Delay
from fanin.circuit.planes import plane_words
from fanin.data.rows import Rows
from fanin.models.lut.network import Tables
from fanin.models.lut.streams.cells import BLOCK, count_cells, count_votes, gather
from fanin.models.lut.streams.menu import Menu

_SAMPLES_AT_ONCE, _WORDS_A_TASK = 8192, 2**14


@dataclass(frozen=True)
class Planes:
    # (planes, words, frames), filled up to whole blocks; and in each word the samples that count.
    bits: Array
    frames: int
    counted: Array
    # For each tap of the menu, its line in `bits` and its shift.
    wiring: Array
    workers: Workers

    @classmethod
    def of(cls, rows: Rows, menu: Menu, taps: Iterable[int], workers: Workers) -> Planes:
        """Only the planes that these taps read."""
        planes, samples = np.unique(menu.wiring[list(taps), 0]), menu.framing.samples
        runner = Runner(menu.circuit(), [menu.planes[plane] for plane in planes], "bits")
        words, span = plane_words(samples), -(-_SAMPLES_AT_ONCE // samples)
        bits = np.zeros((len(planes), words, len(rows) + -len(rows) % BLOCK), np.uint64)

        def fill(part: slice) -> None:
            frames = rows.words_at(part).reshape(-1, samples, len(menu.inputs))
            pieces = [
                runner.on_frames(frames[i : i + span], 64 * words)[runner.places]
                for i in range(0, len(frames), span)
            ]
            bits[:, :, : len(rows)][:, :, part] = (
                np.hstack(pieces).reshape(len(planes), -1, words).swapaxes(1, 2)
            )

        workers.over_rows(fill, len(rows), 8 * span)
        # At a frame's first sample a cleared line still shows the frame before. Its taps never do.
        nodes = (menu.builder.nodes[menu.planes[plane]] for plane in planes)
        cleared = [isinstance(node, Delay) and node.clear is not None for node in nodes]
        bits[cleared, 0] &= ~np.uint64(1)
        counted = np.packbits(np.pad(menu.counted, (0, -samples % 64)), bitorder="little")
        lines = np.minimum(np.searchsorted(planes, menu.wiring[:, 0]), len(planes) - 1)
        return cls(
            bits, len(rows), counted.view(np.uint64), np.c_[lines, menu.wiring[:, 1]], workers
        )

    def sample(self, frames: Array) -> Planes:
        """The frames must fill whole blocks."""
        bits = np.empty((*self.bits.shape[:2], len(frames)), np.uint64)
        self.workers.over_rows(
            lambda part: gather(self.bits[part], frames, bits[part]), len(bits), 8
        )
        return replace(self, bits=bits, frames=len(frames))

    def votes(self, tables: Tables) -> Array:
        """(tables, frames): the samples at which each is on."""
        votes = np.empty(
            (len(tables), self.bits.shape[2]), np.min_scalar_type(max(64 * len(self.counted), 256))
        )
        given = self.bits, self.counted, self.wiring[tables.pins], tables.entries
        size = 256 * -(-_WORDS_A_TASK // (256 * len(self.counted)))
        self.workers.over_rows(
            lambda p: count_votes(*given, p.start, p.stop, votes), self.frames, size
        )
        return votes[:, : self.frames]

    def cells(self, pins: Array, extras: Array) -> Array:
        """As `count_cells` gives them."""
        counts = np.empty((len(extras) + 1, 1 << len(pins), self.frames), np.float32)
        given = self.bits, self.counted, self.wiring[pins], self.wiring[extras]
        size = BLOCK * -(-_WORDS_A_TASK // (BLOCK * len(self.counted)))
        self.workers.over_rows(
            lambda p: count_cells(*given, p.start, p.stop, counts), self.frames, size
        )
        return counts
