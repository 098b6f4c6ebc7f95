"""The decoders that hardware runs: the thesis' threshold rule, and winner-take-all.

`links` is (neurons, groups * span): for each neuron, a bit set of `span` words for each group.
Both change `words` in place, from the probes, and fill in a status for each.
"""

import numpy as np

from fanin._util.arrays import Array, kernel
from fanin.memory.answers import GAVE_UP, NOT_FOUND, SETTLED

MOST_SWEEPS = 16
# A link is worth 5, and a bit that differs from the probe costs 3.
LINK_SCORE, FLIP_COST = 5, 3


@kernel
def _linked(links: Array, span: int, neuron: int, group: int, symbol: int) -> int:
    bits = links[neuron, group * span + (symbol >> 6)]
    return np.int64(bits >> np.uint64(symbol & 63) & np.uint64(1))  # type: ignore[return-value]


@kernel
def by_threshold(links: Array, words: Array, known: Array, threshold: int, status: Array) -> None:
    """Neurons take turns. One stays off while another of its group is on.

    Otherwise it turns on with more than `threshold` links to neurons that are on, turns off with
    fewer, and holds on a tie. It ends once every neuron has had a turn with no change.
    """
    groups, neurons = words.shape[1], len(links)
    symbols, span, on = neurons // groups, links.shape[1] // groups, np.empty(groups, np.int64)
    for n in range(len(words)):
        for group in range(groups):
            on[group] = words[n, group] if known[n, group] else -1
        quiet = visits = group = symbol = 0
        while quiet < neurons and visits < MOST_SWEEPS * neurons:
            quiet, visits = quiet + 1, visits + 1
            if on[group] < 0 or on[group] == symbol:
                total = 0
                for other in range(groups):
                    if on[other] >= 0:
                        total += _linked(links, span, group * symbols + symbol, other, on[other])
                state = symbol if total > threshold else -1 if total < threshold else on[group]
                if state != on[group]:
                    on[group], quiet = state, 0
            symbol += 1
            if symbol == symbols:
                symbol, group = 0, group + 1 if group + 1 < groups else 0
        status[n] = GAVE_UP if quiet < neurons else SETTLED if on.min() >= 0 else NOT_FOUND
        for group in range(groups):
            if on[group] >= 0:
                words[n, group] = on[group]


@kernel
def by_winner(links: Array, words: Array, known: Array, status: Array) -> None:
    """Groups take turns to pick the neuron with the most links to the other groups' neurons.

    If any symbol is erased, only those groups take turns. Otherwise all do, and bits that differ
    from the probe count against a neuron. A tie keeps the neuron, or else takes the lowest.
    """
    groups = words.shape[1]
    symbols, span = len(links) // groups, links.shape[1] // groups
    on = np.empty(groups, np.int64)
    scores = np.empty(symbols, np.int64)
    ones = np.zeros(symbols, np.int64)
    for symbol in range(1, symbols):
        ones[symbol] = ones[symbol >> 1] + (symbol & 1)
    for n in range(len(words)):
        erased = groups - known[n].sum()
        for group in range(groups):
            on[group] = words[n, group] if known[n, group] else -1
        free, quiet, turns, group = erased or groups, 0, 0, 0
        while quiet < free and turns < MOST_SWEEPS * free:
            if not erased or not known[n, group]:
                for symbol in range(symbols):
                    scores[symbol] = 0 if erased else -FLIP_COST * ones[symbol ^ words[n, group]]
                for other in range(groups):
                    if other != group and on[other] >= 0:
                        for symbol in range(symbols):
                            row = other * symbols + on[other]
                            scores[symbol] += LINK_SCORE * _linked(links, span, row, group, symbol)
                best = scores.argmax()
                quiet, turns = quiet + 1, turns + 1
                if on[group] < 0 or scores[best] > scores[on[group]]:
                    on[group], quiet = best, 0
            group = group + 1 if group + 1 < groups else 0
        status[n] = SETTLED if quiet >= free else GAVE_UP
        for group in range(groups):
            words[n, group] = on[group]
