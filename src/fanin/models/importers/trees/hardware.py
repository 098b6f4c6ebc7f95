"""Trees as a circuit that gives their answers."""

import math
from collections import Counter
from numbers import Integral

from fanin._util import limits, progress
from fanin._util.errors import FaninError
from fanin.circuit.builder import CircuitBuilder
from fanin.circuit.graph import ANSWER, Argmax, Circuit, Sum
from fanin.circuit.model import Classes, Model, Quantity, input_nodes
from fanin.design.fitted import Fitted
from fanin.design.report import Facts, ImportedTrees
from fanin.mapping.area import Room
from fanin.models.importers.trees.binding import Binding, Plan
from fanin.models.importers.trees.comparators import Comparators
from fanin.models.importers.trees.ensemble import Ensemble
from fanin.models.importers.trees.gates import Gates
from fanin.models.importers.trees.leaves import MOST_LEAF_BITS, WholeLeaves, round_leaves
from fanin.models.importers.trees.packing import joined, pack
from fanin.targets.families import Family

_DISTIL = "let them teach a table network (--to tables), which fits any budget"
_SMALLER = f"Use fewer or smaller trees, or {_DISTIL}."
# A softmax cannot give a forest's shares of the votes. With this, a full vote is about 99%.
_FULL_VOTE = 5.0


def check_exact(trees: Ensemble, bits: int | None) -> None:
    """Refuse at once what cannot become a circuit."""
    if bits is not None and not (isinstance(bits, Integral) and 1 <= bits <= MOST_LEAF_BITS):
        raise FaninError(f"A leaf's bits must be from 1 to {MOST_LEAF_BITS}, not {bits!r}.")
    if not trees.classes and trees.link != "identity":
        raise FaninError(
            f"The answer is the {trees.link} of the trees' sum, which hardware cannot give "
            f"exactly. Train them on a squared error, or {_DISTIL}."
        )
    limits.check("Splits in hardware", len(trees.splits), limits.HARDWARE_SPLITS, _SMALLER)
    depth = max(len(tree.levels()) for tree in trees.trees) - 1
    limits.check("The depth of a tree in hardware", depth, limits.HARDWARE_DEPTH, _SMALLER)


def to_hardware(plan: Plan, binding: Binding, label: str, bits: int | None, room: Room) -> Fitted:
    """A design over the budget is refused."""
    trees, exam = binding.trees, plan.exam
    whole = round_leaves(trees, exam, binding.rounded(exam.values), bits and int(bits))
    output: Classes | Quantity = Quantity(round(math.log2(whole.scale)))
    if trees.classes:
        gain = _FULL_VOTE / len(trees.trees) if trees.votes else 1.0
        output = Classes(trees.classes, gain / whole.scale)
    circuit = _circuit(binding, whole, room.family)
    model = Model(binding.port, circuit, output, label, room.family.name)
    facts = Facts(budget=room.budget, trees=describe(plan, whole.bits))
    fitted = Fitted(model, facts, room.registers)
    with progress.step("Mapping the trees to LUTs"):
        if room.budget is not None and (luts := fitted.pipeline.area) > room.budget:
            raise FaninError(
                f"The trees take {luts:,} LUTs, over the budget of {room.budget:,}. {_SMALLER}"
            )
    return fitted


def describe(plan: Plan, leaf_bits: int | None) -> ImportedTrees:
    trees = plan.binding.trees
    return ImportedTrees(
        library=trees.library,
        count=len(trees.trees),
        splits=len(trees.splits),
        leaf_bits=leaf_bits,
        tolerance=plan.exam.judge.tolerance,
    )


def _circuit(binding: Binding, whole: WholeLeaves, family: Family) -> Circuit:
    builder = CircuitBuilder(input_nodes(binding.port))
    gates = Gates(builder, family)
    comparators, terms = Comparators(binding, gates), []
    with progress.step("Packing the trees into LUTs", len(whole.trees)) as advance:
        for tree in whole.trees:
            terms.append(pack(tree, comparators, gates))
            advance()
    biases, weights = list(map(int, whole.bias)), [Counter[int]() for _ in whole.bias]
    for term in joined(terms, gates):
        for output, weight, entries in term.bits():
            if entries.all():
                biases[output] += weight
            else:
                weights[output][gates.node(gates.look_up(term.pins, entries))] += weight
    sums = [
        builder.add(Sum(tuple(own), tuple(own.values()), bias))
        for own, bias in zip(weights, biases, strict=True)
    ]
    answer = builder.add(Argmax(tuple(sums))) if len(sums) > 1 else sums[0]
    return builder.build({ANSWER: answer}).pruned()
