"""That a stream's answers come when they should, and owe nothing to what came before the frame.

A bit that depends only on a sample's place is the same in every frame, so it is simply worked out.
From those bits follows the sample from which each node no longer depends on the past.
"""

import numpy as np

from fanin._util.arrays import Array
from fanin.circuit import graph
from fanin.circuit.evaluate import Runner
from fanin.proof.cells import UndecidedError


def check_independence(circuit: graph.Circuit) -> None:
    framing = circuit.framing
    assert framing
    size, hop = framing.samples, framing.hop
    # Far enough to see that a frame has no second answer, and that windows go on.
    length = 2 * size + 2 * (hop or 0)
    fixed = _timing_bits(circuit, framing, length)
    known: list[int] = []
    for node in circuit.nodes:
        since = max((known[source] for source in graph.sources_of(node)), default=0)
        if isinstance(node, graph.Sequential):
            since = _known_from(node, known, fixed, length)
        known.append(since)
    answers = np.arange(size - 1, length, hop or length)
    if (
        framing.due not in fixed
        or known[framing.due]
        or not np.array_equal(fixed[framing.due], answers)
    ):
        raise UndecidedError("the model does not answer at the end of each frame")
    if any(known[output.node] >= size for output in circuit.outputs):
        raise UndecidedError("the model's answer may depend on the frame before")


def _timing_bits(circuit: graph.Circuit, framing: graph.Framing, length: int) -> dict[int, Array]:
    """For each control bit that reads no input, the samples at which it is on."""
    reads: list[bool] = []
    for node in circuit.nodes:
        reads.append(isinstance(node, graph.Input) or any(reads[s] for s in graph.sources_of(node)))
    registers = (node for node in circuit.nodes if isinstance(node, graph.Sequential))
    controls = {framing.due, *(bit for node in registers for bit in graph.controls_of(node))}
    runner = Runner(circuit, bits := [bit for bit in sorted(controls) if not reads[bit]], "bits")
    planes = runner.on_frames(np.zeros((1, length, len(circuit.inputs)), np.uint8))[runner.places]
    values = np.unpackbits(planes.view(np.uint8), axis=1, count=length, bitorder="little")
    return {bit: np.flatnonzero(on) for bit, on in zip(bits, values, strict=True)}


def _known_from(
    node: graph.Delay | graph.Count | graph.Total | graph.Peak,
    known: list[int],
    fixed: dict[int, Array],
    never: int,
) -> int:
    def surely(bit: int | None) -> Array:
        on = fixed.get(-1 if bit is None else bit, np.zeros(0, int))
        return on[np.searchsorted(on, known[bit or 0]) :]

    controls = max((known[bit] for bit in graph.controls_of(node)), default=0)
    inputs = max((known[source] for source in graph.sources_of(node)), default=0)
    # The samples at which something unknown may get in. A clear after the last of them is final.
    doubtful = np.arange(inputs)
    if node.when in fixed:
        doubtful = np.union1d(np.arange(controls), fixed[node.when][fixed[node.when] < inputs])
    last = np.setdiff1d(doubtful, clears := surely(node.clear)).max(initial=-1)
    cleared = int(clears[clears > last].min(initial=never))
    if not isinstance(node, graph.Delay):
        return cleared
    steps = np.arange(inputs, inputs + node.steps) if node.when is None else surely(node.when)
    filled = steps[np.searchsorted(steps, inputs) :][node.steps - 1 :][:1]
    return min(int(filled.min(initial=min(cleared, never))) + 1, never)
