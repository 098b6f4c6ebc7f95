"""Refitting one table, with a search for better pins, on a sample of the frames."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fanin._util.arrays import Array
from fanin.models.lut.network import Tables
from fanin.models.lut.streams.cells import fit_entries, gain_of
from fanin.models.lut.streams.losses import UnitLoss
from fanin.models.lut.streams.planes import Planes
from fanin.models.lut.streams.recipe import PinSearch
from fanin.models.lut.streams.stock import Stock

# So many frames, or a sixth of a large sample, stand in for all where entries are chosen.
_ROUGH_FRAMES = 768
# A number's table weighs 2**0 to 2**TOP_SHIFT steps.
TOP_SHIFT = 6


class _Option(NamedTuple):
    gain: float
    pins: Array
    entries: int
    shift: int
    votes: Array


@dataclass
class Refit:
    """One unit's tables take turns. Each leaves its change in `loss`, and in `bias`."""

    sample: Planes
    loss: UnitLoss
    step: float
    stock: Stock
    rng: np.random.Generator
    search: PinSearch
    bias: float = 0.0

    def run(self, tables: Tables, table: int, is_new: bool, votes: Array) -> float:
        """Return what the table is then worth. `votes` are its present ones, in the sample."""
        old, stock = tables[table : table + 1], self.stock
        pins = stock.draw_table(old.pins.shape[1], self.rng) if is_new else old.pins[0].copy()
        votes = votes * np.float32(1 << old.shift[0])
        if not is_new:
            stock.count(pins, -1)
        slope, curvature = self.loss.slopes()
        move, mean = slope.sum() / curvature.sum(), curvature @ votes / curvature.sum()
        # As if the table were gone, and the bias at its best.
        pull = slope + curvature * (self.step * (votes - mean) - move)
        self._aim = (
            np.float32(self.step) * pull.astype(np.float32),
            np.float32(self.step**2) * curvature,
        )
        self._noise = self.search.caution * float(np.sqrt(slope @ slope / curvature.sum()))
        best = _Option(-np.inf, pins, int(old.entries[0]), int(old.shift[0]), votes)
        for swap in range(max(self.search.swaps + is_new, int((~stock.allowed[pins]).sum()))):
            best = self._swap(best, swap == 0)
        tables.pins[table], tables.entries[table], tables.shift[table] = best[1:4]
        stock.count(best.pins, 1)
        change = move / self.step + mean - curvature @ best.votes / curvature.sum()
        self.loss.margin += np.float32(self.step) * (best.votes - votes + np.float32(change))
        self.bias += float(change)
        return gain_of(best.votes, *self._aim)

    def _swap(self, best: _Option, first: bool) -> _Option:
        """Try other taps on one pin: one whose tap is no longer allowed, if there is any."""
        allowed = self.stock.allowed[best.pins]
        pin = int(self.rng.choice(np.flatnonzero(allowed == allowed.min())))
        kept, extras = (
            np.delete(best.pins, pin),
            self.stock.draw(best.pins, self.search.tries, self.rng),
        )
        extras = np.r_[best.pins[pin], extras] if first and allowed[pin] else extras
        counts, (pull, curvature) = self.sample.cells(kept, extras), self._aim

        def fitted(trial: tuple[int, int]) -> _Option:
            (extra, shift), votes = trial, np.empty_like(pull)
            aim = pull * (1 << shift), curvature * (1 << 2 * shift)
            rough = min(max(_ROUGH_FRAMES, len(pull) // 6), len(pull))
            entries, gain, leeway = fit_entries(counts[extra], counts[-1], *aim, rough, votes)
            pins = np.r_[kept, extras[extra]]
            return _Option(
                gain - self._noise * leeway, pins, int(entries), shift, votes * (1 << shift)
            )

        trials = [(extra, best.shift) for extra in range(len(extras))]
        if first and not self.loss.logistic:
            trials += [(0, s) for s in (best.shift - 1, best.shift + 1) if 0 <= s <= TOP_SHIFT]
        options = self.sample.workers.map(fitted, trials)
        rivals = [(option.gain, int(option.pins[-1])) for option in options]
        if allowed[pin] and not first:
            rivals.append((best.gain, int(best.pins[pin])))
        self.stock.note_contest(rivals)
        return max([*options, *[best] * bool(allowed[pin])], key=lambda option: option.gain)
