"""When the hardware's answer counts as that of the trees."""

from dataclasses import dataclass

import numpy as np

from fanin._util.arrays import Array
from fanin.design.report import Agreement

# The share of rows that the input words may change, and the leaves again. It is far under the 0.1%
# that is to be met, since a thousand test rows must then have no more than one.
ALLOWED = 1e-4
# A number may be off by this share of the standard deviation of the trees' answers.
_TOLERANCE = 1e-3
_MOST_LISTED = 10_000


@dataclass(frozen=True)
class Judge:
    # None for classes.
    tolerance: float | None

    @classmethod
    def of(cls, answers: Array, classifies: bool) -> Judge:
        # The libraries' own answers are only as fine as a float32.
        least = max(float(np.abs(answers).max()) * 2.0**-23, 1e-30)
        return cls(None if classifies else max(_TOLERANCE * float(answers.std()), least))

    def differ(self, wanted: Array, found: Array) -> Array:
        return np.asarray(np.abs(wanted - found) > (self.tolerance or 0))

    def agreement(self, wanted: Array, found: Array) -> Agreement:
        rows = np.flatnonzero(self.differ(wanted, found))
        listed = rows[:_MOST_LISTED]
        cases = zip(
            *(own.tolist() for own in (listed + 1, wanted[listed], found[listed])), strict=True
        )
        largest = None if self.tolerance is None else float(np.abs(wanted - found).max())
        return Agreement(
            rows=len(wanted), differing=len(rows), largest=largest, disagreements=list(cases)
        )
