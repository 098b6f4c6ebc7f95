"""How many voting tables a LUT budget leaves room for."""

from collections.abc import Callable

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.circuit.builder import CircuitBuilder
from fanin.circuit.graph import ANSWER, Argmax, Input, Sum, Table
from fanin.mapping.area import Room, votes_area
from fanin.models.lut.network import TableNetwork, Tables
from fanin.models.lut.objectives import Objective
from fanin.targets.families import Family


def check_budget(luts: int | None, least: int) -> None:
    if luts is not None and luts < least:
        raise FaninError(
            f"A budget of {luts} LUTs is too small: the least that works here is {least}. "
            f"Give {least} or more; useful designs are several times that size."
        )


def voting_area(network: TableNetwork, family: Family) -> int:
    """LUTs for the voting tables, their counters and the argmax, if no table turns out trivial."""
    voting, units = network.voting, range(len(network.bias))
    weights = [(1 << voting.shift[voting.unit == unit]).tolist() for unit in units]
    return votes_area(weights, network.bias.tolist(), family)


def least_area(objective: Objective, room: Room) -> int:
    """One table for each unit, on raw bits."""
    units, voters = objective.units, objective.voting_units.tolist()
    builder = CircuitBuilder([Input(1)] * 2 * units)
    votes = {unit: (builder.add(Table((2 * unit, 2 * unit + 1), 0b0110)),) for unit in voters}
    sums = [builder.add(Sum(own := votes.get(u, ()), (1,) * len(own))) for u in range(units)]
    answer = builder.add(Argmax(tuple(sums))) if units > 1 else sums[0]
    tables = Tables.blank(objective.voting_units)
    planned = voting_area(TableNetwork(tables, tables[:0], np.zeros(units, np.int64)), room.family)
    return max(planned + room.family.constant_cells, room.taken_by(builder.build({ANSWER: answer})))


def resized(
    network: TableNetwork, room: int, objective: Objective, family: Family, hardness: Array
) -> TableNetwork:
    """Add or drop voting tables until they, with their counters and argmax, fill `room`.

    Units get equal shares, and the remainder goes to those of the greatest `hardness`.
    """
    units = objective.voting_units[
        np.argsort(-hardness[objective.voting_units], kind="stable")
    ].tolist()

    def with_tables(count: int) -> TableNetwork:
        each, spare = divmod(count, len(units))
        voting = network.voting[:0]
        for rank, unit in enumerate(units):
            own, want = network.voting.of_unit(unit), each + (rank < spare)
            # The lightest tables are the first to go.
            voting += own[np.argsort(-own.shift, kind="stable")[:want]]
            if want > len(own):
                voting += objective.new_tables(network, unit, len(own), want)
        result = TableNetwork(voting, network.shared, network.bias.copy())
        objective.after_resize(result)
        return result

    start = len(network.voting) or room // 2
    return with_tables(
        _most_that_fit(lambda n: voting_area(with_tables(n), family), room, start, len(units))
    )


def _most_that_fit(area_of: Callable[[int], int], room: int, start: int, least: int) -> int:
    """The largest count, from `least` up, whose area is within `room`.

    Area is close to linear but costly to work out, so step by the slope and then bisect.
    """
    fits, too_many, count = least, room + 1, max(start, least)
    while too_many - fits > 1 + fits // 1000:
        area = area_of(count)
        if area <= room:
            fits = count
        else:
            too_many = count
        guess = count + round((room - area) / 1.75) + (1 if area <= room else -1)
        count = guess if fits < guess < too_many else (fits + too_many) // 2
    return fits
