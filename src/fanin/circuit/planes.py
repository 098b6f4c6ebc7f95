"""Kernels on bit planes.

A plane is one signal over many rows: row r is bit r % 64 of word r // 64.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fanin._util.arrays import Array, kernel
from fanin._util.lanes import LANES, aligned, load, spread, store
from fanin.circuit import truth
from fanin.circuit.graph import MOST_ONE_OF_BITS, AtLeast, Bit, OneOf, Test

_ONE, _PLACES = np.uint64(1), np.arange(64, dtype=np.uint64)
# Words summed at a time, so that the running counts stay in cache.
_SPAN = 64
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
    terms, words = aligned((64,)), out.shape[1]

    def lanes(plane: int, word: int) -> Any:
        return load(planes, plane * planes.shape[1] + word)

    for table in range(len(pins)):
        expand(entries[table], terms)
        a, b, c = pins[table, 0], pins[table, 1], pins[table, 2]
        d, e, f = pins[table, 3], pins[table, 4], pins[table, 5]
        for i in range(0, words - LANES + 1, LANES):
            low = lanes(a, i), lanes(b, i), lanes(c, i)
            high = lanes(d, i), lanes(e, i), lanes(f, i)
            store(out, table * words + i, table_output(terms, low + high))
        for i in range(words - words % LANES, words):
            one = planes[a, i], planes[b, i], planes[c, i], planes[d, i], planes[e, i], planes[f, i]
            out[table, i] = table_output(terms, one)


@kernel
def expand(entries: Any, terms: Array) -> None:
    """A table as an XOR of products of its pins: terms[k] is all ones if product k is in it."""
    for pin in range(6):
        entries ^= (entries & _PIN_OFF[pin]) << np.uint64(1 << pin)
    for k in range(0, 64, LANES):
        store(terms, k, spread(0) - (spread(entries) >> load(_PLACES, k) & 1))


@kernel
def table_output(terms: Array, pins: Any) -> Any:
    """The six pins are words, or lanes of words."""
    a, b, c, d, e, f = pins

    def of_two(k: int) -> Any:
        return a & terms[k + 1] ^ terms[k] ^ b & (a & terms[k + 3] ^ terms[k + 2])

    def of_four(k: int) -> Any:
        return of_two(k) ^ c & of_two(k + 4) ^ d & (of_two(k + 8) ^ c & of_two(k + 12))

    return of_four(0) ^ e & of_four(16) ^ f & (of_four(32) ^ e & of_four(48))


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
