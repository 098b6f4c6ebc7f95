"""A stream's hardware, as one step of a state machine.

A flip-flop that can hold its value is state, and any other only belongs to the pipeline. The sample
of clock 0 reaches a state bit after as many clocks as in_valid takes to get there.
"""

from dataclasses import dataclass

from fanin.proof.cells import Bit, Modules, UndecidedError
from fanin.proof.hardware import Hardware, Point
from fanin.proof.logic import Literal, Logic

# The instances that lead to a module, and one of its nets.
type _Net = tuple[tuple[str, ...], Bit]


@dataclass
class StateBit:
    # Variables for what it holds before and after the sample; and what it takes in.
    before: Literal
    after: Literal
    data: Point
    taken: Literal = 0


class _OneClock(Hardware):
    """Every flip-flop is a variable here, which shows what feeds what."""

    def __init__(self, modules: Modules, top: str) -> None:
        super().__init__(modules, top, Logic())
        self._flip_flops: dict[int, _Net] = {}
        self._data: dict[_Net, Bit] = {}
        self._reads: dict[_Net, set[_Net]] = {}
        self._lags: dict[_Net, int | None] = {}
        self._flip_flops[self.word("in_valid", 0)[0] >> 1] = self._valid = (), None

    def stage_of(self, net: _Net) -> int | None:
        """That of a state bit, or None for a flip-flop of the pipeline."""
        return self._lag(net) if net in self._read_by(net) else None

    def stage_of_wire(self, name: str) -> int | None:
        net = self._flip_flops.get(self.word(name, 0)[0] >> 1)
        return self.stage_of(net) if net and net != self._valid else None

    def _held(self, point: Point, data: Bit) -> Literal:
        variable = self._logic.variable()
        self._flip_flops[variable >> 1], self._data[point[:2]] = point[:2], data
        return variable

    def _read_by(self, net: _Net) -> set[_Net]:
        if net not in self._reads:
            self.value((*net, 0))
            cone = self._logic.cone([self.value((net[0], self._data[net], 0)) >> 1])
            self._reads[net] = {self._flip_flops[n] for n in cone if n in self._flip_flops}
        return self._reads[net]

    def _lag(self, net: _Net) -> int | None:
        """The flip-flops of the pipeline between in_valid and this one, if there is such a way."""
        if net not in self._lags:
            self._lags[net], read = None, self._read_by(net)
            plain = (n for n in read - {self._valid} if n not in self._read_by(n))
            lags = (lag + 1 for n in plain if (lag := self._lag(n)) is not None)
            self._lags[net] = 0 if self._valid in read else next(lags, None)
        return self._lags[net]


class Stateful(Hardware):
    def __init__(self, modules: Modules, top: str, logic: Logic) -> None:
        super().__init__(modules, top, logic)
        self._wiring = _OneClock(modules, top)
        self._scopes = self._wiring._scopes
        self._bits: dict[_Net, StateBit] = {}

    def register(self, name: str) -> list[StateBit]:
        """The state bits on a wire of the top module."""
        if not self.width(name) or (stage := self._wiring.stage_of_wire(name)) is None:
            raise UndecidedError(f"it has no register called {name}")
        word = self.word(name, stage)
        by_variable = {bit.before: bit for bit in self._bits.values()}
        if len(set(word) & by_variable.keys()) < len(word):
            raise UndecidedError(f"{name} is not a plain register")
        return [by_variable[bit] for bit in word]

    def state(self) -> list[StateBit]:
        """All that anything asked for so far depends on, over any number of samples."""
        done = 0
        while waiting := list(self._bits.values())[done:]:
            for bit in waiting:
                bit.taken = self.value(bit.data)
            done += len(waiting)
        return list(self._bits.values())

    def _held(self, point: Point, data: Bit) -> Literal | None:
        net, clock, fresh = point[:2], point[2], self._logic.variable
        if (stage := self._wiring.stage_of(net)) is None:
            return super()._held(point, data)
        if net not in self._bits:
            self._bits[net] = StateBit(fresh(), fresh(), (net[0], data, stage))
        known = {stage: self._bits[net].before, stage + 1: self._bits[net].after}
        return known[clock] if clock in known else fresh()
