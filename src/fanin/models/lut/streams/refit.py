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
        self._take_aim(slope - curvature * move, curvature, votes - mean, is_new)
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

    def _take_aim(self, slope: Array, curvature: Array, votes: Array, is_new: bool) -> None:
        """As if the table, with these centred votes, were gone, and the bias at its best."""
        step, frames = np.float32(self.step), len(votes)
        self._aim = step * (slope + curvature * step * votes), step**2 * curvature
        # Entries are chosen by the curvature of the first frames alone. If the table's own votes
        # came from all frames, the two would disagree, and move entries that are at their best.
        self._rough = rough = min(max(_ROUGH_FRAMES, frames // 6), frames)
        bend = curvature[:rough] * (curvature.sum() / curvature[:rough].sum())
        steer = slope * np.float32(1 if is_new else self.search.pace)
        steer[:rough] += bend * step * (votes[:rough] - bend @ votes[:rough] / bend.sum())
        self._steer = step * steer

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
            cells, steer = (counts[extra], counts[-1]), self._steer * (1 << shift)
            entries, leeway = fit_entries(*cells, steer, aim[1], self._rough, votes)
            gain = gain_of(votes, *aim)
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
