"""Kernels for the nodes with a memory. Their rows are the samples of a stream, in order."""

from typing import Any

import numpy as np

from fanin._util.arrays import Array, kernel

# In place of a line of the store.
NONE = -1
COUNT, TOTAL, PEAK = range(3)
_ONE, _ALL = np.uint64(1), np.uint64(2**64 - 1)


@kernel
def run_registers(words: Array, rules: Array, out: Array) -> None:
    """A rule is: source, when, clear; the kind; the start, least and greatest value."""
    for node in range(len(out)):
        source, when, clear, kind, start, least, most = rules[node]
        result, value = out[node], start
        added, steps, clears = words[max(source, 0)], words[max(when, 0)], words[max(clear, 0)]
        for row in range(len(result)):
            if clear != NONE and clears[row]:
                value = start
            elif when == NONE or steps[row]:
                if kind == TOTAL:
                    value = least + (value + added[row] - least & most - least)
                elif kind == PEAK:
                    value = max(value, added[row])
                else:
                    value = 0 if value >= most else value + 1
            result[row] = value


@kernel
def delay_words(words: Array, lines: Array, out: Array) -> None:
    """A line is: source, when, clear, steps."""
    for node in range(len(out)):
        source, when, clear, steps = lines[node]
        result, given = out[node], words[source]
        if when == NONE and clear == NONE:
            later = result[min(steps, len(result)) :]
            result[: len(result) - len(later)] = 0
            for row in range(len(later)):
                later[row] = given[row]
            continue
        taken, count = np.empty(len(result), np.int64), 0
        for row in range(len(result)):
            result[row] = taken[count - steps] if count >= steps else 0
            if clear != NONE and words[clear, row]:
                count = 0
            elif when == NONE or words[when, row]:
                taken[count], count = given[row], count + 1


@kernel
def delay_bits(planes: Array, lines: Array, out: Array) -> None:
    """Like `delay_words`, on bit planes."""
    for node in range(len(out)):
        source, when, clear, steps = lines[node]
        result, given = out[node], planes[source]
        if when == NONE and clear == NONE:
            shift_plane(given, steps, result)
            continue
        taken, count, held = np.empty(64 * len(result), np.bool_), 0, False
        for i in range(len(result)):
            clears = np.uint64(0) if clear == NONE else planes[clear, i]
            events, word = clears | (_ALL if when == NONE else planes[when, i]), _ALL * held
            while events:
                bit = events & (~events + _ONE)
                events ^= bit
                taken[count] = given[i] & bit != 0
                count = 0 if clears & bit else count + 1
                if held != (count >= steps and taken[count - steps]):
                    # The change shows from the next sample on.
                    held, word = not held, word ^ ~(bit | bit - _ONE)
            result[i] = word


@kernel
def shift_plane(plane: Array, steps: Any, out: Array) -> None:
    """`out` is `plane` as it was `steps` rows earlier, and off before its first row."""
    whole, part = min(steps >> 6, len(out)), np.uint64(steps & 63)
    out[:whole] = 0
    if whole < len(out):
        out[whole] = plane[0] << part
    later, ahead = out[whole + 1 :], plane[1:]
    for i in range(len(later)):
        later[i] = ahead[i] << part | plane[i] >> _ONE >> np.uint64(63) - part
