"""Helpers shared by the tests: outside tools, the command, and a plain reference for circuits."""

import os
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import strategies as st

from fanin.circuit.builder import CircuitBuilder
from fanin.circuit.graph import (
    Argmax,
    AtLeast,
    Bit,
    Dot,
    Input,
    Lookup,
    OneOf,
    Rescale,
    Sum,
    Table,
    Unless,
    sources_of,
    word_limits,
)
from fanin.circuit.model import Classes, Model, Quantity
from fanin.cli import main
from fanin.data.dataset import Dataset
from fanin.data.fields import Field, Format, width_for, word_range
from fanin.data.files.read import read_file
from fanin.data.input_rows import InputRows
from fanin.data.port import Port
from fanin.data.schema import Dialect, Hints
from fanin.rules import Network, Uniform
from fanin.tools import programs

slow = pytest.mark.skipif(not os.environ.get("CI"), reason="a slow run of a tool: set CI=true")


def need(*names):
    for program in names:
        if not programs.find(program):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def run_ok(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0, result.output
    return result


def refusal(*arguments):
    """The one message of a command that must fail."""
    result = run(*arguments)
    assert result.exit_code != 0
    assert result.stderr.count("Error:") == 1, result.output
    return result.stderr.split("Error:")[1]


def encode(port, data):
    """The words of a dataset, or of a file."""
    if not isinstance(data, Dataset):
        data = read_file(data, Hints(Dialect(), port.schema)).table
    return InputRows(port, data).words()


def lint(folder):
    need("verilator")
    command = ["verilator", "--lint-only", "-Wall", *map(str, folder.glob("rtl/*.v"))]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "%Warning" not in done.stderr, done.stderr


def snapshot(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def reference(circuit, words):
    """The sums and the answers of a circuit, one node at a time, shaped as the evaluator's."""
    words, values = words.astype(np.int64), []
    zeros = np.zeros(len(words), np.int64)
    for index, node in enumerate(circuit.nodes):
        match node:
            case Input():
                value = words[:, index]
            case Bit(source, place):
                value = values[source] >> place & 1
            case AtLeast(source, constant):
                value = values[source] >= constant
            case OneOf(source, members):
                value = np.isin(values[source], members)
            case Table(sources, entries):
                address = sum((values[s] << pin for pin, s in enumerate(sources)), zeros)
                value = np.array([entries >> a & 1 for a in range(64)])[address]
            case Rescale(source, shift, width, signed):
                value = np.clip(values[source] // 2**shift, *word_range(width, signed))
            case Lookup(source, table):
                value = np.array(table)[values[source] - circuit.ranges[source][0]]
            case Unless(source, flag, fill):
                value = np.where(values[flag], fill, values[source])
            case Sum(sources, weights, bias) | Dot(sources, weights, bias):
                value = sum(
                    (w * values[s] for s, w in zip(sources, weights, strict=True)), zeros + bias
                )
            case Argmax(sources):
                value = np.argmax([values[source] for source in sources], axis=0)
        values.append(value.astype(np.int64))
    answers = [values[output.node] for output in circuit.outputs]
    sums = np.column_stack([values[index] for index in circuit.sums])
    return sums, np.column_stack(answers) if len(answers) > 1 else answers[0]


def random_words(circuit, rows, seed=0):
    low, high = np.array([word_range(w.width, w.signed) for w in circuit.inputs]).T
    return np.random.default_rng(seed).integers(low, high, (rows, len(low)), endpoint=True)


def model_of(circuit, family="xc7"):
    fields = tuple(Field(f"x{i}", Format(w.width, w.signed)) for i, w in enumerate(circuit.inputs))
    port = Port(fields, tuple(range(len(fields))), len(fields), named=False)
    output = Classes(tuple(range(len(circuit.sums))), 1.0) if circuit.classifies else Quantity(0)
    return Model(port, circuit, output, "y", family)


def circuits():
    return st.one_of(general_circuits(), general_circuits(), table_circuits())


KINDS = (Bit, AtLeast, OneOf, Table, Sum, Unless, Dot, Rescale, Lookup, Argmax)


def random_node(kind, ranges, rng):
    """A sound node that reads any of those with these `ranges`; or None if none suits it."""

    def number(low, high):
        return int(rng.integers(low, high, endpoint=True))

    def some(count, most_bits=62, among=None):
        among = range(len(ranges)) if among is None else among
        fit = [index for index in among if width_for(*ranges[index]) <= most_bits]
        return tuple(rng.choice(fit, count).tolist()) if fit else ()

    bits = [index for index, (low, high) in enumerate(ranges) if low >= 0 and high <= 1]
    if not (sources := some(1, {OneOf: 10, Lookup: 7}.get(kind, 62))):
        return None
    source, span = sources[0], ranges[sources[0]]
    if kind is Bit:
        return Bit(source, number(0, width_for(*span) - 1))
    if kind is AtLeast:
        return AtLeast(source, number(*(span if number(0, 3) else word_limits(span))))
    if kind is OneOf:
        return OneOf(source, tuple(number(*word_limits(span)) for _ in range(number(0, 9))))
    if kind is Table:
        sources = some(number(0, 6), among=bits)
        return Table(sources, int.from_bytes(rng.bytes(8)) % (1 << (1 << len(sources))))
    if kind is Sum:
        sources = some(number(0, 9), among=bits)
        return Sum(sources, tuple(number(1, 9) for _ in sources), number(-20, 20))
    if kind is Unless:
        return Unless(source, *some(1, among=bits), number(*word_limits(span))) if bits else None
    if kind is Dot:
        sources = some(number(0, 4), 40)
        return Dot(sources, tuple(number(-130, 130) for _ in sources), number(-500, 500))
    if kind is Rescale:
        return Rescale(source, number(0, 11), number(1, 8), bool(number(0, 1)))
    if kind is Lookup:
        least, most = [(0, 1), (0, 20), (-20, 20)][number(0, 2)]
        return Lookup(source, tuple(number(least, most) for _ in range(span[0], span[1] + 1)))
    return Argmax(some(number(2, 4)))


@st.composite
def general_circuits(draw):
    """Every kind of node on every other, with one to four outputs."""
    widths = st.one_of(st.integers(1, 6), st.integers(1, 34))
    inputs = draw(st.lists(st.builds(Input, widths, st.booleans()), min_size=1, max_size=4))
    builder, rng = CircuitBuilder(inputs), np.random.default_rng(draw(st.integers(0, 2**32)))
    for _ in range(draw(st.sampled_from([30, 15, 50, 3, 0]))):
        if node := random_node(KINDS[rng.integers(len(KINDS))], builder.ranges, rng):
            builder.add(node)
    # The first output reads what no other node does, so that little of the graph is idle.
    read = {source for node in builder.nodes for source in sources_of(node)}
    loose = [i for i, span in enumerate(builder.ranges) if i not in read and width_for(*span) < 50]
    outputs = [builder.add(Dot(tuple(loose), tuple(rng.choice([-1, 1, 2], len(loose)).tolist())))]
    if draw(st.booleans()):
        outputs[0] = builder.add(
            Argmax((*random_node(Argmax, builder.ranges, rng).sources, *outputs))
        )
    outputs += rng.integers(len(builder.nodes), size=draw(st.sampled_from([2, 0, 1, 3]))).tolist()
    return builder.build(
        {f"y{rank}": int(node) for rank, node in enumerate(rng.permutation(outputs))}
    )


@st.composite
def table_circuits(draw):
    widths = st.one_of(st.integers(1, 9), st.integers(1, 53))
    words = draw(st.lists(st.builds(Input, widths, st.booleans()), min_size=1, max_size=5))
    builder, inputs = CircuitBuilder(words), len(words)
    nodes = builder.nodes
    for source in draw(st.lists(st.integers(0, inputs - 1), min_size=1, max_size=14)):
        word = nodes[source]
        values = st.integers(*word_range(word.width, word.signed))
        tests = [
            st.builds(Bit, st.just(source), st.integers(0, word.width - 1)),
            st.builds(AtLeast, st.just(source), values),
        ]
        if word.width <= 10 and not word.signed:
            tests.append(st.builds(OneOf, st.just(source), st.lists(values).map(tuple)))
        builder.add(draw(st.one_of(tests)))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    for _ in range(draw(st.integers(0, 40))):
        sources = rng.integers(inputs, len(nodes), rng.choice([0, 1, 2, 3, 4, 5, 6, 6, 6, 6]))
        entries = int.from_bytes(rng.bytes(8)) % (1 << (1 << len(sources)))
        builder.add(Table(tuple(sources.tolist()), entries))
    bits, heaviest = len(nodes), draw(st.sampled_from([1, 1, 4, 300, 2**40]))
    for _ in range(draw(st.integers(1, 7))):
        sources = rng.integers(inputs, bits, draw(st.integers(0, 45)))
        weights = rng.integers(1, heaviest, len(sources), endpoint=True)
        bias = draw(st.one_of(st.just(0), st.integers(-20 * heaviest, 20 * heaviest)))
        builder.add(Sum(tuple(sources.tolist()), tuple(weights.tolist()), bias))
    if len(nodes) > bits + 1:
        builder.add(Argmax(tuple(range(bits, len(nodes)))))
    return builder.build({"y": len(nodes) - 1})


def random_network(shape, inputs=7, outputs=3, last="logistic", seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(40, inputs)).astype(np.float32).astype(float)
    blank = Network.of(inputs, *shape.layers(x, outputs, last, rng))
    return Uniform(0.8).apply(blank, x, x, rng), x
