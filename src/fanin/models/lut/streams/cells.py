"""Kernels that count how often each cell of a table is addressed, and choose its entries.

A frame's plane is some words of 64 samples. A `sample` of frames is laid out as (planes, words,
frames), so that the inner loops run over frames however short those are.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from fanin._util.arrays import Array, kernel
from fanin.circuit.planes import SCRATCH_PLANES, look_up_one

# Frames, and words of all frames, at a time: what they need stays in the nearest cache.
BLOCK, _SPAN = 64, 256


@intrinsic  # type: ignore[untyped-decorator]
def _ones(context: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda _, builder, __, given: builder.ctpop(given[0])


@kernel
def gather(planes: Array, frames: Array, sample: Array) -> None:
    for plane in range(len(planes)):
        for word in range(planes.shape[1]):
            given, out = planes[plane, word], sample[plane, word]
            for k in range(len(frames)):
                out[k] = given[frames[k]]


@kernel
def _read_tap(sample: Array, tap: Array, word: int, first: int, out: Array) -> None:
    word, part = word - (tap[1] >> 6), np.uint64(tap[1] & 63)
    now, before = sample[tap[0], max(word, 0), first:], sample[tap[0], max(word - 1, 0), first:]
    if word > 0 and part:
        for k in range(len(out)):
            out[k] = now[k] << part | before[k] >> np.uint64(64) - part
    else:
        keep = np.uint64(0) - np.uint64(word >= 0)
        for k in range(len(out)):
            out[k] = (now[k] & keep) << part


@kernel
def count_cells(
    sample: Array, counted: Array, taps: Array, extras: Array, start: int, end: int, counts: Array
) -> None:
    """counts[e, a, frame]: the samples at which `taps` give address a, and tap `extras[e]` is on.

    The last e is for all samples. A tap is a plane and a shift. There are whole blocks of frames.
    """
    size = 1 << len(taps)
    cells, pin = np.empty((size, BLOCK), np.uint64), np.empty(BLOCK, np.uint64)
    totals = np.empty((len(extras) + 1, size, BLOCK), np.uint64)
    for first in range(start, min(end, sample.shape[2]), BLOCK):
        totals[:] = 0
        for word in range(len(counted)):
            if not counted[word]:
                continue
            cells[0] = counted[word]
            for place in range(len(taps)):
                _read_tap(sample, taps[place], word, first, pin)
                for address in range(1 << place):
                    off, on = cells[address], cells[address + (1 << place)]
                    for k in range(BLOCK):
                        on[k] = off[k] & pin[k]
                    for k in range(BLOCK):
                        off[k] &= ~pin[k]
            for extra in range(len(extras) + 1):
                if extra < len(extras):
                    _read_tap(sample, extras[extra], word, first, pin)
                else:
                    pin[:] = counted[word]
                for address in range(size):
                    cell, total = cells[address], totals[extra, address]
                    for k in range(BLOCK):
                        total[k] += _ones(cell[k] & pin[k])
        for extra in range(len(totals)):
            for address in range(size):
                total, out = totals[extra, address], counts[extra, address, first:]
                for k in range(BLOCK):
                    out[k] = np.int32(total[k])


@kernel
def fit_entries(
    on: Array, every: Array, pull: Array, curvature: Array, rough: int, votes: Array
) -> tuple[np.uint64, float, float]:
    """The entries that gain most; that gain, sum(pull v - curvature v**2 / 2); and their leeway.

    v is each frame's `votes` less their mean, since the bias is free. The top pin is on in the
    counts `on`. The first `rough` frames stand in for all where the entries are chosen.
    What entries gain by mere chance grows with their leeway.
    """
    half, frames = on.shape
    root, weight = np.sqrt(curvature[:rough]), np.float32(1) / curvature.sum()
    scaled, slope = np.empty((2 * half, rough), np.float32), np.empty(2 * half, np.float32)
    for address in range(half):
        high, both = on[address], every[address]
        mean_on = mean_all = slope_on = slope_all = np.float32(0)
        for k in range(frames):
            mean_on, mean_all = mean_on + curvature[k] * high[k], mean_all + curvature[k] * both[k]
            slope_on, slope_all = slope_on + pull[k] * high[k], slope_all + pull[k] * both[k]
        slope[address], slope[half + address] = slope_all - slope_on, slope_on
        mean_off, mean_on = (mean_all - mean_on) * weight, mean_on * weight
        lower, upper = scaled[address], scaled[half + address]
        for k in range(rough):
            lower[k], upper[k] = (
                (both[k] - high[k] - mean_off) * root[k],
                (high[k] - mean_on) * root[k],
            )
    gram = np.dot(scaled, scaled.T) / (curvature[:rough].sum() * weight)
    chosen = _best_corner(slope, gram)
    entries = np.uint64(0)
    votes[:] = 0
    for address in range(half):
        off, up, high, both = chosen[address], chosen[half + address], on[address], every[address]
        entries |= np.uint64(off) << np.uint64(address) | np.uint64(up) << np.uint64(half + address)
        for k in range(frames):
            votes[k] += off * both[k] + (up - off) * high[k]
    return entries, gain_of(votes, pull, curvature), np.sqrt(np.diag(gram)).sum()


@kernel
def gain_of(votes: Array, pull: Array, curvature: Array) -> float:
    mean, gain = np.dot(votes, curvature) / curvature.sum(), np.float32(0)
    for k in range(len(votes)):
        gain += (votes[k] - mean) * (pull[k] - np.float32(0.5) * curvature[k] * (votes[k] - mean))
    return float(gain)


@kernel
def _best_corner(slope: Array, gram: Array) -> Array:
    """Zeros and ones with a high slope . x - x . gram . x / 2.

    One entry can move a score a long way, so they are first let lie between 0 and 1. Then they are
    rounded one by one, and flipped one or two at a time.
    """
    size = len(slope)
    x, slope, own = np.full(size, 0.5, np.float32), slope.copy(), np.diag(gram) + np.float32(1e-12)

    def move(cell: int, to: Any) -> None:
        step, x[cell], row = to - x[cell], to, gram[cell]
        if step:
            for other in range(size):
                slope[other] -= step * row[other]

    for cell in range(size):
        slope[cell] -= gram[cell].sum() / 2
    order = np.argsort(-own)
    for turn in range(12 + size // 4):
        for rank, cell in enumerate(order):
            wanted = min(max(x[cell] + slope[cell] / own[cell], np.float32(0)), np.float32(1))
            move(cell, np.float32(wanted > 0.5) if rank < 4 * (turn - 11) else wanted)
    for _ in range(size):
        way = np.float32(1) - x - x
        alone, best, first, second = way * slope - np.float32(0.5) * own, np.float32(1e-9), -1, -1
        for a in range(size):
            if alone[a] > best:
                best, first, second = alone[a], a, a
            for b in range(a):
                both = alone[a] + alone[b] - way[a] * way[b] * gram[a, b]
                if both > best:
                    best, first, second = both, a, b
        if first < 0:
            break
        to_first, to_second = np.float32(1) - x[first], np.float32(1) - x[second]
        move(first, to_first)
        move(second, to_second)
    return x


@kernel
def count_votes(
    planes: Array, counted: Array, taps: Array, entries: Array, start: int, end: int, votes: Array
) -> None:
    """votes[table, frame]: the samples at which that table is on."""
    pins, end = np.arange(6), min(end, planes.shape[2])
    for first in range(start, end, _SPAN):
        size = min(_SPAN, end - first)
        read, scratch = np.zeros((6, size), np.uint64), np.zeros((SCRATCH_PLANES, size), np.uint64)
        ones, on = np.empty(size, np.uint64), np.empty(size, np.uint64)
        for table in range(len(entries)):
            ones[:] = 0
            for word in range(len(counted)):
                inside = counted[word]
                if inside:
                    for pin in range(taps.shape[1]):
                        _read_tap(planes, taps[table, pin], word, first, read[pin])
                    look_up_one(read, pins, entries[table], scratch, on)
                    for k in range(size):
                        ones[k] += _ones(on[k] & inside)
            votes[table, first : first + size] = ones
