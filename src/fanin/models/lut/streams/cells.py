"""Kernels that count how often each cell of a table is addressed, and choose its entries.

A frame's plane is some words of 64 samples. A `sample` of frames is laid out as (planes, words,
frames), so that the inner loops run over frames however short those are.
"""

from typing import Any

import numpy as np

from fanin._util.arrays import Array, kernel
from fanin._util.lanes import LANES, aligned, load, ones, spread, store
from fanin.circuit.planes import expand, table_output

# Frames, and words of each, at a time: what they need stays in the nearest cache.
BLOCK, _WORDS = 64, 32


@kernel
def gather(planes: Array, frames: Array, sample: Array) -> None:
    # Read in rising order, which the processor can foresee.
    order = np.argsort(frames).astype(np.uint32)
    rising = frames[order].astype(np.uint32)
    for plane in range(len(planes)):
        for word in range(planes.shape[1]):
            given, out = planes[plane, word], sample[plane, word]
            for k in range(len(order)):
                out[order[k]] = given[rising[k]]


@kernel
def _read_taps(planes: Array, taps: Array, words: Array, first: int, read: Array) -> None:
    """read[lanes, word, tap], for the block of frames from `first`. Before a frame all is 0."""
    _, length, frames = planes.shape
    for tap in range(len(taps)):
        plane, shift = taps[tap, 0], taps[tap, 1]
        for rank in range(len(words)):
            word, part = words[rank] - (shift >> 6), shift & 63
            now = (plane * length + max(word, 0)) * frames + first
            before, keep, keep_before = now - frames * (word > 0), -(word >= 0), -(word > 0)
            for group in range(BLOCK // LANES):
                bits = (load(planes, now + group * LANES) & keep) << part
                bits = bits | (load(planes, before + group * LANES) & keep_before) >> 1 >> 63 - part
                store(read, ((group * _WORDS + rank) * len(taps) + tap) * LANES, bits)


@kernel
def count_cells(
    sample: Array, counted: Array, taps: Array, extras: Array, start: int, end: int, counts: Array
) -> None:
    """counts[e, a, frame]: the samples at which `taps` give address a, and tap `extras[e]` is on.

    The last e is for all samples. A tap is a plane and a shift. There are whole blocks of frames.
    """
    pins, frames, live = len(taps), sample.shape[2], np.flatnonzero(counted)
    every, size = np.concatenate((taps, extras)), max(1 << pins, 8)
    read = aligned((BLOCK // LANES, _WORDS, len(every), LANES))
    totals = aligned((BLOCK // LANES, len(counts), size, LANES))
    for first in range(start, min(end, frames), BLOCK):
        for place in range(0, totals.size, LANES):
            store(totals, place, spread(0))
        for at in range(0, len(live), _WORDS):
            words = live[at : at + _WORDS]
            _read_taps(sample, every, words, first, read)
            _count_products(read, counted[words], pins, totals)
        for line in range(totals.size // (size * LANES)):
            # From the samples at which some pins are on, to those at which only they are.
            for pin in range(pins):
                for pair in range(1 << pins - 1):
                    off = (line * size + pair + (pair >> pin << pin)) * LANES
                    store(totals, off, load(totals, off) - load(totals, off + (LANES << pin)))
        for extra in range(len(counts)):
            for address in range(1 << pins):
                place = ((extra << pins) + address) * frames + first
                for group in range(BLOCK // LANES):
                    total = load(totals, ((group * len(counts) + extra) * size + address) * LANES)
                    store(counts, place + group * LANES, total)


@kernel
def _count_products(read: Array, counted: Array, pins: int, totals: Array) -> None:
    """totals[lanes, e, a] += the samples at which extra tap e, and each pin that a has, are on."""
    groups, lines, size, _ = totals.shape
    taps, last = read.shape[2], (pins - 1) * LANES
    for group in range(groups):
        for extra in range(lines):
            for high in range(size >> 3):
                # A tap that is not wanted reads as all ones.
                skip_d, skip_e, skip = (high & 1) - 1, (high >> 1) - 1, -(extra == lines - 1)
                own = min(pins + extra, taps - 1) * LANES
                t0 = t1 = t2 = t3 = t4 = t5 = t6 = t7 = spread(0)
                for word in range(len(counted)):
                    at = (group * _WORDS + word) * taps * LANES
                    a, b = load(read, at), load(read, at + min(LANES, last))
                    c, d = (
                        load(read, at + min(2 * LANES, last)),
                        load(read, at + min(3 * LANES, last)),
                    )
                    on = (d | skip_d) & (load(read, at + last) | skip_e)
                    on = on & (load(read, at + own) | skip) & counted[word]
                    t0, t1 = t0 + ones(on), t1 + ones(on & a)
                    t2, t3 = t2 + ones(on & b), t3 + ones(on & b & a)
                    on = on & c
                    t4, t5 = t4 + ones(on), t5 + ones(on & a)
                    t6, t7 = t6 + ones(on & b), t7 + ones(on & b & a)
                for low, total in enumerate((t0, t1, t2, t3, t4, t5, t6, t7)):
                    place = ((group * lines + extra) * size + 8 * high + low) * LANES
                    store(totals, place, load(totals, place) + total)


@kernel
def fit_entries(
    on: Array, every: Array, pull: Array, curvature: Array, rough: int, votes: Array
) -> tuple[np.uint64, float]:
    """The entries with the most gain, sum(pull v - curvature v**2 / 2); and their leeway.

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
    return entries, np.sqrt(np.diag(gram)).sum()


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
    live, width = np.flatnonzero(counted), taps.shape[1]
    read = aligned((BLOCK // LANES, _WORDS, width, LANES))
    totals, terms = np.empty(BLOCK, np.uint64), np.empty(64, np.uint64)
    for table in range(len(entries)):
        expand(entries[table], terms)
        for first in range(start, min(end, planes.shape[2]), BLOCK):
            totals[:] = 0
            for at in range(0, len(live), _WORDS):
                words = live[at : at + _WORDS]
                _read_taps(planes, taps[table], words, first, read)
                _count_on(read, counted[words], terms, totals)
            for k in range(BLOCK):
                votes[table, first + k] = totals[k]


@kernel
def _count_on(read: Array, counted: Array, terms: Array, totals: Array) -> None:
    groups, _, taps, _ = read.shape

    def pin(at: int, k: int) -> Any:
        return load(read, at + min(k, taps - 1) * LANES) & -(k < taps)

    for group in range(groups):
        total = load(totals, group * LANES)
        for word in range(len(counted)):
            at = (group * _WORDS + word) * taps * LANES
            on = table_output(
                terms, (pin(at, 0), pin(at, 1), pin(at, 2), pin(at, 3), pin(at, 4), pin(at, 5))
            )
            total = total + ones(on & counted[word])
        store(totals, group * LANES, total)
