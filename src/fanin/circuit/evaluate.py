"""Running a circuit on many rows at once. For a stream, a row is a whole frame or window."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin._util.workers import ONE_THREAD, Workers
from fanin.circuit.graph import Circuit, Test
from fanin.circuit.planes import plane_words
from fanin.circuit.program import Program, Store
from fanin.circuit.steps import step_for

_CHUNK_ROWS, _CHUNK_SAMPLES = 4096, 2**16
# Words between the inputs and the sums at a time, so that they stay in cache.
_CACHED_WORDS, _FEWEST_ROWS, _FEWEST_SAMPLES = 2**16, 256, 8192


class Runner:
    """Works out the `wanted` nodes: a number a row for each, or with "bits" a plane."""

    def __init__(self, circuit: Circuit, wanted: Sequence[int], store: Store = "words") -> None:
        program, self._store = Program(circuit, wanted, Test, store), store
        self._steps = [(batch, step_for(batch, circuit.ranges)) for batch in program.batches]
        self._bits, self.words = len(program.places["bits"]), len(program.places["words"])
        self.places = [program.places[store][index] for index in wanted]

    def on_rows(self, words: Array) -> Array:
        """The whole store, whose lines `places` are the wanted ones."""
        order: Literal["C", "F"] = "F" if words.strides[0] < words.strides[1] else "C"
        words = np.asarray(words, np.uint8 if words.dtype == np.uint8 else np.int64, order)
        stores: dict[Store, Array] = {
            "inputs": words.T,
            "bits": np.zeros((self._bits, plane_words(len(words))), np.uint64),
            "words": np.empty((self.words, len(words)), np.int64),
        }
        for batch, step in self._steps:
            step(stores[batch.reads], stores[batch.writes][batch.places])
        return stores[self._store]

    def on_frames(self, frames: Array, stride: int = 0) -> Array:
        """For (frames, samples, channels) words, one after another, or one every `stride` rows."""
        count, samples, channels = frames.shape
        given = np.zeros((count, stride or samples, channels + 1), np.int64)
        given[:, :samples, :channels], given[:, 0, channels] = frames, 1
        return self.on_rows(given.reshape(-1, channels + 1))


class Evaluator:
    """Takes words as a (rows, inputs) integer array, each within its input's range.

    A stream's row holds its samples one after another, each with a word for every input.
    """

    def __init__(self, circuit: Circuit) -> None:
        self.circuit, self._runner = circuit, Runner(circuit, circuit.sums)
        self._samples = circuit.framing.samples if circuit.framing else 1

    def __reduce__(self) -> tuple[type, tuple[Circuit]]:
        # Estimators get pickled, and the steps are closures.
        return Evaluator, (self.circuit,)

    def sums(self, words: Array) -> Array:
        """(rows, sums): for each output in turn, its class scores or its value."""
        return self.sums_in_parts(words.__getitem__, len(words), ONE_THREAD)

    def sums_in_parts(
        self, words_at: Callable[[slice], Array], count: int, workers: Workers
    ) -> Array:
        """Like `sums`, for `count` rows whose words are fetched a slice at a time."""
        runner, samples = self._runner, self._samples
        sums = np.empty((len(runner.places), count), np.int64)
        span = max(_FEWEST_ROWS, _CACHED_WORDS // max(runner.words - len(sums), 1) & -64)
        span = -(-_FEWEST_SAMPLES // samples) if self.circuit.framing else span

        def add_up(rows: slice) -> None:
            words, part = words_at(rows), sums[:, rows]
            for start in range(0, len(words), span):
                results = self._run(words[start : start + span])
                for line, place in enumerate(runner.places):
                    part[line, start : start + span] = results[place, samples - 1 :: samples]

        workers.over_rows(add_up, count, min(_CHUNK_ROWS, -(-_CHUNK_SAMPLES // samples)))
        return sums.T

    def sums_along(self, recording: Array, workers: Workers = ONE_THREAD) -> Array:
        """(answers, sums) of a circuit with a hop, on (samples, inputs) words of any length."""
        assert self.circuit.framing and self.circuit.framing.hop
        runner, window, hop = self._runner, self._samples, self.circuit.framing.hop
        count = max((len(recording) - window) // hop + 1, 0)

        # No answer depends on a sample before its window, so each piece can start afresh.
        def piece(answers: slice) -> Array:
            own = recording[hop * answers.start : hop * (answers.stop - 1) + window]
            return runner.on_frames(own[None])[runner.places, window - 1 :: hop].T

        pieces = workers.over_rows(piece, count, -(-max(_CHUNK_SAMPLES, 2 * window) // hop))
        return np.vstack([np.empty((0, len(runner.places)), np.int64), *pieces])

    def answers(self, sums: Array) -> Array:
        """What `out_data` holds for each row of `sums`: (rows,), or (rows, outputs) for several."""
        answers, start = [], 0
        for output in self.circuit.outputs:
            scores = sums[:, start : start + len(self.circuit.sums_of(output))]
            answers.append(scores.argmax(axis=1) if scores.shape[1] > 1 else scores[:, 0])
            start += scores.shape[1]
        return np.column_stack(answers) if len(answers) > 1 else answers[0]

    def _run(self, words: Array) -> Array:
        columns = self.circuit.row_words
        if words.ndim != 2 or words.shape[1] != columns:
            raise FaninError(f"Give words of shape (rows, {columns}), not {words.shape}.")
        if self.circuit.framing:
            return self._runner.on_frames(words.reshape(len(words), self._samples, -1))
        return self._runner.on_rows(words)
