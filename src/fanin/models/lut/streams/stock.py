"""Which taps the tables may still read, and which of them are worth their LUTs.

At first all are free. Then those that bring least for their price are withdrawn, a few at a time.
A price on each first use would not do: the planes that were bought first would stay the only ones.
"""

from collections.abc import Sequence

import numpy as np

from fanin._util.arrays import Array
from fanin.models.lut.streams.menu import Menu

# How often a pin is tried on a plane that its table already reads.
_SAME_PLANE = 0.6
_MOST_PLANES = 320


class Stock:
    def __init__(self, menu: Menu, allowance: float, rng: np.random.Generator) -> None:
        """A tap that alone would take much of the `allowance` is not offered at all."""
        self._plane, (self._prices, self._needs) = menu.wiring[:, 0], menu.bill
        alone = self._prices[self._needs].sum(axis=1)
        self.allowed = alone <= max(allowance / 3, np.quantile(alone, 0.1))
        planes = rng.permutation(np.unique(self._plane[self.allowed]))[:_MOST_PLANES]
        self.allowed &= np.isin(self._plane, planes)
        self.uses = np.zeros(len(menu.taps))
        # For each plane: how far its taps led where they won a pin, and how often that was.
        self._leads, self._wins = np.zeros((2, len(menu.planes)))
        self.reweigh()

    @property
    def cost(self) -> float:
        """Of the allowed taps that are in use."""
        return float(self._prices[np.unique(self._needs[self.allowed & (self.uses > 0)])].sum())

    def count(self, pins: Array, change: int) -> None:
        np.add.at(self.uses, pins, change)

    def reweigh(self) -> None:
        """Planes that are much used are tried more often, but they crowd no others out."""
        plane, size = self._plane, len(self._wins)
        odds = (np.bincount(plane, self.uses, size) + 1) ** 0.5
        odds /= np.maximum(np.bincount(plane, self.allowed, size), 1)
        self._edges = np.cumsum(odds[plane] * self.allowed)

    def draw(self, pins: Array, count: int, rng: np.random.Generator) -> Array:
        """Taps to try beside these."""
        taps = np.searchsorted(self._edges, rng.random(count) * self._edges[-1], side="right")
        for place in np.flatnonzero(rng.random(count) < _SAME_PLANE * bool(len(pins))):
            own = np.flatnonzero((self._plane == self._plane[rng.choice(pins)]) & self.allowed)
            if len(own := np.setdiff1d(own, pins, assume_unique=True)):
                taps[place] = rng.choice(own)
        return np.asarray(taps)

    def draw_table(self, fan_in: int, rng: np.random.Generator) -> Array:
        pins = np.zeros(0, int)
        for _ in range(fan_in):
            pins = np.r_[pins, self.draw(pins, 1, rng)]
        return pins

    def note_contest(self, rivals: Sequence[tuple[float, int]]) -> None:
        """Each is the gain of a tap on one pin of a table, and that tap."""
        gain, tap = max(rivals)
        others = (gain for gain, other in rivals if self._plane[other] != self._plane[tap])
        self._leads[self._plane[tap]] += gain - max(others, default=gain)
        self._wins[self._plane[tap]] += 1

    def cut_to(self, area: float) -> None:
        """Withdraw the pieces that bring least for the LUTs that go with them."""
        usual = self._leads.sum() / max(self._wins.sum(), 1) + 1e-30
        lead = (self._leads + 3 * usual) / (self._wins + 3)
        self._leads, self._wins = self._leads / 2, self._wins / 2
        live = np.flatnonzero(self.allowed & (self.uses > 0))
        pieces, places = np.unique(self._needs[live], return_inverse=True)
        needs = np.zeros((len(live), len(pieces)), np.float32)
        np.put_along_axis(needs, places.reshape(len(live), -1), 1, axis=1)
        values, prices = self.uses[live] * lead[self._plane[live]], self._prices[pieces]
        # For two pieces, the taps that need both.
        together = needs.T @ needs
        while (excess := prices @ ((taps := np.diag(together)) > 0) - area) > 0:
            left = np.flatnonzero((taps > 0) & (prices > 0))
            saved = (together[np.ix_(left, left)] == taps[left]) @ prices[left]
            order = np.argsort((values @ needs)[left] / saved, kind="stable")
            worst = left[order[: max(int(np.searchsorted(saved[order].cumsum(), excess / 4)), 1)]]
            gone = needs[:, worst].any(axis=1)
            # Better to stay over the aim than to lose nearly everything.
            if saved[order[0]] > excess + 0.75 * area or gone.sum() == needs.any(axis=1).sum():
                break
            together -= needs[gone].T @ needs[gone]
            needs[gone] = 0
            self.allowed &= ~np.isin(self._needs, pieces[worst]).any(axis=1)

    def close(self) -> None:
        """Allow only what adds no piece."""
        bought = np.r_[0, np.unique(self._needs[self.allowed & (self.uses > 0)])]
        self.allowed &= np.isin(self._needs, bought).all(axis=1)
