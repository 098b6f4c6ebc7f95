"""Running a circuit on many rows at once."""

from collections.abc import Callable

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin._util.workers import ONE_THREAD, Workers
from fanin.circuit.graph import Circuit, Test
from fanin.circuit.planes import plane_words
from fanin.circuit.program import Program, Store
from fanin.circuit.steps import step_for

_CHUNK_ROWS = 4096
# Words between the inputs and the sums at a time, so that they stay in cache.
_CACHED_WORDS, _FEWEST_ROWS = 2**16, 256


class Evaluator:
    """Takes words as a (rows, inputs) integer array, each within its input's range."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        program = Program(circuit, circuit.sums, together=Test)
        self._steps = [(batch, step_for(batch, circuit.ranges)) for batch in program.batches]
        self._bits, self._words = len(program.places["bits"]), len(program.places["words"])
        self._sums = [program.places["words"][index] for index in circuit.sums]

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
        sums = np.empty((len(self._sums), count), np.int64)
        span = max(_FEWEST_ROWS, _CACHED_WORDS // max(self._words - len(self._sums), 1) & -64)

        def add_up(rows: slice) -> None:
            words, part = words_at(rows), sums[:, rows]
            for start in range(0, len(words), span):
                results = self._run(words[start : start + span])
                for line, place in enumerate(self._sums):
                    part[line, start : start + span] = results[place]

        workers.over_rows(add_up, count, _CHUNK_ROWS)
        return sums.T

    def answers(self, sums: Array) -> Array:
        """What `out_data` holds for each row of `sums`: (rows,), or (rows, outputs) for several."""
        answers, start = [], 0
        for output in self.circuit.outputs:
            scores = sums[:, start : start + len(self.circuit.sums_of(output))]
            answers.append(scores.argmax(axis=1) if scores.shape[1] > 1 else scores[:, 0])
            start += scores.shape[1]
        return np.column_stack(answers) if len(answers) > 1 else answers[0]

    def _run(self, words: Array) -> Array:
        if words.ndim != 2 or words.shape[1] != len(self.circuit.inputs):
            raise FaninError(
                f"Give words of shape (rows, {len(self.circuit.inputs)}), not {words.shape}."
            )
        words = np.ascontiguousarray(words, np.uint8 if words.dtype == np.uint8 else np.int64)
        stores: dict[Store, Array] = {
            "inputs": words.T,
            "bits": np.zeros((self._bits, plane_words(len(words))), np.uint64),
            "words": np.empty((self._words, len(words)), np.int64),
        }
        for batch, step in self._steps:
            step(stores[batch.reads], stores[batch.writes][batch.places])
        return stores["words"]
