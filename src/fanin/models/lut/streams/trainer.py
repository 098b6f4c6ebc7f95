"""Training a stream's tables: each sweep refits every table once."""

from collections.abc import Iterable

import numpy as np

from fanin._util.arrays import Array
from fanin._util.workers import Workers
from fanin.data.rows import Rows
from fanin.models.lut.network import Tables
from fanin.models.lut.search.sampling import draw_rows
from fanin.models.lut.streams.cells import BLOCK
from fanin.models.lut.streams.losses import UnitLoss
from fanin.models.lut.streams.network import StreamNetwork
from fanin.models.lut.streams.planes import Planes
from fanin.models.lut.streams.recipe import PinSearch
from fanin.models.lut.streams.refit import TOP_SHIFT, Refit
from fanin.models.lut.streams.stock import Stock

# Tables that share one sample. New ones change the scores so fast that it soon goes stale.
_TURN, _FIRST_TURN = 16, 6


class StreamTrainer:
    """After `load`: `resize` and `sweep`, in any order."""

    def __init__(
        self, network: StreamNetwork, stock: Stock, rng: np.random.Generator, workers: Workers
    ) -> None:
        self.network, self.stock, self._rng, self._workers = network, stock, rng, workers
        # What each table is worth. That of a new one is NaN.
        self._worth = np.zeros(0)

    def load(self, rows: Rows) -> None:
        # The old planes go first, so that two sets are never in memory.
        self.__dict__.pop("_planes", None)
        self.__dict__.pop("_votes", None)
        taps = np.flatnonzero(self.stock.allowed | (self.stock.uses > 0))
        self._planes = Planes.of(rows, self.network.menu, taps, self._workers)
        self._target, self._weight = (
            rows.target,
            (rows.weight / rows.weight.sum()).astype(np.float32),
        )
        self._votes = [own.copy() for own in self._planes.votes(self.network.tables)]
        self._totals = _totals(self.network, self._votes, len(rows))

    def totals(self, rows: Rows) -> Array:
        """(units, frames): the weighted votes, without the bias."""
        network = self.network
        planes = Planes.of(rows, network.menu, np.unique(network.tables.pins), self._workers)
        return _totals(network, planes.votes(network.tables), len(rows))

    def scores(self, rows: Rows) -> Array:
        """(units, frames), in log-odds or in the number's own unit."""
        return np.asarray(self.network.step * (self.totals(rows) + self.network.bias[:, None]))

    def resize(self, count: int) -> None:
        """Units get equal shares, and each keeps its best tables."""
        network, tables, units = self.network, self.network.tables, len(self.network.bias)
        # What cannot be shared out stays where it is.
        order = np.argsort(-np.bincount(tables.unit, minlength=units), kind="stable")
        kept, added = [], []
        for rank, unit in enumerate(order.tolist()):
            own, wanted = (
                np.flatnonzero(tables.unit == unit),
                max(count // units + (rank < count % units), 1),
            )
            own = own[np.argsort(-self._worth[own], kind="stable")]
            kept += own[:wanted].tolist()
            added += [unit] * (wanted - len(own))
            for gone in own[wanted:][~np.isnan(self._worth[own[wanted:]])]:
                votes = self._votes[gone] * 2.0 ** tables.shift[gone]
                self._totals[unit] -= votes
                network.bias[unit] += self._weight @ votes
                self.stock.count(tables.pins[gone], -1)
        new = Tables.blank(np.array(added))
        new.pins = np.zeros((len(new), network.menu.family.fan_in), int)
        new.shift[:] = (
            0 if network.classes else np.median(tables.shift) if len(tables) else TOP_SHIFT // 2
        )
        network.tables = tables[np.array(kept, int)] + new
        self._worth = np.r_[self._worth[kept], np.full(len(new), np.nan)]
        self._votes = [self._votes[table] for table in kept] + list(
            self._planes.votes(new[:1])
        ) * len(new)

    def sweep(self, search: PinSearch, only_new: bool = False) -> None:
        due = np.isnan(self._worth) | (not only_new)
        size, turns = _FIRST_TURN if np.isnan(self._worth).all() else _TURN, []
        for unit in range(len(self.network.bias)):
            own = self._rng.permutation(np.flatnonzero(due & (self.network.tables.unit == unit)))
            turns += [(i, unit, own[i : i + size]) for i in range(0, len(own), size)]
        for _, unit, chosen in sorted(turns, key=lambda turn: turn[:2]):
            self._refit(unit, chosen, search)

    def _refit(self, unit: int, chosen: Array, search: PinSearch) -> None:
        network, rng = self.network, self._rng
        scores = (network.step * (self._totals + network.bias[:, None])).astype(np.float32)
        loss = UnitLoss.of(scores, unit, self._target, self._weight, network.classes)
        frames, weight = draw_rows(loss.need(), self._weight, search.sample_frames, rng.random())
        # In any order, so that the first can stand for all; and in whole blocks.
        order, spare = rng.permutation(len(frames)), (0, -len(frames) % BLOCK)
        frames, weight = np.pad(frames[order], spare), np.pad(weight[order], spare)
        self.stock.reweigh()
        sample, old = self._planes.sample(frames), network.tables[chosen]
        refit = Refit(sample, loss.on(frames, weight), network.step, self.stock, rng, search)
        for table in chosen.tolist():
            is_new = bool(np.isnan(self._worth[table]))
            self._worth[table] = refit.run(
                network.tables, table, is_new, self._votes[table][frames]
            )
        network.bias[unit] += refit.bias
        new = network.tables[chosen]
        for rank, votes in enumerate(self._planes.votes(new)):
            self._totals[unit] += (
                votes * 2.0 ** new.shift[rank] - self._votes[chosen[rank]] * 2.0 ** old.shift[rank]
            )
            self._votes[chosen[rank]] = votes.copy()


def _totals(network: StreamNetwork, votes: Iterable[Array], frames: int) -> Array:
    """(units, frames), from the votes of each table."""
    totals, tables = np.zeros((len(network.bias), frames)), network.tables
    for own, unit, shift in zip(votes, tables.unit, tables.shift, strict=True):
        totals[unit] += own * 2.0**shift
    return totals
