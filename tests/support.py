"""Helpers shared by the tests: outside tools, the command, and a plain reference for circuits."""

import os
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import strategies as st

from fanin.circuit.graph import (
    Argmax,
    AtLeast,
    Bit,
    Circuit,
    Dot,
    Input,
    Lookup,
    OneOf,
    Rescale,
    Sum,
    Table,
    Unless,
    range_of,
)
from fanin.circuit.model import Classes, Model, Quantity
from fanin.cli import main
from fanin.data.dataset import Dataset
from fanin.data.fields import Field, Format, word_range
from fanin.data.files.read import read_file
from fanin.data.input_rows import InputRows
from fanin.data.port import Port
from fanin.data.schema import Dialect, Hints
from fanin.rules import Network, Uniform
from fanin.tools import programs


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
    """The sums and the answers of a circuit, one node at a time."""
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
                sums = np.column_stack([values[source] for source in sources])
                return sums, sums.argmax(axis=1)
        values.append(value.astype(np.int64))
    return values[-1][:, None], values[-1]


def random_words(circuit, rows, seed=0):
    low, high = np.array([word_range(w.width, w.signed) for w in circuit.inputs]).T
    return np.random.default_rng(seed).integers(low, high, (rows, len(low)), endpoint=True)


def model_of(circuit, family="xc7"):
    fields = tuple(Field(f"x{i}", Format(w.width, w.signed)) for i, w in enumerate(circuit.inputs))
    port = Port(fields, tuple(range(len(fields))), len(fields), named=False)
    output = Classes(tuple(range(len(circuit.sums))), 1.0) if circuit.classifies else Quantity(0)
    return Model(port, circuit, output, "y", family)


def circuits():
    return st.one_of(table_circuits(), table_circuits(), word_circuits())


@st.composite
def word_circuits(draw):
    widths = st.one_of(st.integers(1, 6), st.integers(1, 34))
    nodes = [Input(1), *draw(st.lists(st.builds(Input, widths, st.booleans()), max_size=3))]
    inputs, rng = len(nodes), np.random.default_rng(draw(st.integers(0, 2**32)))
    nodes += [
        Bit(inputs - 1, 0),
        Unless(inputs - 1, 0, draw(st.integers(*range_of(nodes[-1], [])))),
    ]
    ranges = []

    def add_dot(among):
        sources = rng.choice(among, rng.integers(5)).tolist()
        weights = rng.integers(-130, 130, len(sources)).tolist()
        nodes.append(Dot(tuple(sources), tuple(weights), int(rng.integers(-500, 500))))
        for node in nodes[len(ranges) :]:
            ranges.append(range_of(node, ranges))

    readable = list(range(len(nodes)))
    for _ in range(draw(st.integers(0, 4))):
        add_dot(readable)
        shift, width, signed = map(int, rng.integers((0, 1, 0), (12, 9, 2)))
        nodes.append(Rescale(len(nodes) - 1, shift, width, bool(signed)))
        if rng.random() < 0.5:
            low, high = range_of(nodes[-1], ranges)
            values = rng.integers(rng.choice([-20, 0]), 20, high - low + 1)
            nodes.append(Lookup(len(nodes) - 1, tuple(values.tolist())))
        readable.append(len(nodes) - 1)
    first = len(nodes)
    for _ in range(draw(st.integers(1, 3))):
        add_dot(readable)
    if draw(st.booleans()):
        nodes.append(Sum((inputs,), (3,), -1))
    if len(nodes) > first + 1:
        nodes.append(Argmax(tuple(range(first, len(nodes)))))
    return Circuit(tuple(nodes))


@st.composite
def table_circuits(draw):
    widths = st.one_of(st.integers(1, 9), st.integers(1, 53))
    nodes = draw(st.lists(st.builds(Input, widths, st.booleans()), min_size=1, max_size=5))
    inputs = len(nodes)
    for source in draw(st.lists(st.integers(0, inputs - 1), min_size=1, max_size=14)):
        word = nodes[source]
        values = st.integers(*word_range(word.width, word.signed))
        tests = [
            st.builds(Bit, st.just(source), st.integers(0, word.width - 1)),
            st.builds(AtLeast, st.just(source), values),
        ]
        if word.width <= 10 and not word.signed:
            tests.append(st.builds(OneOf, st.just(source), st.lists(values).map(tuple)))
        nodes.append(draw(st.one_of(tests)))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    for _ in range(draw(st.integers(0, 40))):
        sources = rng.integers(inputs, len(nodes), rng.choice([0, 1, 2, 3, 4, 5, 6, 6, 6, 6]))
        entries = int.from_bytes(rng.bytes(8)) % (1 << (1 << len(sources)))
        nodes.append(Table(tuple(sources.tolist()), entries))
    bits, heaviest = len(nodes), draw(st.sampled_from([1, 1, 4, 300, 2**40]))
    for _ in range(draw(st.integers(1, 7))):
        sources = rng.integers(inputs, bits, draw(st.integers(0, 45)))
        weights = rng.integers(1, heaviest, len(sources), endpoint=True)
        bias = draw(st.one_of(st.just(0), st.integers(-20 * heaviest, 20 * heaviest)))
        nodes.append(Sum(tuple(sources.tolist()), tuple(weights.tolist()), bias))
    if len(nodes) > bits + 1:
        nodes.append(Argmax(tuple(range(bits, len(nodes)))))
    return Circuit(tuple(nodes))


def random_network(shape, inputs=7, outputs=3, last="logistic", seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(40, inputs)).astype(np.float32).astype(float)
    blank = Network.of(inputs, *shape.layers(x, outputs, last, rng))
    return Uniform(0.8).apply(blank, x, x, rng), x
