"""Training one network within one budget."""

from collections import deque
from copy import copy, deepcopy
from dataclasses import dataclass, replace

import numpy as np

from fanin.arrays import Array
from fanin.circuit.graph import Circuit
from fanin.data.port import Port
from fanin.hardware.families import Family
from fanin.hardware.lower import encoder_area, lower
from fanin.hardware.truth import variables
from fanin.tables.board import Board, add_votes
from fanin.tables.budget import most_that_fit, share_out, voting_area
from fanin.tables.candidates import OPEN_PIN, Candidates
from fanin.tables.losses import Loss
from fanin.tables.network import Network, Tables
from fanin.tables.rows import Rows
from fanin.tables.sweep import Sweep
from fanin.tables.tasks import Task
from fanin.workers import Workers

_ALIKE, _POOL = 8, 3
_NOT_FOR_SALE = 1 << 20


@dataclass(frozen=True)
class Problem:
    port: Port
    task: Task
    candidates: Candidates
    family: Family


@dataclass(frozen=True)
class Recipe:
    # The softmax step is this over the square root of the tables a class.
    sharpness: float = 3.5
    # A LUT of encoder must save this share of what a typical voting table saves.
    price: float = 0.2
    # The share of the budget to offer to shared tables.
    shared: float = 0.0
    oversample: float = 2.0
    most_rows: int = 32000
    # Unused candidates to consider at a time.
    fresh: int = 256
    least_candidates: int = 512
    swaps: int = 2
    block: int = 8
    encoder_share: float = 0.5


def least_area(task: Task, family: Family) -> int:
    """One table for each unit, on raw bits."""
    voting = Tables.blank(task.voting_units)
    return voting_area(Network(voting, voting[:0], np.zeros(task.units, np.int64)), family)


class Trainer:
    """Call `load`, then `explore` some times, then `settle`. `load` may come again at any time."""

    def __init__(
        self,
        problem: Problem,
        budget: int,
        recipe: Recipe,
        rng: np.random.Generator,
        workers: Workers,
    ) -> None:
        self.problem, self.budget, self.recipe = problem, budget, recipe
        self.rng, self.workers = rng, workers
        nothing = Tables.blank(np.zeros(0))
        self.network = Network(nothing, nothing, np.zeros(problem.task.units, np.int64))
        self._spare = budget - least_area(problem.task, problem.family)
        self._hardness = np.zeros(problem.task.units)
        self._surcharge = 1.0
        self._worths: deque[float] = deque()
        self._sweeps = self._allowance = 0

    def circuit(self, scale: int = 1) -> Circuit:
        problem = self.problem
        return self.network.circuit(problem.port, problem.candidates, problem.family.fan_in, scale)

    def fork(self) -> "Trainer":
        """A copy to try something on. It must `load` rows before it sweeps."""
        twin = copy(self)
        twin.network, twin._worths = deepcopy(self.network), copy(self._worths)
        return twin

    def load(self, rows: Rows) -> None:
        """Train on these rows from now on, with a fresh choice of unused candidates."""
        candidates, recipe = self.problem.candidates, self.recipe
        in_use = np.flatnonzero(self.network.uses(len(candidates))[: len(candidates)])
        count = -(-max(len(in_use) + recipe.fresh, recipe.least_candidates) // 64) * 64
        chosen = candidates.draw(in_use, count, self.rng)
        shared = max(len(self.network.shared), int(recipe.shared * self._spare))
        self.__dict__.pop("_board", None)
        self._board = Board.build(rows, candidates, chosen, shared, self.workers)
        self._targets, self._weight = self.problem.task.targets(rows), rows.weight

    def explore(self, resize: bool = True) -> None:
        """One sweep in which the encoder may grow and shrink."""
        allowance = int(self.recipe.encoder_share * self._spare)
        if not self._sweeps:
            costly = self.problem.candidates.cost[self._board.chosen].sum()
            self._resize(self.budget - min(allowance // 3, costly))
        elif resize:
            self._resize(self.budget - self._encoder_cost())
        self._sweep(allowance, settling=False)
        # A full encoder could not trade a poor comparator for a better one.
        crowded = self._encoder_cost() > 0.9 * allowance
        self._surcharge = self._surcharge * 1.5 if crowded else max(self._surcharge / 1.2, 1.0)

    def seed_shared(self) -> None:
        """Offer shared tables that pool a free candidate with two others that resemble it."""
        board, candidates = self._board, self.problem.candidates
        free = np.flatnonzero(candidates.cost[board.chosen] == 0)[1:]
        count = min(int(self.recipe.shared * self._spare), 3 * len(free))
        if len(free) < 32:
            return
        bits = np.unpackbits(board.planes[free, :64].copy().view(np.uint8), axis=1).astype(
            np.float32
        )
        rate = bits.mean(axis=1)
        bits -= rate[:, None]
        bits /= np.linalg.norm(bits, axis=1, keepdims=True) + 1e-9
        alike = np.argsort(-(bits @ bits.T), axis=1, kind="stable")[:, 1 : 1 + _ALIKE]
        chance = np.exp(candidates.promise[board.chosen[free]])
        seeds = self.rng.choice(len(free), count, p=chance / chance.sum())
        others = self.rng.permuted(alike[seeds], axis=1)[:, : _POOL - 1]
        tables = Tables.blank(np.zeros(count))
        tables.pins[:, :_POOL] = board.chosen[free[np.column_stack([seeds, others])]]
        pins = np.array(variables(6)[:_POOL], np.uint64)
        tables.entries[:] = np.where(
            rate[seeds] < 0.6, np.bitwise_or.reduce(pins), np.bitwise_and.reduce(pins)
        )
        self.network.shared += tables

    def add_shared(self) -> None:
        """Put a shared table between each much-read candidate and some of its readers.

        It starts as a plain copy, so the network computes what it did.
        """
        network, candidates = self.network, self.problem.candidates
        network.drop_unread(len(candidates))
        room = int(self.recipe.encoder_share * self._spare) - self._encoder_cost()
        count = min(int(self.recipe.shared * self._spare) - len(network.shared), room)
        readers = np.bincount(network.voting.pins.ravel(), minlength=len(candidates))
        readers[OPEN_PIN] = 0
        added: list[int] = []
        for _ in range(count):
            signal = int(readers[: len(candidates)].argmax())
            if readers[signal] < 4:
                break
            pins = np.flatnonzero(network.voting.pins == signal)
            moved = self.rng.permutation(pins)[: max(len(pins) // 2, min(len(pins), 12))]
            network.voting.pins.flat[moved] = len(candidates) + len(network.shared) + len(added)
            readers[signal] -= len(moved)
            added.append(signal)
        copies = Tables.blank(np.zeros(len(added)))
        copies.pins[:, 0], copies.entries[:] = added, variables(6)[0]
        network.shared += copies

    def fill_budget(self) -> None:
        """Give the voting tables all that the encoder leaves, by its true area."""
        room = self.budget - encoder_area(self.circuit(), self.problem.family)
        self._resize(room)
        # Counters grow in steps, and what they leave over can still buy comparators.
        left_over = room - voting_area(self.network, self.problem.family)
        self._allowance = self._encoder_cost() + left_over

    def settle(self) -> None:
        """One sweep after `fill_budget`, in which no part changes its size."""
        self._sweep(self._allowance, settling=True)

    def meet_budget(self) -> int:
        """Drop tables in the rare case that the true area is over the budget. Return that area."""
        family, units = self.problem.family, len(self.problem.task.voting_units)
        while (area := lower(self.circuit(), family).area) > self.budget:
            if len(self.network.voting) > units:
                self._resize(voting_area(self.network, family) - (area - self.budget))
            else:
                # Nothing is left to drop but the encoder, or a weight that makes the sum too wide.
                self.network.voting = Tables.blank(self.problem.task.voting_units)
            self._sweep(0, settling=True)
        return area

    def _encoder_cost(self) -> int:
        cost = self.problem.candidates.cost
        used = self.network.uses(len(cost)) > 0
        return int(cost[used[: len(cost)]].sum() + used[len(cost) :].sum())

    def _resize(self, room: int) -> None:
        """Add or drop voting tables until they, with their counters and argmax, fill `room`."""
        task, network = self.problem.task, self.network
        units = task.voting_units[np.argsort(-self._hardness[task.voting_units], kind="stable")]

        def resized(count: int) -> Network:
            voting = network.voting[:0]
            for unit, want in sorted(share_out(count, units).items()):
                own = np.flatnonzero(network.voting.unit == unit)
                # The lightest tables are the first to go.
                own = own[np.argsort(-network.voting.shift[own], kind="stable")]
                voting += network.voting[own[:want]]
                if want > len(own):
                    voting += task.new_tables(network, unit, len(own), want)
            result = Network(voting, network.shared, network.bias.copy())
            task.after_resize(result)
            return result

        start = len(network.voting) or room // 2
        family = self.problem.family
        count = most_that_fit(lambda n: voting_area(resized(n), family), room, start, len(units))
        self.network = resized(count)

    def _sweep(self, allowance: int, settling: bool) -> None:
        board, recipe, candidates = self._board, self.recipe, self.problem.candidates
        if self._sweeps:
            self.network.drop_unread(len(candidates))
        shared = len(self.network.shared)
        # The board numbers only the signals that it holds.
        cost = np.full(len(board.planes), _NOT_FOR_SALE, np.int32)
        places = np.concatenate(
            [np.arange(len(board.chosen)), board.first_shared + np.arange(shared)]
        )
        signals = np.concatenate([board.chosen, len(candidates) + np.arange(shared)])
        cost[places] = np.concatenate([candidates.cost[board.chosen], np.ones(shared, np.int32)])
        network = _renumbered(self.network, signals, places)
        board.run_shared(network.shared)
        first = not self._sweeps
        # Early on, worths fall so fast that only the latest mean anything.
        self._worths = deque(self._worths, maxlen=24 if first else min(len(network.voting), 200))
        sweep = Sweep(
            network,
            board,
            self._loss(network, settling),
            cost,
            allowance,
            price=recipe.price * self._surcharge,
            worths=self._worths,
            fan_in=self.problem.family.fan_in,
            swaps=self.problem.family.fan_in if first else recipe.swaps,
            oversample=recipe.oversample,
            most_rows=recipe.most_rows * (1 + settling),
            rng=self.rng,
            workers=self.workers,
        )
        if shared and not settling and not first:
            sweep.refit_shared()
            board.run_shared(network.shared)
            sweep.loss = self._loss(network, settling)
        # Blank tables change the sums so fast that a sample soon goes stale.
        sweep.refit_voting(3 if first else recipe.block)
        if len(network.bias) == 1:
            self._loss(network, settling)
        self._hardness = sweep.loss.level
        self.network = _renumbered(network, places, signals)
        self._sweeps += 1

    def _loss(self, network: Network, settling: bool) -> Loss:
        sums = np.empty((len(network.bias), len(self._weight)), np.float32)

        def add_up(unit: int) -> None:
            totals = np.full(sums.shape[1], network.bias[unit] if len(sums) > 1 else 0)
            tables = network.voting[np.flatnonzero(network.voting.unit == unit)]
            add_votes(self._board.planes, tables, totals)
            sums[unit] = totals

        self.workers.map(add_up, range(len(sums)))
        task, sharpness = self.problem.task, self.recipe.sharpness
        return task.loss(network, sums, self._targets, self._weight, sharpness, settling)


def _renumbered(network: Network, old: Array, new: Array) -> Network:
    signals = np.zeros(old.max() + 1, np.int64)
    signals[old] = new
    return replace(
        network,
        voting=network.voting.renumbered(signals),
        shared=network.shared.renumbered(signals),
    )
