"""Netlist to Verilog-2005, one module a file.

Each level of LUTs is a module that synthesis keeps whole. Nothing in it reads anything else in
it, so each output can only become one LUT, and the planned area survives any mapper.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

from fanin.codegen.text import render
from fanin.mapping.netlist import (
    FIRST_INPUT,
    ONE,
    PARTS,
    Adder,
    Cell,
    Lut,
    Net,
    Netlist,
    count_bit,
    group_width,
)
from fanin.mapping.pipeline import Pipeline

_PREFIXES = dict(zip(PARTS, "etca", strict=True))


@dataclass(frozen=True)
class _Table:
    name: str
    output: str
    # High bit first, as Verilog concatenates.
    address: Sequence[str]
    entries: int
    note: str = ""

    @property
    def literal(self) -> str:
        bits = 1 << len(self.address)
        return f"{bits}'h{self.entries:0{-(-bits // 4)}x}"


@dataclass(frozen=True)
class _Instance:
    module: str
    name: str
    wires: Sequence[str]
    connections: Sequence[str]


def write_verilog(
    netlist: Netlist,
    pipeline: Pipeline,
    top: str,
    description: Sequence[str] = (),
    scores: bool = False,
) -> dict[str, str]:
    """File name to text. `description` becomes the comment that heads the top module."""
    return _Writer(netlist, pipeline, top).write(description, scores)


class _Writer:
    def __init__(self, netlist: Netlist, pipeline: Pipeline, top: str) -> None:
        self.netlist, self.pipeline, self.top = netlist, pipeline, top
        self.modules: dict[str, str] = {}
        self.serial = {part: count() for part in (*PARTS, "adder")}
        self.inputs = [net for net in pipeline.spans if net < FIRST_INPUT + netlist.input_width]
        self.names = {net: f"in{net - FIRST_INPUT}" for net in self.inputs}
        numbers = {part: count() for part in PARTS}
        for cell in netlist.cells:
            for net in cell.outputs:
                self.names[net] = f"{_PREFIXES[cell.part]}{next(numbers[cell.part])}"

    def write(self, description: Sequence[str], scores: bool) -> dict[str, str]:
        pipeline = self.pipeline
        stages = [
            {
                "instances": [i for cells in levels for i in self._instances(cells, stage)],
                "registers": [
                    (self._at(net, stage + 1), self._at(net, stage)) for net in pipeline.held(stage)
                ],
            }
            for stage, levels in enumerate(pipeline.stages)
        ]
        outputs = (net for cell in self.netlist.cells for net in cell.outputs)
        score_nets = [net for word in self.netlist.sums for net in word] if scores else []
        self.modules[self.top] = render(
            "top.v.j2",
            __package__,
            top=self.top,
            description=description,
            input_width=self.netlist.input_width,
            inputs=[(self.names[net], net - FIRST_INPUT) for net in self.inputs],
            stages=stages,
            latency=pipeline.latency,
            scores=self._word(score_nets, pipeline.latency),
            sums_stage=pipeline.sums_stage,
            sums=[self._word(word, pipeline.sums_stage) for word in self.netlist.sums],
            answer=self._word(self.netlist.answer, pipeline.latency),
            unread=[self.names[net] for net in outputs if net not in pipeline.spans],
        )
        return {f"{name}.v": text for name, text in sorted(self.modules.items())}

    def _at(self, net: Net, stage: int) -> str:
        """The signal that holds `net` for the row that is in `stage`."""
        if net <= ONE:
            return f"1'b{net}"
        return self.names[net] + ("" if stage == self.pipeline.spans[net][0] else f"_s{stage}")

    def _word(self, nets: Sequence[Net], stage: int) -> list[str]:
        return [self._at(net, stage) for net in reversed(nets)]

    def _instances(self, cells: Sequence[Cell], stage: int) -> Iterable[_Instance]:
        for part in PARTS:
            if luts := [cell for cell in cells if isinstance(cell, Lut) and cell.part == part]:
                yield self._layer(luts, stage)
        yield from (self._adder(cell, stage) for cell in cells if isinstance(cell, Adder))

    def _layer(self, luts: Sequence[Lut], stage: int) -> _Instance:
        name = f"{luts[0].part}{next(self.serial[luts[0].part])}"
        inputs = sorted({net for lut in luts for net in lut.inputs})
        outputs = [self.names[lut.outputs[0]] for lut in luts]
        tables = [
            _Table(
                f"lut_{output}",
                output,
                [self.names[net] for net in reversed(lut.inputs)],
                lut.entries,
                self.netlist.notes.get(lut.outputs[0], ""),
            )
            for output, lut in zip(outputs, luts, strict=True)
        ]
        ports = [self.names[net] for net in inputs]
        self._define(name, "layer.v.j2", tables, part=luts[0].part, inputs=ports, outputs=outputs)
        connections = [f".{self.names[net]}({self._at(net, stage)})" for net in inputs]
        connections += [f".{output}({output})" for output in outputs]
        return _Instance(f"{self.top}_{name}", name, outputs, connections)

    def _adder(self, adder: Adder, stage: int) -> _Instance:
        width = len(adder.outputs)
        shape = "_".join("x".join(map(str, group)) for group in adder.groups)
        module = f"add{width}_{shape}"
        tables: list[_Table] = []
        first = 0
        for group in adder.groups:
            address = [f"grouped[{bit}]" for bit in reversed(range(first, first + sum(group)))]
            first += sum(group)
            for place in range(min(group_width(group), width - len(tables))):
                bit = len(tables)
                tables.append(
                    _Table(f"lut{bit}", f"counts[{bit}]", address, count_bit(group, place))
                )
        self._define(module, "adder.v.j2", tables, width=width, grouped=first, groups=adder.groups)
        outputs = [self.names[net] for net in adder.outputs]
        words = {
            "carry": self._word(adder.inputs[:1], stage),
            "plain": self._word(adder.inputs[1:width], stage),
            "grouped": self._word(adder.inputs[width:], stage),
            "sum": outputs[::-1],
        }
        connections = [f".{port}({{{','.join(word)}}})" for port, word in words.items()]
        name = f"adder{next(self.serial['adder'])}"
        return _Instance(f"{self.top}_{module}", name, outputs, connections)

    def _define(self, name: str, template: str, tables: Sequence[_Table], **values: object) -> None:
        module = f"{self.top}_{name}"
        if module not in self.modules:
            self.modules[module] = render(
                template, __package__, top=self.top, name=name, tables=tables, **values
            )
        for pins in {len(table.address) for table in tables}:
            if f"{self.top}_lut{pins}" not in self.modules:
                self.modules[f"{self.top}_lut{pins}"] = render(
                    "lut.v.j2", __package__, top=self.top, pins=pins
                )
