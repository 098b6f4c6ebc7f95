"""The tournament that picks the largest score. A tie goes to the lowest class."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

from fanin.data.fields import width_for
from fanin.mapping import truth
from fanin.mapping.compare import not_below
from fanin.mapping.merge import merge_luts
from fanin.mapping.netlist import FIRST_INPUT, ONE, ZERO, Net, Netlist

# Pins: the players' bits, then for each pair of players whether the first is not below the second.
_PICK = {
    2: truth.tabulate(lambda a, b, a_b: a if a_b else b, 3),
    3: truth.tabulate(lambda a, b, c, a_b, a_c, b_c: a if a_b and a_c else b if b_c else c, 6),
}


class _Player(NamedTuple):
    score: Sequence[Net]
    number: Sequence[Net]


def argmax(netlist: Netlist, scores: Sequence[Sequence[Net]]) -> list[Net]:
    """The index of the largest among unsigned words of one width."""
    _, players = _cheapest(netlist.fan_in, len(scores), len(scores[0]))
    return _tournament(netlist, scores, players)


def argmax_area(fan_in: int, classes: int, width: int) -> int:
    return _cheapest(fan_in, classes, width)[0]


@cache
def _cheapest(fan_in: int, classes: int, width: int) -> tuple[int, int]:
    """The least area, and the players in each match that give it."""
    options = []
    for players in (2, 3) if fan_in >= 6 else (2,):
        trial = Netlist(fan_in, classes * width)
        firsts = range(FIRST_INPUT, FIRST_INPUT + classes * width, width)
        trial.answer = _tournament(trial, [range(f, f + width) for f in firsts], players)
        options.append((merge_luts(trial).area, players))
    return min(options)


def _tournament(netlist: Netlist, scores: Sequence[Sequence[Net]], players: int) -> list[Net]:
    places = range(width_for(0, len(scores) - 1))
    field = [
        _Player(score, [ONE if index >> place & 1 else ZERO for place in places])
        for index, score in enumerate(scores)
    ]
    while len(field) > 1:
        field = [_match(netlist, field[i : i + players]) for i in range(0, len(field), players)]
    return list(field[0].number)


def _match(netlist: Netlist, players: Sequence[_Player]) -> _Player:
    if len(players) == 1:
        return players[0]
    verdicts = [not_below(netlist, a.score, b.score) for a, b in combinations(players, 2)]

    def pick(words: Sequence[Sequence[Net]]) -> list[Net]:
        columns = zip(*words, strict=True)
        return [netlist.table([*bits, *verdicts], _PICK[len(players)]) for bits in columns]

    return _Player(pick([p.score for p in players]), pick([p.number for p in players]))
