"""A trained model: a circuit, and what its input and output words mean."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fanin._util.archive import Tagged
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin._util.workers import start_workers
from fanin.circuit.evaluate import Evaluator
from fanin.circuit.graph import Circuit, Input
from fanin.data.examples import Streaming
from fanin.data.input_rows import InputRows
from fanin.data.labels import Label
from fanin.data.port import Port
from fanin.data.streams.frame_rows import FrameRows
from fanin.data.task import Classification, Regression, Task


class Classes(Tagged, frozen=True, tag="Classes"):
    """`out_data` indexes `names`. Probabilities are softmax(temperature * sums)."""

    names: tuple[Label, ...]
    temperature: float

    @property
    def task(self) -> Task:
        return Classification(self.names)

    def values(self, answers: Array) -> Array:
        """The targets that words of `out_data` stand for."""
        return answers

    @property
    def parts(self) -> tuple[Classes]:
        return (self,)

    def suits(self, sums: int) -> bool:
        return len(self.names) == sums > 1 and 0 < self.temperature < math.inf


class Quantity(Tagged, frozen=True, tag="Quantity"):
    """The value is `out_data`, in two's complement, divided by 2**frac_bits."""

    frac_bits: int

    @property
    def task(self) -> Task:
        return Regression()

    def values(self, answers: Array) -> Array:
        return np.asarray(np.ldexp(answers.astype(float), -self.frac_bits))

    @property
    def parts(self) -> tuple[Quantity]:
        return (self,)

    def suits(self, sums: int) -> bool:
        return sums == 1 and abs(self.frac_bits) < 1100


class Outputs(Tagged, frozen=True, tag="Outputs"):
    """The meaning of each of a circuit's outputs."""

    parts: tuple[Classes | Quantity, ...]

    @property
    def task(self) -> Task:
        """Only for its name: that of classes if all the parts are classes."""
        numbers = any(isinstance(part, Quantity) for part in self.parts)
        return Regression() if numbers else Classification(())

    def values(self, answers: Array) -> Array:
        columns = [part.values(own) for part, own in zip(self.parts, answers.T, strict=True)]
        return np.column_stack(columns)


def input_nodes(port: Port) -> tuple[Input, ...]:
    return tuple(Input(word.width, word.signed) for word in port.formats)


@dataclass(frozen=True)
class Model:
    port: Port
    circuit: Circuit
    output: Classes | Quantity | Outputs
    # The name of the predicted column, and the FPGA family that the tables were sized for.
    label: str
    family: str
    # Of the sound files that a stream was trained on.
    sample_rate: int | None = None

    def __post_init__(self) -> None:
        parts, sums = (
            self.output.parts,
            [len(self.circuit.sums_of(o)) for o in self.circuit.outputs],
        )
        if isinstance(self.output, Quantity) and len(sums) > 1:
            sums = [1]
        fits = len(parts) == len(sums) and (len(parts) > 1) == isinstance(self.output, Outputs)
        fits = fits and all(part.suits(count) for part, count in zip(parts, sums, strict=True))
        if not fits or input_nodes(self.port) != self.circuit.inputs:
            raise FaninError("the circuit does not match the model's inputs and output")

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.circuit)

    @property
    def labels(self) -> list[str]:
        several = isinstance(self.output, Outputs)
        return [output.name for output in self.circuit.outputs] if several else [self.label]

    @property
    def stream(self) -> Streaming | None:
        framing = self.circuit.framing
        return Streaming(framing.shape, framing.hop, self.sample_rate) if framing else None

    def sums(self, rows: InputRows | FrameRows, jobs: int | None = None) -> Array:
        with start_workers(jobs) as workers:
            if isinstance(rows, FrameRows) and rows.windows.overlap:
                # Each sample is then worked on once, as in the hardware.
                return np.vstack(
                    [self.evaluator.sums_along(own, workers) for own in rows.recordings()]
                )
            return self.evaluator.sums_in_parts(rows.in_parts(), len(rows), workers)

    def predict(self, rows: InputRows | FrameRows, jobs: int | None = None) -> Array:
        """Each row's class index, or its value."""
        return self._meaning(self.sums(rows, jobs))

    def predict_words(self, words: Array, jobs: int | None = None) -> Array:
        with start_workers(jobs) as workers:
            return self._meaning(
                self.evaluator.sums_in_parts(words.__getitem__, len(words), workers)
            )

    def _meaning(self, sums: Array) -> Array:
        return self.output.values(self.evaluator.answers(sums))
