"""Recall measured by simulation."""

from dataclasses import dataclass

import numpy as np

from fanin._util.arrays import Array
from fanin.memory.diluted import DilutedMemory

_PROBES = 1000


@dataclass(frozen=True)
class Damage:
    # Symbols that are erased, and bits that are flipped.
    erased: int = 0
    flips: int = 0


def damaged(
    words: Array, bits: int, damage: Damage, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Probes, with 0 at erased symbols, and the mask of those that are known."""
    count, groups = words.shape
    known = rng.permuted(np.tile(np.arange(groups) >= damage.erased, (count, 1)), axis=1)
    flips = rng.permuted(np.tile(np.arange(groups * bits) < damage.flips, (count, 1)), axis=1)
    return (words ^ flips.reshape(count, groups, bits) @ (1 << np.arange(bits))) * known, known


def share_right(
    memory: DilutedMemory,
    words: Array,
    damage: Damage,
    rng: np.random.Generator,
    decoder: str = "exact",
    threshold: int | None = None,
) -> float:
    """The share of these stored words that come back right, as `unique` or `settled`."""
    probes, known = damaged(words, memory.bits, damage, rng)
    reach = damage.flips if decoder == "exact" else None
    found = memory.recall(
        probes, known, decoder=decoder, threshold=threshold, max_distance=reach, n_jobs=-1
    )
    sure = np.isin(found.status, ("unique", "settled"))
    return float(np.mean(sure & (found.words == words).all(axis=1)))


def random_memory(
    groups: int, bits: int, count: int, rng: np.random.Generator
) -> tuple[DilutedMemory, Array]:
    """A memory of random words, and some of those to probe it with."""
    words = rng.integers(1 << bits, size=(count, groups))
    return DilutedMemory(groups, bits).store(words), np.resize(words, (_PROBES, groups))


def threshold_for(memory: DilutedMemory, words: Array, damage: Damage, seed: int = 0) -> int:
    """The ThOFF that recalls most of these stored words; the middle one of a tie."""
    levels = np.unique(np.linspace(0, memory.groups - 1, 16).round().astype(int)).tolist()
    shares = np.array(
        [
            share_right(memory, words[:200], damage, np.random.default_rng(seed), "threshold", n)
            for n in levels
        ]
    )
    best = np.flatnonzero(shares == shares.max())
    return int(levels[best[len(best) // 2]])


def stored_words(memory: DilutedMemory, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` words that the memory holds, found by search. Some may repeat.

    Each search starts from a few random symbols that are linked. In a memory with no filter, or one
    that is too full, a word may be one that only seems to be stored.
    """
    matrix, size = memory.matrix(), 1 << memory.bits
    used, found = matrix.any(axis=1), np.zeros((0, memory.groups), np.int64)
    for given in range(2, memory.groups + 1) if used.any() else ():
        probes = np.zeros((count, memory.groups), np.int64)
        known = np.zeros(probes.shape, bool)
        for probe, mask in zip(probes, known, strict=True):
            open_neurons = used.copy()
            for _ in range(given):
                if open_neurons.any():
                    neuron = rng.choice(np.flatnonzero(open_neurons))
                    probe[neuron // size], mask[neuron // size] = neuron % size, True
                    open_neurons &= matrix[neuron]
        result = memory.recall(probes, known, decoder="exact", max_nodes=200_000)
        found = np.vstack([found, result.words[result.distance >= 0]])
        if len(found) >= count or given > 3:
            break
    return found[:count]
