"""Helpers shared by the tests: outside tools, the command, and a plain reference for circuits."""

import os
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import strategies as st

from fanin.circuit.graph import Argmax, AtLeast, Bit, Circuit, Input, OneOf, Sum, Table
from fanin.circuit.model import Classes, Model, Quantity
from fanin.cli import main
from fanin.data.fields import Field, Format, word_range
from fanin.data.port import Port
from fanin.hardware import tools


def need(*programs):
    for program in programs:
        if not tools.find(program):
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
            case Sum(sources, weights, bias):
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


@st.composite
def circuits(draw):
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
