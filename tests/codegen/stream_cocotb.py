"""Bus tests that cocotb runs inside Icarus. test_stream.py builds the design and starts them.

They know the wrapper only as its users do: from its description in the report.
"""

import json
import os
import random
import struct
from itertools import count, pairwise

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

CASE = json.loads(os.environ["STREAM_CASE"])
CORE, STREAM = CASE["core"], CASE["stream"]
BEATS, BEAT_BYTES = STREAM["beats"], STREAM["beat_width"] // 8
ROWS = max(3, 60 // BEATS)
WORDS = f"<{STREAM['words']}{ {8: 'b', 16: 'h', 32: 'i', 64: 'q'}[STREAM['word_width']] }"
bus_test = cocotb.test(timeout_time=100, timeout_unit="us")


def answer_to(row):
    """The words and the error flag that the stand-in core should give."""
    bits = int.from_bytes(row, "little") % (1 << CORE["in_width"]) % CASE["modulus"]
    fields = [(CORE["out_width"], CORE["signed_output"])]
    fields += [(CORE["score_width"], CORE["signed_scores"])] * CORE["score_count"]
    words = []
    for width, signed in fields:
        bits, word = divmod(bits, 1 << width)
        words.append(word - (signed * (word >> width - 1) << width))
    return tuple(words), 0


def rows_of(number):
    return [random.randbytes(BEATS * BEAT_BYTES) for _ in range(number)]


class Bench:
    def __init__(self, dut):
        self.dut = dut
        self.source, self.sink = (
            kind(AxiStreamBus.from_prefix(dut, prefix), dut.aclk, dut.aresetn, False, byte_size=8)
            for kind, prefix in ((AxiStreamSource, "s_axis"), (AxiStreamSink, "m_axis"))
        )
        # The clocks at which each side passed a beat.
        self.taken, self.given = [], []

    @classmethod
    async def start(cls, dut):
        dut.aresetn.value = 0
        Clock(dut.aclk, 2, "ns").start(start_high=False)
        await RisingEdge(dut.aclk)
        bench = cls(dut)
        cocotb.start_soon(bench.watch())
        await bench.reset()
        return bench

    async def reset(self):
        self.dut.aresetn.value = 0
        await RisingEdge(self.dut.aclk)
        self.dut.aresetn.value = 1
        await RisingEdge(self.dut.aclk)

    async def watch(self):
        dut, waiting = self.dut, None
        for clock in count():
            await RisingEdge(dut.aclk)
            valid, ready = bool(dut.m_axis_tvalid.value), bool(dut.m_axis_tready.value)
            beat = valid, dut.m_axis_tdata.value, dut.m_axis_tlast.value, dut.m_axis_tuser.value
            if dut.aresetn.value:
                assert waiting in (None, beat), "a waiting answer changed"
            else:
                assert not valid, "TVALID is high in reset"
            waiting = beat if valid and not ready else None
            if dut.s_axis_tvalid.value and dut.s_axis_tready.value:
                self.taken.append(clock)
            if valid and ready:
                self.given.append(clock)

    def stall(self, source, sink):
        self.source.set_pause_generator(random.random() < source for _ in count())
        self.sink.set_pause_generator(random.random() < sink for _ in count())

    async def frame(self):
        """The words and the error flag of each answer up to TLAST."""
        frame = await self.sink.recv(compact=False)
        flags = frame.tuser[:: struct.calcsize(WORDS)]
        return list(zip(struct.iter_unpack(WORDS, frame.tdata), flags, strict=True))

    async def exchange(self, *frames):
        for rows in frames:
            await self.source.send(b"".join(rows))
        for rows in frames:
            assert await self.frame() == [answer_to(row) for row in rows]
        await ClockCycles(self.dut.aclk, STREAM["latency"] + 3)
        assert self.sink.empty() and self.sink.idle() and not self.dut.m_axis_tvalid.value


@bus_test
async def full_rate_without_stalls(dut):
    bench = await Bench.start(dut)
    await bench.exchange(rows_of(1), rows_of(ROWS))
    assert {after - before for before, after in pairwise(bench.taken)} == {1}
    assert bench.given == [clock + STREAM["latency"] for clock in bench.taken[BEATS - 1 :: BEATS]]


@bus_test
async def nothing_lost_or_repeated_under_stalls(dut):
    bench = await Bench.start(dut)
    for source, sink in ((0.1, 0.9), (0.5, 0.5)):
        bench.stall(source, sink)
        await bench.exchange(*(rows_of(random.randint(1, 3)) for _ in range(ROWS // 2)))


@cocotb.test(timeout_time=100, timeout_unit="us", skip=BEATS == 1)
async def short_frames_are_flagged_and_the_next_is_right(dut):
    bench = await Bench.start(dut)
    bench.stall(0.2, 0.6)
    error = (STREAM["error_value"], *[0] * CORE["score_count"]), 1
    for whole, beats in ((0, 1), (1, BEATS - 1)):
        *rows, cut = rows_of(whole + 1)
        await bench.source.send(b"".join(rows) + cut[: beats * BEAT_BYTES])
        assert await bench.frame() == [*map(answer_to, rows), error]
        await bench.exchange(rows_of(1))


@bus_test
async def reset_drops_everything_in_flight(dut):
    bench = await Bench.start(dut)
    for clocks in (BEATS + 2, 2 * BEATS + STREAM["latency"] + 3):
        bench.sink.pause = True
        await bench.source.send(b"".join(rows_of(40)))
        await ClockCycles(dut.aclk, clocks)
        await bench.reset()
        bench.sink.pause = False
        await bench.exchange(rows_of(1))
