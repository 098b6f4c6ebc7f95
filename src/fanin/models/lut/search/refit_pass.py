"""One pass over a network, refitting each of its tables."""

from collections import deque
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from statistics import median

import numpy as np

from fanin._util.arrays import Array
from fanin._util.workers import Workers
from fanin.circuit.planes import look_up
from fanin.circuit.truth import variables
from fanin.models.lut.network import TableNetwork, Tables
from fanin.models.lut.search.losses import Loss, Sample
from fanin.models.lut.search.refit import Prices, Search, refit_table
from fanin.models.lut.search.sampling import draw_rows, needy_rows
from fanin.models.lut.search.signals import Signals, vote_change

# So many refits start from the same state, and may run at once. The number is fixed, so that
# the model does not depend on how many threads there are.
_ROUND = 6
# A sample is so many times the rows in need, and has at least so many rows.
_OVERSAMPLE, _FEWEST_ROWS = 2, 1500
# Once a shared table has readers it finds more, so it is let in at this share of the price.
_DISCOUNT = 0.3
# Both blocks of a pair see the same error, so each is to mend only a share of it. With few blocks
# or rows that would slow learning down, and there is little time to save.
_SHARE_OF_A_PAIR, _BLOCKS_TO_PAIR, _ROWS_TO_PAIR = 0.7, 8, 2**14

# The tables to refit, and on what terms.
type _Job = tuple[Array, Prices, Search]


@dataclass
class RefitPass:
    """`network` must number its signals as `loaded` does."""

    network: TableNetwork
    loaded: Signals
    # LUTs for each signal; the most that all those in use may cost; and what one LUT must save,
    # as a share of the typical worth of the voting tables refitted last.
    cost: Array
    allowance: int
    price: float
    worths: deque[float]
    # Roughly the loss that each unit accounts for.
    hardness: Array
    fan_in: int
    swaps: int
    most_rows: int
    rng: np.random.Generator
    workers: Workers

    def refit_voting(self, loss: Loss, block: int) -> None:
        """Each unit's tables go in blocks of `block`, which share one sample of rows."""
        voting = self.network.voting

        def refit_and_move(job: _Job) -> tuple[Array | None, Array]:
            unit = int(voting.unit[job[0][0]])
            change, worths = self._refit_block(loss, loss.need(unit), 1.0, job)
            return loss.move(unit, change), worths

        queues = []
        for unit in np.unique(voting.unit):
            tables = np.flatnonzero(voting.unit == unit)
            queues.append(np.array_split(tables, -(-len(tables) // block)))
        if (
            len(queues) == 1
            and len(queues[0]) >= _BLOCKS_TO_PAIR
            and len(loss.weight) >= _ROWS_TO_PAIR
        ):
            self._refit_in_pairs(loss, queues[0])
            return
        for layer in zip_longest(*queues):
            blocks = [layer[i] for i in self.rng.permutation(len(layer)) if layer[i] is not None]
            for start in range(0, len(blocks), _ROUND):
                # The slowest first, so that the threads finish together.
                jobs = self._jobs(sorted(blocks[start : start + _ROUND], key=self._ease))
                for moved, worths in self.workers.map(refit_and_move, jobs):
                    loss.settle(moved)
                    self.worths.extend(worths.tolist())

    def _refit_in_pairs(self, loss: Loss, blocks: list[Array]) -> None:
        """A lone unit's blocks start from the same state two at a time, and so may run at once."""
        unit = int(self.network.voting.unit[0])
        for start in range(0, len(blocks), 2):
            refit = partial(self._refit_block, loss, loss.need(unit), _SHARE_OF_A_PAIR)
            changes, worths = zip(
                *self.workers.map(refit, self._jobs(blocks[start : start + 2])), strict=True
            )
            loss.settle(loss.move(unit, np.sum(changes, axis=0)))
            self.worths.extend(np.concatenate(worths).tolist())

    def refit_shared(self, whole: Loss) -> None:
        """Refit every shared table on one sample. This leaves `loaded` and `whole` out of date."""
        need = whole.need(None)
        need += whole.weight * np.float32(0.02 * need.mean())
        rows, weight = self._draw(need, whole.weight, self.rng.random())
        loss, planes = whole.on_rows(rows, weight), self.loaded.planes_of(rows)
        first, shared = self.loaded.first_shared, self.network.shared
        bits = np.ascontiguousarray(self.loaded.by_row[rows, : first // 64])
        order = self.rng.permutation(len(shared))

        def refit(job: _Job) -> tuple[Array, Array, Array]:
            table, prices, search = int(job[0]), job[1], job[2]
            units, changes = self._flip_effects(planes, first + table, len(rows))
            before = _as_bytes(planes[first + table], len(rows))
            gain = loss.saving(units, changes) * (1 - 2 * before.astype(np.float32))
            shared.entries[table] = refit_table(bits, gain, shared.pins[table], prices, search)
            return units, changes, before

        for start in range(0, len(order), _ROUND):
            read = self.network.uses(first)[first:] > 0
            tables = [table for table in order[start : start + _ROUND] if read[table]]
            results = self.workers.map(refit, self._jobs(tables))
            for table, (units, changes, before) in zip(tables, results, strict=True):
                one = slice(table, table + 1)
                look_up(planes, shared.pins[one], shared.entries[one], planes[first + table :])
                flipped = _as_bytes(planes[first + table], len(rows)) ^ before
                if flipped.any():
                    for unit, change in zip(units, changes, strict=True):
                        loss.settle(loss.move(unit, change * flipped))

    def _ease(self, block: Array) -> float:
        return -len(block) * float(self.hardness[self.network.voting.unit[block[0]]])

    def _draw(self, need: Array, weight: Array, phase: float) -> tuple[Array, Array]:
        count = min(max(int(_OVERSAMPLE * needy_rows(need)), _FEWEST_ROWS), self.most_rows)
        return draw_rows(need, weight, count, phase)

    def _jobs(self, items: list[Array]) -> list[_Job]:
        """Give each refit of a round its own random phase, and its part of the spare area."""
        uses = np.zeros(len(self.cost), np.int32)
        counted = self.network.uses(self.loaded.first_shared)
        uses[: len(counted)] = counted
        room = max(self.allowance - int(self.cost[uses > 0].sum()), 0)
        price = self.price * median(self.worths or [1e9]) * self.cost
        price[self.loaded.first_shared :] *= _DISCOUNT
        return [
            (
                item,
                Prices(self.cost, uses.copy(), price, np.array([_part(room, rank, len(items))])),
                Search(self.fan_in, self.swaps, self.rng.random()),
            )
            for rank, item in enumerate(items)
        ]

    def _refit_block(self, loss: Loss, need: Array, share: float, job: _Job) -> tuple[Array, Array]:
        """How the unit's sums change, and what each table is worth."""
        voting, (which, prices, search) = self.network.voting, job
        old, new = voting[which], voting[which]
        rows, weight = self._draw(need, loss.weight, search.phase)
        sample = Sample(rows, weight, self.loaded.by_row.take(rows, axis=0), share)
        worths = loss.refit(int(old.unit[0]), sample, new, prices, search)
        voting[which] = new
        return vote_change(self.loaded.planes, old, new, len(need)), worths

    def _flip_effects(self, planes: Array, signal: int, rows: int) -> tuple[Array, Array]:
        """The units that read `signal`, and how their sums would move if it were inverted."""
        voting = self.network.voting
        readers = voting[np.flatnonzero((voting.pins == signal).any(axis=1))]
        entries = readers.entries
        for pin, mask in enumerate(map(np.uint64, variables(6))):
            distance = np.uint64(1 << pin)
            mirrored = (entries & mask) >> distance | (entries & ~mask) << distance
            entries = np.where(readers.pins[:, pin] == signal, mirrored, entries)
        flipped = Tables(readers.pins, entries, readers.unit, readers.shift)
        units = np.unique(readers.unit)
        groups = (np.flatnonzero(readers.unit == unit) for unit in units)
        return units, np.array([vote_change(planes, readers[g], flipped[g], rows) for g in groups])


def _part(room: int, rank: int, parts: int) -> int:
    """Scarce room all goes to the first, since crumbs would buy nothing."""
    return room // parts if room >= 4 * parts else room * (rank == 0)


def _as_bytes(plane: Array, rows: int) -> Array:
    return np.unpackbits(plane.view(np.uint8), count=rows, bitorder="little")
