"""Associative memories: capacity, and speed beside hopfieldnetwork, NumPy, faiss and a list."""

import time
from pathlib import Path

import numba
import numpy as np
from networks import split
from threadpoolctl import threadpool_limits
from timing import best_seconds

from fanin import DilutedMemory, Hopfield
from fanin.memory.trials import Damage, damaged, threshold_for

HALF, ONE, SIX = Damage(erased=4), Damage(flips=1), Damage(flips=6)
NAMES = {HALF: "4 symbols erased", ONE: "1 bit flipped", SIX: "6 bits flipped"}
CASES = [
    (13_000, HALF, "exact"),
    (15_000, SIX, "exact"),
    (2500, HALF, "winner"),
    (800, SIX, "winner"),
    (450, HALF, "threshold"),
    (4500, ONE, "threshold"),
]


def measure(data: Path) -> dict:
    rng = np.random.default_rng(2027)
    with threadpool_limits(1):
        capacity = [_capacity(rng.integers(128, size=(n, 8)), 7, *case, rng) for n, *case in CASES]
        letter = _capacity(split(data, "letter")[0][:1000], 4, HALF, "exact", rng)
        words = rng.integers(256, size=(15_000, 8))
        memory = DilutedMemory(8, 8).store(words)
        return {
            "capacity": [*capacity, letter | {"words": "1,000 rows of letter"}],
            "speed": [_classic(rng), *(_search(memory, words, d, rng) for d in (ONE, HALF))],
            "bytes": {
                "list": words.size + sum(part.nbytes for part in _index(words)),
                "memory": (memory.neurons**2 + memory.check.size) // 8,
            },
        }


def _capacity(words, bits: int, damage: Damage, decoder: str, rng) -> dict:
    memory, some = (
        DilutedMemory(words.shape[1], bits).store(words),
        np.resize(words, (1000, words.shape[1])),
    )
    level = threshold_for(memory, some, damage) if decoder == "threshold" else None
    probes, known = damaged(some, bits, damage, rng)
    memory.recall(probes[:1], known[:1], decoder=decoder)
    start = time.perf_counter()
    found = memory.recall(probes, known, decoder=decoder, threshold=level)
    seconds = time.perf_counter() - start
    right = np.isin(found.status, ("unique", "settled")) & (found.words == some).all(axis=1)
    return {
        "shape": f"{words.shape[1]} × {1 << bits}",  # noqa: RUF001
        "words": f"{len(words):,}",
        "damage": NAMES[damage],
        "decoder": decoder if level is None else f"{decoder}, ThOFF {level}",
        "recall": float(right.mean()),
        "microseconds": 1e3 * seconds,
    }


def _each(call, truth) -> float:
    """Microseconds a probe, for a call that must get nearly all of them right."""
    assert (np.asarray(call()) == truth).all(axis=1).mean() > 0.95
    return 1e6 * best_seconds(call, 5) / len(truth)


def _classic(rng) -> dict:
    from hopfieldnetwork import HopfieldNetwork

    words = rng.choice(np.int8([-1, 1]), (40, 1024))
    truth = np.resize(words, (1000, 1024))
    probes = truth * np.where(rng.random(truth.shape) < 0.1, np.int8(-1), np.int8(1))
    ours, theirs = Hopfield(1024).store(words), HopfieldNetwork(N=1024)
    for word in words:
        theirs.train_pattern(word)
    weights = ours.weights.astype(np.float32)

    def package(probe, mode):
        theirs.set_initial_neurons_state(probe.copy())
        theirs.update_neurons(0, mode, run_max=True)
        return theirs.S

    def product(states):
        states = states.astype(np.float32)
        while not np.array_equal(new := np.sign(states @ weights + states / 2), states):
            states = new
        return states

    few = probes[:40], truth[:40]
    return {
        "name": "Hopfield, 40 words in 1,024 neurons, 10% flipped",
        "fanin": _each(lambda: ours.recall(probes).words, truth),
        "peers": {
            "hopfieldnetwork, asynchronous": _each(
                lambda: [package(p, "async") for p in few[0]], few[1]
            ),
            "hopfieldnetwork, synchronous": _each(
                lambda: [package(p, "sync") for p in few[0]], few[1]
            ),
            "NumPy float32 products, a probe at a time": _each(
                lambda: list(map(product, few[0])), few[1]
            ),
            "NumPy float32 products, all probes at once": _each(lambda: product(probes), truth),
        },
    }


def _search(memory: DilutedMemory, words, damage: Damage, rng) -> dict:
    import faiss

    faiss.omp_set_num_threads(1)
    truth = words[:5000]
    probes, known = damaged(truth, 8, damage, rng)

    def codes(symbols, mask):
        """Hamming distance knows no erasure, unless each symbol is one bit in 256."""
        if not damage.erased:
            return symbols.astype(np.uint8)
        hot = (symbols[:, :, None] == np.arange(256)) & mask[:, :, None]
        return np.packbits(hot.reshape(len(symbols), -1), axis=1)

    stored, asked = codes(words, words >= 0), codes(probes, known)
    flat = faiss.IndexBinaryFlat(8 * stored.shape[1])
    flat.add(stored)
    listed = words.astype(np.uint8), *_index(words)
    return {
        "name": f"15,000 words of 8 bytes, {NAMES[damage]}",
        "fanin": _each(lambda: memory.recall(probes, known).words, truth),
        "peers": {
            "faiss, flat binary index": _each(lambda: words[flat.search(asked, 1)[1][:, 0]], truth),
            "a plain indexed list": _each(
                lambda: _look_up(*listed, probes, known, damage.flips), truth
            ),
        },
    }


def _index(words) -> tuple:
    order = np.argsort(words.T, axis=1)
    starts = [np.searchsorted(np.sort(column), np.arange(257)) for column in words.T]
    return order.astype(np.uint16), np.array(starts, np.uint16)


@numba.njit
def _look_up(words, order, starts, probes, known, flips):
    """With so many flips, one of that many known symbols and one more must be right."""
    found = probes.copy()
    for n in range(len(probes)):
        best, tries = 99, flips + 1
        for group in range(8):
            if known[n, group] and tries:
                tries, symbol = tries - 1, probes[n, group]
                for word in order[group, starts[group, symbol] : starts[group, symbol + 1]]:
                    apart = 0
                    for other in range(8):
                        apart += known[n, other] & (words[word, other] != probes[n, other])
                    if apart < best:
                        best = apart
                        found[n] = words[word]
    return found
