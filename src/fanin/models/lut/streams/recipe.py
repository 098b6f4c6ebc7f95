"""How hard a stream is trained, for its kind and the effort that was asked for."""

from typing import NamedTuple

from fanin.models.lut.options import TableOptions
from fanin.models.lut.streams.menu import Menu

# Choosing a table's entries takes as long as counting so many words.
_WORK_OF_A_FIT = 7e5
# A factor on the sweeps, and one on the taps that each tries.
_EFFORTS = {"quick": (0.6, 0.3), "normal": (1.0, 1.0), "thorough": (2.8, 4.0)}
# Fewer copies are made where all the tables would have to vote on more words than this.
_MOST_VOTING = 2e9
_MOST_CAUTION = 0.4


class PinSearch(NamedTuple):
    sample_frames: int
    # The pins that each table tries to replace, and the taps that are tried on each.
    swaps: int
    tries: int
    # The share of what a table would gain from noise that is taken off, to favour steady planes.
    caution: float
    # The share of the way that entries move towards what the sample alone would have.
    pace: float

    @property
    def polish(self) -> PinSearch:
        """For the last sweep: entries from many frames, and hardly any new pins."""
        return self._replace(sample_frames=4 * self.sample_frames, swaps=1, tries=1)


class Recipe(NamedTuple):
    # Before the held-out frames join. Half as many follow.
    sweeps: int
    # Words to count in all their search for pins, and the most taps to try in one refit.
    work: float
    tries: float
    # The most augmented copies of each frame in one sweep.
    copies: float
    # With so many frames, caution is halved.
    plenty: float
    # Scores are kept this much softer than is best on held-out frames, so that more frames teach.
    margin: float
    polishes: bool
    # Of a refit on a sample that is a small part of the frames.
    pace: float = 1.0

    @classmethod
    def of(cls, menu: Menu, options: TableOptions, tables: int, frames: int) -> Recipe:
        usual, (longer, wider) = RECIPES[len(menu.framing.shape)], _EFFORTS[options.effort]
        copies = min(usual.copies, wider * _MOST_VOTING / (tables * frames * _words(menu)))
        return usual._replace(
            sweeps=round(longer * usual.sweeps),
            work=wider * usual.work,
            tries=wider * usual.tries,
            copies=max(copies, 1) if options.augment else 1,
        )

    def search(self, menu: Menu, tables: int, frames: int) -> PinSearch:
        sample = int(min(max(self.copies * frames // 8, 768), 5120))
        each = min(sample, self.copies * frames) * _words(menu) * (1 << menu.family.fan_in - 1)
        tries = min(self.work / (tables * self.sweeps * (each + _WORK_OF_A_FIT)), self.tries)
        swaps = max(int(tries / 8), 1)
        caution = _MOST_CAUTION / (1 + frames / self.plenty)
        pace = self.pace if 2 * sample < self.copies * frames else 1
        return PinSearch(sample, swaps, max(int(tries / swaps) - 2, 2), caution, pace)


# By a frame's dimensions. A set of signals is soon learned by heart, and one of images is not.
RECIPES = {
    1: Recipe(sweeps=5, work=2e10, tries=32, copies=1.5, plenty=2e4, margin=1, polishes=False),
    2: Recipe(
        sweeps=6, work=2e11, tries=32, copies=2.5, plenty=1e3, margin=1.15, polishes=True, pace=0.6
    ),
}


def _words(menu: Menu) -> float:
    return float(menu.counted.sum() / 64 + 1)
