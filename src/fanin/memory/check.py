"""The check filter, and exact search, whose inner loop asks it.

The filter is a Bloom filter of whole words. Its hash is a round of add, rotate and XOR on two
32-bit halves, which hardware does in a clock: once for each symbol, then to mix, then for each bit.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fanin._util.arrays import Array, kernel

SEED_X, SEED_Y = 0x9E3779B9, 0x7F4A7C15
WARM_ROUNDS, HASHES = 8, 16
_LOW = 0xFFFFFFFF


@dataclass(frozen=True, eq=False)
class CheckFilter:
    # Bit n is bit n % 8 of byte n // 8.
    cells: Array

    @property
    def size(self) -> int:
        return 8 * len(self.cells)

    @property
    def fill(self) -> float:
        return float(np.bitwise_count(self.cells.view(np.uint64)).sum() / self.size)

    def bits(self) -> Array:
        return np.unpackbits(self.cells, bitorder="little").view(bool)

    def add(self, words: Array) -> None:
        _add(self.cells, words)

    def passes(self, words: Array) -> Array:
        return _passes(self.cells, words)


@kernel
def _round(x: int, y: int, symbol: int) -> tuple[int, int]:
    x = ((x >> 8 | x << 24) + y) & _LOW ^ symbol
    return x, (y << 3 | y >> 29) & _LOW ^ x


@kernel
def _mixed(word: Array) -> tuple[int, int]:
    x, y = SEED_X, SEED_Y
    for group in range(len(word)):
        x, y = _round(x, y, word[group])
    for _ in range(WARM_ROUNDS):
        x, y = _round(x, y, 0)
    return x, y


@kernel
def _add(cells: Array, words: Array) -> None:
    for word in words:
        x, y = _mixed(word)
        for _ in range(HASHES):
            x, y = _round(x, y, 0)
            cells[x >> 3 & len(cells) - 1] |= 1 << (x & 7)


@kernel
def _holds(cells: Array, word: Array) -> bool:
    x, y = _mixed(word)
    for _ in range(HASHES):
        x, y = _round(x, y, 0)
        if not cells[x >> 3 & len(cells) - 1] >> (x & 7) & 1:
            return False
    return True


@kernel
def _passes(cells: Array, words: Array) -> Array:
    result = np.empty(len(words), np.bool_)
    for n in range(len(words)):
        result[n] = _holds(cells, words[n])
    return result


@kernel
def _ones(bits: Any) -> int:
    """LLVM knows this for a population count."""
    bits -= bits >> np.uint64(1) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    bits = (bits & pairs) + (bits >> np.uint64(2) & pairs)
    bits = bits + (bits >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64(bits * np.uint64(0x0101010101010101) >> np.uint64(56))  # type: ignore[return-value]


@kernel
def nearest_cliques(
    links: Array,
    balls: Array,
    cells: Array,
    probes: Array,
    known: Array,
    furthest: Array,
    most_nodes: int,
    words: Array,
    outcomes: Array,
) -> None:
    """Depth-first search for the words nearest to each probe whose symbols are all linked.

    links : (neurons, groups * span), a bit set of `span` words for each group.
    balls : (symbols, radii, span), the symbols within each distance of each symbol.
    cells : the filter, or nothing.
    furthest : for each probe, the greatest distance to try.
    words : gets the first match. `outcomes` gets the matches (stopping at 2, or -1 if the nodes ran
        out first), their distance, and the cliques that were tried.
    """
    groups, (symbols, radii, span) = probes.shape[1], balls.shape
    # For each depth: the candidates of every group, and those of its own that are still to try.
    candidates = np.empty((groups + 1, groups * span), np.uint64)
    untried = np.empty((groups, span), np.uint64)
    # The groups, those that have a symbol first; and the distance that each depth may still spend.
    order = np.arange(groups)
    left = np.empty(groups + 1, np.int64)
    word = np.empty(groups, np.int64)
    for n in range(len(probes)):
        probe, given = probes[n], known[n]
        matches = tried = nodes = 0
        distance = -1
        while not matches and distance < furthest[n]:
            distance += 1
            for group in range(groups):
                order[group] = group
                for i in range(span):
                    candidates[0, group * span + i] = balls[0, radii - 1, i]
            depth, left[0], entering = 0, distance, True
            if distance == 0:
                # Known symbols have no choice, so they need no search.
                for group in range(groups):
                    if given[group]:
                        symbol = word[group] = probe[group]
                        if not candidates[0, group * span + (symbol >> 6)] >> np.uint64(
                            symbol & 63
                        ) & np.uint64(1):
                            depth = -1
                            break
                        row = links[group * symbols + symbol]
                        for i in range(groups * span):
                            candidates[0, i] &= row[i]
                        order[depth], order[group] = order[group], order[depth]
                        depth += 1
                if depth > 0:
                    for i in range(groups * span):
                        candidates[depth, i] = candidates[0, i]
                    left[depth] = 0
            top = depth = depth if depth >= 0 else groups + 1
            while top <= depth <= groups and -1 < matches < 2:
                if depth == groups:
                    # Nearer cliques were tried at a smaller distance.
                    if left[depth] == 0:
                        tried += 1
                        if not len(cells) or _holds(cells, word):
                            matches += 1
                            for group in range(groups if matches == 1 else 0):
                                words[n, group] = word[group]
                    depth, entering = depth - 1, False
                    continue
                if entering:
                    # Branch on the group with the fewest candidates, unless one is out of reach.
                    fewest, chosen, spare = symbols + 1, depth, left[depth]
                    for place in range(depth, groups):
                        group = order[place]
                        centre, count = probe[group], 0
                        radius = min(left[depth], radii - 1) if given[group] else radii - 1
                        for i in range(span):
                            count += _ones(
                                candidates[depth, group * span + i] & balls[centre, radius, i]
                            )
                        if count < fewest:
                            fewest, chosen = count, place
                        for ring in range(radius if given[group] and count else 0):
                            near = np.uint64(0)
                            for i in range(span):
                                near |= candidates[depth, group * span + i] & balls[centre, ring, i]
                            if near:
                                break
                            spare -= 1
                        if not count or spare < 0:
                            fewest = 0
                            break
                    if not fewest:
                        depth, entering = depth - 1, False
                        continue
                    order[depth], order[chosen] = order[chosen], order[depth]
                    group = order[depth]
                    radius = min(left[depth], radii - 1) if given[group] else radii - 1
                    for i in range(span):
                        untried[depth, i] = (
                            candidates[depth, group * span + i] & balls[probe[group], radius, i]
                        )
                group, i = order[depth], 0
                while i < span and not untried[depth, i]:
                    i += 1
                if i == span:
                    depth, entering = depth - 1, False
                    continue
                bits = untried[depth, i]
                untried[depth, i] = bits & (bits - np.uint64(1))
                symbol = word[group] = 64 * i + _ones(~bits & (bits - np.uint64(1)))
                cost = (
                    min(_ones(np.uint64(symbol ^ probe[group])), radii - 1) if given[group] else 0
                )
                left[depth + 1], row = left[depth] - cost, group * symbols + symbol
                for i in range(groups * span if depth + 1 < groups else 0):
                    candidates[depth + 1, i] = candidates[depth, i] & links[row, i]
                depth, entering, nodes = depth + 1, True, nodes + 1
                if nodes > most_nodes:
                    matches = -1
        outcomes[n, 0], outcomes[n, 1], outcomes[n, 2] = matches, distance, tried
