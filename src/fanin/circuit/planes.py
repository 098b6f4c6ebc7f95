"""Kernels on bit planes.

A plane is one signal over many rows: row r is bit r % 64 of word r // 64.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fanin._util.arrays import Array, kernel
from fanin.circuit import truth
from fanin.circuit.graph import MOST_ONE_OF_BITS, AtLeast, Bit, OneOf, Test

_ONE = np.uint64(1)
# Words summed at a time, so that the running counts stay in cache.
_SPAN = 64
SCRATCH_PLANES = 12
# For each pin, the entries at which it is off.
_PIN_OFF = ~np.array(truth.variables(6), np.uint64)


def plane_words(rows: int) -> int:
    return (rows + 63) // 64


class TestBank:
    """Tests on words, laid out for the kernel."""

    __test__ = False

    def __init__(self, tests: Sequence[Test]) -> None:
        sets = [test for test in tests if isinstance(test, OneOf)]
        self._members = np.zeros((len(sets), 1 << MOST_ONE_OF_BITS), np.uint8)
        # Columns: plane, word, mask, constant, set. On means (word & mask) >= constant.
        program, set_count = [], 0
        for plane, test in enumerate(tests):
            match test:
                case Bit(source, index):
                    program.append((plane, source, 1 << index, 1, -1))
                case AtLeast(source, constant):
                    program.append((plane, source, -1, constant, -1))
                case OneOf(source, values):
                    # A negative value counts from the end, which is where the mask puts it.
                    self._members[set_count, list(values)] = 1
                    program.append((plane, source, self._members.shape[1] - 1, 0, set_count))
                    set_count += 1
        program.sort(key=lambda step: step[1])
        self._program = np.array(program, np.int64).reshape(-1, 5)

    def run(self, words: Array, planes: Array, offset: int = 0) -> None:
        """Fill a plane for each test from (rows, inputs) words, from plane word `offset` on."""
        _run_tests(words, self._program, self._members, planes, offset)


@kernel
def _run_tests(words: Array, program: Array, members: Array, planes: Array, offset: int) -> None:
    column = np.zeros(64, np.int64)
    for group in range((len(words) + 63) // 64):
        rows = words[64 * group : 64 * group + 64]
        loaded = -1
        for step in range(len(program)):
            source, mask, constant = program[step, 1], program[step, 2], program[step, 3]
            if source != loaded:
                loaded = source
                for row in range(len(rows)):
                    column[row] = rows[row, np.uint64(source)]
            packed = np.uint64(0)
            if program[step, 4] < 0:
                for row in range(64):
                    packed |= np.uint64((column[row] & mask) >= constant) << np.uint64(row)
            else:
                for row in range(64):
                    member = members[program[step, 4], column[row] & mask]
                    packed |= np.uint64(member) << np.uint64(row)
            planes[program[step, 0], offset + group] = packed


@kernel
def look_up(planes: Array, pins: Array, entries: Array, out: Array) -> None:
    """out[t] = the table `entries[t]` addressed by the six planes `pins[t]`, lowest bit first.

    Tables run in order, so `out` may be a later part of `planes`.
    """
    scratch = np.zeros((SCRATCH_PLANES, out.shape[1]), np.uint64)
    for table in range(len(pins)):
        look_up_one(planes, pins[table], entries[table], scratch, out[table])


@kernel
def look_up_one(planes: Array, pins: Array, entries: Any, scratch: Array, out: Array) -> None:
    """The table is taken as an XOR of products of its pins, which needs the fewest operations.

    The first plane of `scratch` is zero. The next seven get each XOR of a, b and a & b.
    """
    a, b, c = planes[pins[0]], planes[pins[1]], planes[pins[2]]
    d, e, f = planes[pins[3]], planes[pins[4]], planes[pins[5]]
    for pin in range(6):
        entries ^= (entries & _PIN_OFF[pin]) << np.uint64(1 << pin)
    # A loop with more outputs would not be vectorised.
    first, second, third = scratch[1], scratch[2], scratch[3]
    for i in range(len(out)):
        first[i], second[i], third[i] = a[i], b[i], a[i] ^ b[i]
    first, second = scratch[4], scratch[5]
    for i in range(len(out)):
        first[i], second[i] = a[i] & b[i], a[i] & ~b[i]
    first, second = scratch[6], scratch[7]
    for i in range(len(out)):
        first[i], second[i] = ~a[i] & b[i], a[i] | b[i]
    for quarter in range(4):
        part, terms = scratch[8 + quarter], np.int64(entries >> np.uint64(16 * quarter))
        g0, g1 = scratch[terms >> 1 & 7], scratch[terms >> 5 & 7]
        g2, g3 = scratch[terms >> 9 & 7], scratch[terms >> 13 & 7]
        k0, k1 = np.uint64(-(terms & 1)), np.uint64(-(terms >> 4 & 1))
        k2, k3 = np.uint64(-(terms >> 8 & 1)), np.uint64(-(terms >> 12 & 1))
        for i in range(len(out)):
            part[i] = _products(c[i], d[i], g0[i] ^ k0, g1[i] ^ k1, g2[i] ^ k2, g3[i] ^ k3)
    q0, q1, q2, q3 = scratch[8], scratch[9], scratch[10], scratch[11]
    for i in range(len(out)):
        out[i] = _products(e[i], f[i], q0[i], q1[i], q2[i], q3[i])


@kernel
def _products(a: Any, b: Any, alone: Any, with_a: Any, with_b: Any, with_both: Any) -> Any:
    return alone ^ a & with_a ^ b & (with_b ^ a & with_both)


@kernel
def accumulate(planes: Array, sources: Array, shifts: Array, totals: Array) -> None:
    """totals[row] += 2**shifts[k] for each plane `sources[k]` that is on in that row."""
    most, lowest = 0, 63
    for term in range(len(shifts)):
        most += 1 << shifts[term]
        lowest = min(lowest, shifts[term])
    width = 0
    while most >> width:
        width += 1
    digits = np.empty((width, _SPAN), np.uint64)
    carry = np.empty(_SPAN, np.uint64)
    words = (len(totals) + 63) // 64
    for start in range(0, words, _SPAN):
        span = min(_SPAN, words - start)
        digits[:] = 0
        reach = 0
        for term in range(len(sources)):
            plane = planes[sources[term], start : start + span]
            for i in range(span):
                carry[i] = plane[i]
            reach += 1 << shifts[term]
            place = shifts[term]
            while reach >> place:
                digit = digits[place]
                for i in range(span):
                    old = digit[i]
                    digit[i] = old ^ carry[i]
                    carry[i] &= old
                place += 1
        for i in range(span):
            rows = totals[64 * (start + i) : 64 * (start + i) + 64]
            for place in range(lowest, width):
                word = digits[place, i]
                for row in range(len(rows)):
                    rows[row] += np.int64(word >> np.uint64(row) & _ONE) << place
