"""What a testbench drives on each clock, and which of those clocks must lead to an answer."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fanin._util.arrays import Array
from fanin.circuit.graph import Circuit, Framing

_GAP_CHANCE = 0.05


@dataclass(frozen=True)
class Timetable:
    # For each clock: the words on in_data, and in_valid, in_first and rst.
    data: Array
    valid: Array
    first: Array
    reset: Array
    # The rows, frames or windows; and for each clock, the one that it completes, or -1.
    rows: Array
    completes: Array

    def arrivals(self, stage: int) -> tuple[Array, Array]:
        """For each clock, whether a complete row is in `stage`, and which."""
        row = self.completes
        for _ in range(stage):
            row = np.concatenate([[-1], np.where(self.reset, -1, row)[:-1]])
        return row >= 0, row


def timetable(circuit: Circuit, words: Array, latency: int) -> Timetable:
    rng = np.random.default_rng(0)
    if circuit.framing:
        frames = words.reshape(len(words), circuit.framing.samples, -1)
        return _of_stream(circuit.framing, frames, latency, rng)
    return _of_rows(words, latency, rng)


def _of_rows(words: Array, latency: int, rng: np.random.Generator) -> Timetable:
    """Rows come with random gaps. Half-way, the pipeline is filled and then reset for one clock."""
    clocks, rows = [(0, False, True)], len(words)
    for row in range(rows):
        while rng.random() < _GAP_CHANCE:
            clocks.append((int(rng.integers(rows)), False, False))
        clocks.append((row, True, False))
        if row == rows // 2:
            clocks += [(int(spare), True, False) for spare in rng.integers(rows, size=latency)]
            clocks.append((row, True, True))
    clocks += [(0, False, False)] * (latency + 1)
    which, valid, reset = np.array(clocks).T
    return Timetable(
        words[which], valid > 0, valid < 0, reset > 0, words, np.where(valid, which, -1)
    )


def _of_stream(
    framing: Framing, frames: Array, latency: int, rng: np.random.Generator
) -> Timetable:
    """Frames come back to back, and with gaps. One is broken off, one is followed by stray samples,
    one is reset half-way, and one is reset with its answer in flight.
    """
    size, clocks = framing.samples, list[Array]()

    def send(samples: Array, starts: bool = True, gaps: bool = False) -> None:
        # A gap holds the next sample's words inverted, and in_first is high in every other one.
        own = np.column_stack([samples, np.zeros((len(samples), 3), int)])
        own[:, -3], own[:1, -2] = 1, starts
        places = np.flatnonzero(rng.random(len(own)) < gaps * 2 * _GAP_CHANCE)
        places = np.repeat(places, rng.integers(1, 4, len(places)))
        idle = np.column_stack([~samples[places], np.zeros((len(places), 3), int)])
        idle[::2, -2] = 1
        clocks.append(np.insert(own, places, idle, axis=0))

    def wait(count: int, reset: bool = False) -> None:
        clocks.append(np.zeros((count, frames.shape[2] + 3), int))
        clocks[-1][:, -1] = reset

    wait(1, reset=True)
    for number, frame in enumerate(frames):
        if number == 1:
            send(frames[0, : size // 3 + 1])
        if number == len(frames) // 2:
            send(frames[0, : size // 2])
            wait(1, reset=True)
            send(frames[0, size // 2 :], starts=False)
        # With a hop, the frames mostly run on as one recording.
        send(frame, starts=not framing.hop or number in (1, len(frames) - 1), gaps=number % 2 == 0)
        if number == 2:
            send(frames[1, : 2 * latency], starts=False)
        if number == 3:
            wait(latency // 2)
            wait(1, reset=True)
    wait(latency + 1)
    table = np.vstack(clocks)
    data, (valid, first, reset) = table[:, :-3], table[:, -3:].T > 0
    return Timetable(data, valid, first, reset, *completed(framing, data, valid, first, reset))


def completed(
    framing: Framing, data: Array, valid: Array, first: Array, reset: Array
) -> tuple[Array, Array]:
    """The frames or windows that these clocks hold, and for each clock the one that it ends."""
    size, rows, completes = framing.samples, list[Array](), np.full(len(data), -1)
    breaks = np.flatnonzero(valid & first | reset)
    for start, end in zip(breaks, [*breaks[1:], len(data)], strict=True):
        clocks = start + np.flatnonzero((valid & ~reset)[start:end])
        if len(clocks) >= size and (framing.hop or not reset[start]):
            windows = sliding_window_view(clocks, size)[:: framing.hop or len(clocks)]
            completes[windows[:, -1]] = len(rows) + np.arange(len(windows))
            rows += [data[window].ravel() for window in windows]
    return np.array(rows), completes
