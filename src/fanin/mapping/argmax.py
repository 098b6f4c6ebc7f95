"""The tournament that picks the largest score. A tie goes to the lowest class."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from operator import not_
from typing import NamedTuple

from fanin.circuit import truth
from fanin.data.fields import width_for
from fanin.mapping.compare import above, overflows
from fanin.mapping.merge import merge_luts
from fanin.mapping.netlist import FIRST_INPUT, ONE, ZERO, Net, Netlist
from fanin.mapping.pairs import pair_luts
from fanin.targets.families import Family

# Pins: the players' bits, then for each pair of players whether the second is above the first.
_PICK = {
    2: truth.tabulate(lambda a, b, b_a: b if b_a else a, 3),
    3: truth.tabulate(lambda a, b, c, b_a, c_a, c_b: (c if c_b else b) if b_a or c_a else a, 6),
}
_FEWEST_ON_A_CHAIN = 4


class _Player(NamedTuple):
    score: Sequence[Net]
    number: Sequence[Net]


def argmax(netlist: Netlist, scores: Sequence[Sequence[Net]], family: Family) -> list[Net]:
    """The index of the largest among unsigned words of one width."""
    _, players = _cheapest(family, len(scores), len(scores[0]))
    return _tournament(netlist, scores, players, family)


def argmax_area(family: Family, classes: int, width: int) -> int:
    return _cheapest(family, classes, width)[0]


@cache
def _cheapest(family: Family, classes: int, width: int) -> tuple[int, int]:
    """The least area, and the players in each match that give it."""
    options = []
    for players in (2, 3) if family.fan_in >= 6 else (2,):
        trial = Netlist(family.fan_in, classes * width)
        firsts = range(FIRST_INPUT, FIRST_INPUT + classes * width, width)
        trial.answer = _tournament(trial, [range(f, f + width) for f in firsts], players, family)
        options.append((pair_luts(merge_luts(trial), family.pair_pins).area, players))
    return min(options)


def _tournament(
    netlist: Netlist, scores: Sequence[Sequence[Net]], players: int, family: Family
) -> list[Net]:
    places = range(width_for(0, len(scores) - 1))
    field = [
        _Player(score, [ONE if index >> place & 1 else ZERO for place in places])
        for index, score in enumerate(scores)
    ]
    while len(field) > 1:
        field = [
            _match(netlist, field[i : i + players], family) for i in range(0, len(field), players)
        ]
    return list(field[0].number)


def _match(netlist: Netlist, players: Sequence[_Player], family: Family) -> _Player:
    if len(players) == 1:
        return players[0]
    if family.flip_flops_take_cells and _suit_a_chain(*(player.score for player in players)):
        # A chain of LUTs would keep both scores waiting in flip-flops for several clocks.
        inverse = [netlist.gate(not_, net) for net in players[0].score]
        verdicts = [overflows(netlist, inverse, players[1].score, family)]
        # If only the inverse is read, the match before can give it at no cost.
        restored = [netlist.gate(not_, net) for net in inverse]
        players = [players[0]._replace(score=restored), players[1]]
    else:
        verdicts = [above(netlist, b.score, a.score) for a, b in combinations(players, 2)]

    def pick(words: Sequence[Sequence[Net]]) -> list[Net]:
        columns = zip(*words, strict=True)
        return [netlist.table([*bits, *verdicts], _PICK[len(players)]) for bits in columns]

    # The top bits of the largest follow from the players' top bits alone, with no verdict.
    top = min(min(netlist.fan_in, 5) // len(players), len(players[0].score))
    heads = [net for player in players for net in player.score[len(player.score) - top :]]
    score = pick([player.score[: len(player.score) - top] for player in players])
    score += [netlist.table(heads, _largest(len(players), top, place)) for place in range(top)]
    return _Player(score, pick([player.number for player in players]))


def _suit_a_chain(*scores: Sequence[Net]) -> bool:
    return all(sum(net > ONE for net in score) >= _FEWEST_ON_A_CHAIN for score in scores)


@cache
def _largest(words: int, width: int, place: int) -> int:
    """The table for one bit of the largest of some words, which lie side by side on its pins."""
    addresses, starts = range(1 << words * width), range(0, words * width, width)
    return sum(
        (max(a >> s & (1 << width) - 1 for s in starts) >> place & 1) << a for a in addresses
    )
