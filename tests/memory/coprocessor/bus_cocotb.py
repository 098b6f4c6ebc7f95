"""Bus tests that cocotb runs inside Icarus. test_bus.py works out the case and starts them."""

import json
import os
import random
from itertools import count
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, Timer
from cocotbext.axi import AxiLiteBus, AxiLiteMaster

CASE = json.loads(Path(os.environ["BUS_CASE"]).read_text())
MAP, FIRST = CASE["map"], CASE["memories"][0]
START, RESUME, STEP, CLEAR = (MAP[f"CONTROL.{bit}"] for bit in ("START", "RESUME", "STEP", "CLEAR"))
BUSY, PAUSED, ERROR = (MAP[f"STATUS.{bit}"] for bit in ("BUSY", "PAUSED", "ERROR"))
ERASED = MAP["SYMBOLS.ERASED"]
PERIOD = 2
bus_test = cocotb.test(timeout_time=2, timeout_unit="ms")


def result_in(status):
    return (status & MAP["STATUS.RESULT"]) // (MAP["STATUS.RESULT"] & -MAP["STATUS.RESULT"])


class Host:
    @classmethod
    async def of(cls, dut):
        self = cls()
        dut.aresetn.value = 0
        Clock(dut.aclk, PERIOD, "ns", impl="gpi").start(start_high=False)
        await ClockCycles(dut.aclk, 2)
        self.bus = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), dut.aclk, dut.aresetn, False)
        await ClockCycles(dut.aclk, 2)
        dut.aresetn.value = 1
        self.stall(True)
        return self

    def stall(self, on):
        writer, reader = self.bus.write_if, self.bus.read_if
        channels = [writer.aw_channel, writer.w_channel, writer.b_channel]
        for channel in (*channels, reader.ar_channel, reader.r_channel):
            channel.set_pause_generator((random.random() < 0.3 for _ in count()) if on else None)
            channel.pause = False

    async def write(self, register, value, group=0):
        await self.bus.write_dword(MAP[register] + 4 * group, value)

    async def read(self, register, group=0):
        return await self.bus.read_dword(MAP[register] + 4 * group)

    async def load(self, memory):
        await self.write("SYMBOL_BITS", memory["bits"])
        await self.write("THRESHOLD", memory["threshold"])
        for address, words in memory["loads"]:
            await self.write("LOAD_ADDRESS", address)
            # Queued, so that the writes follow each other as closely as the bus allows.
            writes = [cocotb.start_soon(self.write("LOAD_DATA", word)) for word in words]
            assert await self.read("SYMBOL_BITS") == memory["bits"]
            await writes[-1]
            assert await self.read("LOAD_ADDRESS") == address + len(words)

    async def put(self, probe):
        await self.bus.write_dwords(MAP["SYMBOLS"], probe)

    async def wait(self):
        while (status := await self.read("STATUS")) & BUSY:
            # Stalling an idle bus only costs time.
            self.stall(False)
            await Timer(200 * PERIOD, "ns")
            self.stall(True)
        return status

    async def answer(self, probe):
        status, got = await self.wait(), await self.bus.read_dwords(MAP["SYMBOLS"], len(probe))
        word = [old % ERASED if new == ERASED else new for old, new in zip(probe, got, strict=True)]
        return [word, result_in(status)]


@bus_test
async def answers_equal_pythons_after_each_load(dut):
    host = await Host.of(dut)
    assert await host.read("SHAPE") == CASE["shape"]
    for memory in CASE["memories"][::-1]:
        await host.load(memory)
        for probe, answer in zip(memory["probes"], memory["answers"], strict=True):
            await host.put(probe)
            await host.write("CONTROL", START)
            assert await host.answer(probe) == answer, probe
    assert not await host.read("STATUS") & ERROR


@bus_test
async def each_step_makes_one_update(dut):
    host, command = await Host.of(dut), START
    probe, steps = FIRST["probes"][CASE["stepped"]], CASE["steps"]
    await host.put(probe)
    for number, (group, symbol) in enumerate(steps, 1):
        await host.write("CONTROL", command | STEP)
        while (status := await host.read("STATUS")) & BUSY:
            pass
        assert bool(status & PAUSED) == (number < CASE["all_steps"]), number
        assert await host.read("SYMBOLS", group) == symbol, number
        command = RESUME
    if len(steps) < CASE["all_steps"]:
        await host.write("CONTROL", RESUME)
    assert await host.answer(probe) == FIRST["answers"][CASE["stepped"]]
    assert not await host.read("STATUS") & ERROR


@bus_test
async def bad_accesses_set_the_error_bit_and_change_nothing(dut):
    host, probe = await Host.of(dut), FIRST["probes"][CASE["stepped"]]

    async def refused():
        was_set = await host.wait() & ERROR
        await host.write("CONTROL", CLEAR)
        return was_set and not await host.read("STATUS") & ERROR

    await host.put(probe)
    for register, value, group in [
        ("STATUS", 0, 0),
        ("CONTROL", RESUME, 0),
        ("SYMBOL_BITS", 9, 0),
        ("THRESHOLD", 256, 0),
        ("LOAD_ADDRESS", CASE["image_words"], 0),
        ("LOAD_DATA", 0, 1),
        ("SYMBOLS", 1 << FIRST["bits"], 0),
        ("SYMBOLS", 0, len(probe)),
    ]:
        await host.write(register, value, group)
        assert await refused(), register
    await host.bus.write(MAP["THRESHOLD"], b"\x01")
    assert await refused() and await host.read("THRESHOLD") == FIRST["threshold"]
    assert await host.read("SYMBOLS", len(probe)) == 0 and await refused()
    await host.write("LOAD_ADDRESS", CASE["image_words"] - 1)
    for _ in range(2):
        await host.write("LOAD_DATA", FIRST["loads"][-1][1][-1])
    assert await refused()

    await host.write("CONTROL", START)
    await host.write("SYMBOLS", ERASED)
    assert await host.answer(probe) == FIRST["answers"][CASE["stepped"]]
    assert await refused()
