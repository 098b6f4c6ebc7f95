"""Choosing a memory's shape: by rule of thumb for `store`, and by simulation for `size`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fanin._util import limits, progress
from fanin._util.errors import FaninError
from fanin.memory.diluted import DilutedMemory
from fanin.memory.trials import Damage, random_memory, share_right, threshold_for

_FILTER_BITS_A_WORD = 64
_MOST_SIZED_WORDS = 5_000_000
# With more links set than this, no decoder is worth simulating.
_HOPELESS_FILL = 0.75


def roomy_bits(words: int) -> int:
    """Symbols so wide that this many random words set under 40% of the links."""
    return min(max(math.ceil(math.log2(2 * max(words, 1)) / 2), 4), limits.SYMBOL_BITS)


def roomy_memory(groups: int, bits: int, words: int) -> DilutedMemory:
    """Records crowd onto a few symbols, so the filter is sized by the words too."""
    size = max((groups << bits) ** 2 // 2, min(_FILTER_BITS_A_WORD * words, 2**30))
    return DilutedMemory(groups, bits, filter=size)


@dataclass(frozen=True)
class Sizing:
    decoder: str
    groups: int
    bits: int
    threshold: int | None
    recall: float
    ram_bits: int


def smallest_shape(
    decoder: str,
    words: int,
    word_bits: int,
    erased: float,
    flips: int,
    wanted: float,
    seed: int,
    buildable: Callable[[int, int], bool],
) -> Sizing | None:
    """The shape with the least RAM that recalls `wanted` of random words; or else the best one.

    `erased` is the share of a probe's symbols that are erased.
    """
    limits.check("Words to size for", words, _MOST_SIZED_WORDS, "Use several memories.")
    if flips > word_bits or (flips and erased and decoder != "exact"):
        raise FaninError("Give at most as many flips as bits, and either flips or erasures.")
    best = None
    for groups, bits in _shapes(word_bits):
        if not buildable(groups, bits) or -math.expm1(-words / 4**bits) > _HOPELESS_FILL:
            continue
        rng, damage = np.random.default_rng(seed), Damage(round(erased * groups), flips)
        with progress.step(f"Trying the {decoder} decoder at {groups} x {1 << bits}"):
            memory, probes = random_memory(groups, bits, words, rng)
            level = threshold_for(memory, probes, damage, seed) if decoder == "threshold" else None
            # A few probes are enough to rule a shape out, and search is slow where it fails.
            for count in (20, len(probes)):
                recall = share_right(memory, probes[:count], damage, rng, decoder, level)
                if recall < wanted - 0.25:
                    break
        checked = memory.check.size if memory.check and decoder != "threshold" else 0
        sizing = Sizing(decoder, groups, bits, level, recall, memory.neurons**2 + checked)
        if recall >= wanted:
            return sizing
        best = sizing if best is None or recall > best.recall else best
    return best


def _shapes(word_bits: int) -> Iterator[tuple[int, int]]:
    """In order of size. Any bits beyond the word's are taken to hold more of the same."""
    for bits in range(2, limits.SYMBOL_BITS + 1):
        groups = max(-(-word_bits // bits), 2)
        if groups <= limits.GROUPS and groups << bits <= limits.NEURONS:
            yield groups, bits
