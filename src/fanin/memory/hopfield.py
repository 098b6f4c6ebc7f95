"""The classic Hopfield network."""

from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec import Struct

from fanin._util import limits
from fanin._util.archive import FileKind, Members
from fanin._util.arrays import Array, kernel
from fanin._util.errors import FaninError, listing
from fanin._util.files import write_files
from fanin.memory.answers import GAVE_UP, SETTLED, Recall, as_mask, as_rows
from fanin.memory.hopfield_rules import RULES

# Rules that solve a problem in all the weights take minutes beyond this.
_MOST_OPTIMISED = 2048
_PROBES_AT_A_TIME = 64
# Fields this small are ties, which rounding must not break.
_TIE = 1e-9


class Hopfield:
    """Words are (n, neurons) of ±1, or of 0 and 1. Answers come in the form of the probes.

    rule : "hebb", "projection", "truncated-projection", "simplex", "unipolar-simplex" or "mpf"
        (minimum probability flow).
    """

    def __init__(self, neurons: int, rule: str = "hebb") -> None:
        if not isinstance(neurons, int | np.integer) or neurons < 2:
            raise FaninError(f"neurons must be a whole number from 2 up, not {neurons!r}.")
        name = str(rule).lower().replace("_", "-")
        if name not in RULES:
            raise FaninError(f"rule must be one of {listing(RULES)}, not {rule!r}.")
        most = _MOST_OPTIMISED if name.endswith(("simplex", "mpf")) else limits.HOPFIELD_NEURONS
        limits.check(
            f"Neurons for the rule {name}", neurons, most, "Use fewer, or a DilutedMemory."
        )
        self.neurons: int = int(neurons)
        self.rule: str = name
        self._patterns: Array = np.zeros((0, neurons), np.float32)
        self._unipolar: bool = False
        self._adopt(np.zeros((neurons, neurons)), np.zeros(neurons))

    def store(self, words: Any) -> Self:
        """Add words, and work out the weights again from all so far."""
        rows = as_rows(words, self.neurons, "words")
        if len(rows):
            patterns = np.vstack([self._patterns, _bipolar(rows, "words")], dtype=np.float32)
            self._patterns, self._unipolar = patterns, bool(rows.min() >= 0)
            self._adopt(*RULES[self.rule](patterns.astype(float)))
        return self

    def recall(self, probes: Any, known: Any = None, *, max_sweeps: int = 100) -> Recall:
        """Neurons take the sign of their field in turn, and a tie keeps the state.

        The status is "settled" after a sweep with no change, or "gave_up": asymmetric weights can
        cycle. In a probe with neurons that are not `known`, only those change.
        """
        rows = as_rows(probes, self.neurons, "probes")
        mask = None if known is None else as_mask(known, rows)
        given = _bipolar(rows if mask is None else np.where(mask, rows, 1), "probes")
        given = given if mask is None else given * mask
        states, codes = given.copy(), np.empty(len(rows), np.int64)
        for start in range(0, len(rows), _PROBES_AT_A_TIME):
            part = states[start : start + _PROBES_AT_A_TIME]
            _settle(self._columns, self._fields(part), part, int(max_sweeps), codes[start:])
        distance = np.count_nonzero(states == -given, axis=1)
        shown = rows if mask is None else rows[mask]
        if shown.size and shown.min() >= 0 and (self._unipolar or shown.min() == 0):
            states = (states + 1) >> 1
        return Recall.of(
            states.astype(np.result_type(rows.dtype, np.int8) if rows.dtype != bool else bool),
            codes,
            distance,
        )

    def energy(self, states: Any) -> Array:
        """-x T x / 2 - bias x, for x of ±1. With symmetric weights, recall never raises it."""
        x = _bipolar(as_rows(states, self.neurons, "states"), "states").astype(float)
        return np.asarray(-np.sum(x * (x @ self.weights.T / 2 + self.bias), axis=1))

    def save(self, path: str | Path) -> None:
        header = _Header(self.rule, self._unipolar)
        members = {"patterns": self._patterns > 0, "weights": self.weights, "bias": self.bias}
        write_files({Path(path): HOPFIELD_FILE.pack(header, members)})

    def _adopt(self, weights: Array, bias: Array) -> None:
        self.weights, self.bias = weights, bias
        # The narrowest type that holds every field, since each flip reads a row.
        whole = all(np.array_equal(own, np.rint(own)) for own in (weights, bias))
        reach = (np.abs(weights).sum(axis=1) + np.abs(bias)).max()
        kind = (
            np.float64 if not whole or reach >= 2**30 else np.int16 if reach < 2**15 else np.int32
        )
        self._columns = np.ascontiguousarray(weights.T, kind)

    def _fields(self, states: Array) -> Array:
        count = len(self._patterns)
        if self.rule == "hebb" and 2 * count < self.neurons and count * self.neurons < 2**24:
            # Through the overlaps with the patterns, which is less work, and exact in float32.
            x = states.astype(np.float32)
            fields = x @ self._patterns.T @ self._patterns - count * x
        else:
            fields = states @ self.weights.T + self.bias
        return np.asarray(fields.astype(self._columns.dtype))


def _bipolar(rows: Array, name: str) -> Array:
    on = rows == 1
    ones = np.count_nonzero(on)
    if not any(ones + np.count_nonzero(rows == off) == rows.size for off in (-1, 0)):
        raise FaninError(f"{name} must be all ±1, or all 0 and 1. Mark erased neurons with known=.")
    return np.asarray(2 * on.view(np.int8) - 1)


@kernel
def _settle(columns: Array, fields: Array, states: Array, sweeps: int, codes: Array) -> None:
    """A neuron in state 0 is unknown. If there are any, the others are held."""
    free = np.empty(len(columns), np.int64)
    for n in range(len(states)):
        state, field, count = states[n], fields[n], 0
        for index in range(len(state)):
            free[count] = index
            count += state[index] == 0
        held = count > 0
        count, codes[n] = count or len(state), GAVE_UP
        for _ in range(sweeps):
            changed = False
            for place in range(count):
                neuron = np.uint64(free[place] if held else place)
                old = state[neuron]
                if old * field[neuron] < -_TIE or not old:
                    state[neuron] = 1 if field[neuron] > 0 else -1
                    change, column, changed = state[neuron] - old, columns[neuron], True
                    for other in range(len(field)):
                        field[other] += change * column[other]
            if not changed:
                codes[n] = SETTLED
                break


class _Header(Struct):
    rule: str
    unipolar: bool


def _build(header: _Header, members: Members) -> Hopfield:
    patterns, weights, bias = (members(name) for name in ("patterns", "weights", "bias"))
    network = Hopfield(len(bias), header.rule)
    shapes = patterns.shape[1:], weights.shape, bias.shape
    if (
        shapes != ((len(bias),), (len(bias),) * 2, (len(bias),))
        or not np.isfinite(weights + bias).all()
    ):
        raise ValueError("its arrays do not fit together")
    network._patterns = np.where(patterns, np.float32(1), np.float32(-1))
    network._unipolar = header.unipolar
    network._adopt(weights.astype(float), bias.astype(float))
    return network


HOPFIELD_FILE = FileKind("fanin-hopfield", 1, _Header, _build)
