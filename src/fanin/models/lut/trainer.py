"""Training one network within one budget."""

from collections import deque
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin._util.workers import Workers
from fanin.circuit.graph import Circuit
from fanin.data.rows import Rows
from fanin.design.fitted import Fitted
from fanin.models.lut.budget import resized, voting_area
from fanin.models.lut.candidates import OPEN_PIN
from fanin.models.lut.network import TableNetwork, Tables
from fanin.models.lut.objectives import USUAL_SHARPNESS
from fanin.models.lut.problem import Problem
from fanin.models.lut.search.losses import Loss
from fanin.models.lut.search.refit_pass import RefitPass
from fanin.models.lut.search.signals import Signals, add_votes
from fanin.models.lut.shared import interpose, pools

# Shares of the budget: the most for the whole encoder, and the aim for shared tables.
_ENCODER_SHARE, _SHARED_SHARE = 0.5, 0.2
# Unused signals offered with each load: free candidates (at first, and later) and pools.
_FIRST_FREE, _FREE, _POOLS = 512, 64, 128
_NOT_FOR_SALE = 1 << 20
_MOST_REPAIRS = 6


@dataclass(frozen=True)
class SearchSettings:
    # The most rows in one refit's sample, and the unused comparators offered with each load.
    sample_rows: int
    comparators: int
    # The softmax step is this over the square root of the tables a class.
    sharpness: float = USUAL_SHARPNESS
    # Whether shared tables learn. With few rows they would only help to memorise them.
    refit_shared: bool = False

    @property
    def price(self) -> float:
        """What a LUT of encoder must save, as a share of what a typical voting table saves.

        Low sharpness marks overfitting, where more tables are worth less than they seem.
        """
        return min(0.022 * self.sharpness**2, 0.13)


class Trainer:
    """After `load`: `explore` some times, `fill_budget`, `settle` some times, `meet_budget`."""

    def __init__(
        self,
        problem: Problem,
        budget: int,
        settings: SearchSettings,
        rng: np.random.Generator,
        workers: Workers,
    ) -> None:
        self.problem, self.budget, self.settings = problem, budget, settings
        self._rng, self._workers = rng, workers
        self.network = problem.blank_network()
        spare = budget - problem.least_area
        self._allowance, self._shared_aim = int(_ENCODER_SHARE * spare), int(_SHARED_SHARE * spare)
        self._hardness = np.zeros(problem.objective.units)
        self._worths: deque[float] = deque()
        self._surcharge = 1.0
        self._started = False

    def circuit(self, scale: int = 1) -> Circuit:
        return self.problem.circuit(self.network, scale)

    def load(self, rows: Rows) -> None:
        """Train on these rows from now on, with a fresh choice of unused signals."""
        network, candidates = self.network, self.problem.candidates
        network.drop_unread(len(candidates))
        in_use = np.flatnonzero(network.uses(len(candidates))[: len(candidates)])
        free = _FREE if self._started else _FIRST_FREE
        chosen = candidates.draw(in_use, free, self.settings.comparators, self._rng)
        places = max(len(network.shared), self._shared_aim) + _POOLS
        wanted, fan_in = places - len(network.shared), self.problem.family.fan_in
        network.shared += pools(rows, candidates, chosen, wanted, fan_in, self._rng)
        places = max(len(network.shared), self._shared_aim * self.settings.refit_shared)
        # The old signals go first, so that two sets are never in memory.
        self.unload()
        self._loaded = Signals.build(rows, candidates, chosen, places, self._workers)
        self._aims = self.problem.objective.targets(rows), rows.weight
        self._words = rows.words
        self._direct = [own.values(rows.words) for own in self.problem.direct]

    def unload(self) -> None:
        self.__dict__.pop("_loaded", None)

    def explore(self, resize: bool) -> None:
        """One pass in which the encoder may grow and shrink."""
        if not self._started:
            on_offer = int(self.problem.candidates.cost[self._loaded.chosen].sum())
            self._resize(self.budget - self.problem.sums_area - min(self._allowance // 3, on_offer))
        elif resize:
            self._resize(self._voting_room())
        self._run_pass(settling=False)
        # A full encoder could not trade a poor comparator for a better one.
        crowded = self._encoder_cost() > 0.9 * self._allowance
        self._surcharge = self._surcharge * 1.5 if crowded else max(self._surcharge / 1.2, 1.0)

    def grow_shared(self) -> None:
        candidates = len(self.problem.candidates)
        self.network.drop_unread(candidates)
        wanted = self._shared_aim - len(self.network.shared)
        interpose(
            self.network, candidates, min(wanted, self._allowance - self._encoder_cost()), self._rng
        )

    def fill_budget(self) -> None:
        """Give the voting tables all that the rest of the design leaves."""
        self._resize(room := self._voting_room(), settling=True)
        # Counters grow in steps, and what they leave over can still buy comparators.
        self._allowance = (
            self._encoder_cost() + room - voting_area(self.network, self.problem.family)
        )

    def settle(self) -> None:
        """One pass in which no part changes its size."""
        self.network.drop_unread(len(self.problem.candidates))
        self._run_pass(settling=True)

    def meet_budget(self, deliver: Callable[[], Fitted], harm: Callable[[], float]) -> Fitted:
        """What `deliver` makes of the network, once enough tables have gone for it to fit.

        A small network can be thrown off by one table less, or by one pass. So passes go on for a
        while if there is any `harm`, and the least harmed network is the one delivered.
        """
        self._allowance, fitting = 0, []
        while True:
            fitted = deliver()
            alone = not self.problem.beside.circuits
            area = fitted.pipeline.area if alone else self.problem.area(fitted.model.circuit)
            if (excess := area - self.budget) <= 0:
                fitting.append((harm(), deepcopy(self.network), self.problem, fitted))
                if fitting[-1][0] <= 0 or len(fitting) > _MOST_REPAIRS:
                    _, self.network, self.problem, fitted = min(fitting, key=itemgetter(0))
                    return fitted
            elif not self._trim(excess):
                continue
            self.settle()

    def _trim(self, excess: int) -> bool:
        """Whether what is left may learn again."""
        units = self.problem.objective.voting_units
        if len(self.network.voting) > len(units):
            self._resize(voting_area(self.network, self.problem.family) - excess, settling=True)
            return True
        if any(own.terms for own in self.problem.direct):
            lighter = tuple(own.without_lightest() for own in self.problem.direct)
            self.problem = replace(self.problem, direct=lighter)
            self._direct = [own.values(self._words) for own in lighter]
            return True
        # Only the encoder is left to drop. If that is not enough, so are the tables.
        encoder, was = self._encoder_cost(), self.network.voting
        self.network.voting = Tables.blank(units)
        if not encoder and (was.pins == OPEN_PIN).all() and not was.entries.any():
            raise FaninError(f"The design needs {excess} LUTs more than its budget. Raise that.")
        return encoder > 0

    def _voting_room(self) -> int:
        """What the voting tables may cost as planned, so that the true area meets the budget."""
        spare = self.budget - self.problem.area(self.circuit())
        # More tables bring more flip-flops.
        share = 0.9 if self.problem.family.flip_flops_take_cells else 1
        # Trivial tables cost nothing, and without a cap there would be no end to them.
        return min(voting_area(self.network, self.problem.family) + int(share * spare), self.budget)

    def _encoder_cost(self) -> int:
        cost = self.problem.candidates.cost
        used = self.network.uses(len(cost)) > 0
        return int(cost[used[: len(cost)]].sum() + used[len(cost) :].sum())

    def _resize(self, room: int, settling: bool = False) -> None:
        """Spare tables go to the hardest units, but once `settling` none changes hands."""
        problem, rank, room = self.problem, self._hardness, room * self.problem.tables
        if settling:
            counts = np.bincount(self.network.voting.unit, minlength=len(rank))
            rank = counts + rank / (1 + rank.max())
        self.network = resized(self.network, room, problem.objective, problem.family, rank)

    def _run_pass(self, settling: bool) -> None:
        loaded, candidates, first = self._loaded, self.problem.candidates, not self._started
        # Only the signals that are loaded have a number there.
        shared = np.arange(len(self.network.shared))
        places = np.concatenate([np.arange(len(loaded.chosen)), loaded.first_shared + shared])
        signals = np.concatenate([loaded.chosen, len(candidates) + shared])
        cost = np.full(len(loaded.planes), _NOT_FOR_SALE, np.int32)
        cost[places] = np.concatenate([candidates.cost[loaded.chosen], np.ones_like(shared)])
        network = _renumbered(self.network, signals, places)
        # Early on, worths fall so fast that only the latest mean anything.
        self._worths = deque(self._worths, maxlen=24 if first else min(len(network.voting), 200))
        refit_pass = RefitPass(
            network,
            loaded,
            cost,
            self._allowance,
            self.settings.price * self._surcharge,
            self._worths,
            self._hardness,
            fan_in=self.problem.family.fan_in,
            swaps=self.problem.family.fan_in if first else 2,
            most_rows=self.settings.sample_rows * (1 + settling),
            rng=self._rng,
            workers=self._workers,
        )
        if len(shared) and self.settings.refit_shared and not (settling or first):
            refit_pass.refit_shared(self._loss(network, settling))
        loss = self._loss(network, settling)
        # Blank tables change the sums so fast that a sample soon goes stale.
        refit_pass.refit_voting(loss, block=3 if first else 8)
        self.problem.objective.after_pass(network, loss)
        self.network = _renumbered(network, places, signals)
        self._hardness, self._started = loss.level, True

    def _loss(self, network: TableNetwork, settling: bool) -> Loss:
        """The loss on the loaded rows, worked out afresh."""
        self._loaded.run_shared(network.shared, self._workers)
        kind = np.float32 if len(network.bias) > 1 else float
        sums = np.empty((len(network.bias), len(self._aims[1])), kind)

        def add_up(unit: int) -> None:
            totals = self._direct[unit].copy() if self._direct else np.zeros(sums.shape[1], int)
            add_votes(self._loaded.planes, network.voting.of_unit(unit), totals)
            sums[unit] = totals

        self._workers.map(add_up, range(len(sums)))
        objective, sharpness = self.problem.objective, self.settings.sharpness
        return objective.loss(network, sums, self._aims, sharpness, settling)


def _renumbered(network: TableNetwork, old: Array, new: Array) -> TableNetwork:
    signals = np.zeros(old.max() + 1, np.int64)
    signals[old] = new
    return replace(
        network,
        voting=network.voting.renumbered(signals),
        shared=network.shared.renumbered(signals),
    )
