"""Made-up streams, random designs for them, and a plain reference that takes a sample at a time."""

from collections import defaultdict

import numpy as np
from hypothesis import strategies as st
from support import reference

from fanin.circuit import graph
from fanin.circuit.graph import Circuit, Input, Output
from fanin.data.fields import word_range
from fanin.models.lut.network import Tables
from fanin.models.lut.streams.image_menu import image_menu
from fanin.models.lut.streams.network import StreamNetwork
from fanin.models.lut.streams.signal_menu import signal_menu
from fanin.targets.families import FAMILIES


def tones(frames, length=64, seed=0):
    """A class is a pitch, at any phase and loudness. The second channel is only noise."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=frames)
    phase = np.arange(length) * (0.3 + 0.4 * y[:, None]) + 7 * rng.random((frames, 1))
    x = np.sin(phase) * rng.uniform(300, 900, (frames, 1)) + rng.normal(0, 60, phase.shape)
    return np.stack([x, rng.normal(0, 50, x.shape)], axis=-1).astype(np.int16), y


def strokes(frames, shape=(12, 14), seed=0):
    """A class is the direction of a short line, anywhere in the picture."""
    rng = np.random.default_rng(seed)
    x, y = rng.integers(60, size=(frames, *shape, 3), dtype=np.uint8), rng.integers(3, size=frames)
    for image, kind in zip(x, y, strict=True):
        (top, left), steps = rng.integers(2, np.array(shape) - 5), np.arange(5)
        image[top + steps * (kind != 0), left + steps * (kind != 1)] += 150
    return x, y


def random_network(shape, hop=None, classes=3, family="xc7", channels=2, stride=1, seed=0):
    """Tables on random taps of all that training could choose from."""
    rng, target = np.random.default_rng(seed), FAMILIES[family]
    inputs = [Input(int(rng.integers(3, 11)), bool(rng.integers(2))) for _ in range(channels)]
    small = tuple(-(-side // stride) for side in shape)
    low, high = np.array([word_range(word.width, word.signed) for word in inputs]).T
    frames = rng.integers(low, high + 1, (6, np.prod(small), channels))
    if len(shape) > 1:
        menu = image_menu(inputs, small, frames, target)
        menu.stride, menu.whole_shape = stride, shape
    else:
        menu = signal_menu(inputs, shape[0], hop, frames, target)
    units = classes if classes > 2 else 1
    tables = Tables.blank(np.arange(units).repeat(3))
    planes = rng.integers(len(menu.planes), size=(len(tables), target.fan_in))
    pick = np.vectorize(lambda plane: rng.choice(np.flatnonzero(menu.wiring[:, 0] == plane)))
    tables.pins, tables.shift = pick(planes), rng.integers(1 if classes else 3, size=len(tables))
    tables.entries = rng.integers(1 << (1 << target.fan_in), size=len(tables), dtype=np.uint64)
    bias = rng.normal(0, 20, units) - (classes == 2) * 1.5 * menu.counted.sum()
    return StreamNetwork(menu, tables, bias, 2.0 ** -rng.integers(2, 6), classes)


def every_kind_of_stream_node():
    return random_network((800,), channels=1, seed=1).circuit()


@st.composite
def network_plans(draw, families=("xc7",)):
    """The arguments of `random_network`."""
    framing = draw(
        st.sampled_from(
            [
                {"shape": (40,)},
                {"shape": (9, 13)},
                {"shape": (800,), "channels": 1},
                {"shape": (40,), "hop": 7},
                {"shape": (8,), "hop": 1},
                {"shape": (24,), "hop": 50},
                {"shape": (800,), "hop": 320, "channels": 1},
                {"shape": (3, 3), "channels": 1},
                {"shape": (17, 22), "stride": 2, "channels": 3},
            ]
        )
    )
    classes, family = draw(st.sampled_from([3, 0, 2])), draw(st.sampled_from(families))
    return framing | {"classes": classes, "family": family, "seed": draw(st.integers(0, 999))}


def random_frames(circuit, count, seed=0):
    low, high = np.array([word_range(word.width, word.signed) for word in circuit.inputs]).T
    shape = count, circuit.framing.samples, len(low)
    return np.random.default_rng(seed).integers(low, high + 1, shape).reshape(count, -1)


def run_plainly(circuit, samples, firsts, seed=0):
    """(samples, nodes) values. Registers start out with random contents."""
    rng, values = np.random.default_rng(seed), defaultdict(list)
    for index, node in enumerate(circuit.nodes):
        if isinstance(node, Input | graph.Start):
            values[index] = samples[:, index] if isinstance(node, Input) else firsts.astype(int)
        elif isinstance(node, graph.Magnitude):
            values[index] = np.where(
                values[node.source] < 0, -1 - values[node.source], values[node.source]
            )
        elif isinstance(node, graph.Sequential):
            values[index] = np.array(list(_register(node, values, circuit.ranges[index], rng)))
        else:
            sources = sorted(set(graph.sources_of(node))) or [0]
            values[index] = _combinational(node, sources, circuit.ranges, values)
    return np.column_stack([values[index] for index in range(len(circuit.nodes))])


def _combinational(node, sources, ranges, values):
    words = [Input(graph.width_for(*ranges[s]), ranges[s][0] < 0) for s in sources]
    own = graph.rewired(node, {source: place for place, source in enumerate(sources)})
    alone = Circuit((*words, own), (Output("y", len(words)),))
    return reference(alone, np.column_stack([values[source] for source in sources]))[1]


def _register(node, values, span, rng):
    held = rng.integers(span[0], span[1] + 1, getattr(node, "steps", 1)).tolist()
    for t in range(len(values[0])):
        before, source = held[0], int(values[getattr(node, "source", 0)][t])
        if node.clear is not None and values[node.clear][t]:
            held = [getattr(node, "start", 0)] * len(held)
        elif node.when is None or values[node.when][t]:
            match node:
                case graph.Delay():
                    held = [*held[1:], source]
                case graph.Count(period):
                    held = [(before + 1) * (before + 1 < period)]
                case graph.Peak():
                    held = [max(before, source)]
                case graph.Total():
                    held = [(before + source - span[0]) % (span[1] - span[0] + 1) + span[0]]
        yield before if isinstance(node, graph.Delay) else held[0]
