"""The simulated board, behind the two methods of a serial port that host.py uses."""

import subprocess
from contextlib import contextmanager
from pathlib import Path


class SimulatedPort:
    def __init__(self, process):
        self.process = process
        self.time_outs = 0
        # The next write loses this many bytes.
        self.lose = 0

    def write(self, data):
        print(*data[self.lose :], file=self.process.stdin, flush=True)
        self.lose = 0

    def read(self, size):
        received = []
        for _ in range(size):
            print(-1, file=self.process.stdin, flush=True)
            received.append(int(self.process.stdout.readline()))
        self.time_outs += -1 in received
        return bytes(byte for byte in received if byte >= 0)


@contextmanager
def simulated_port(sources, folder, mhz):
    bench, program = Path(__file__).with_name("board_bench.v"), folder / "board_bench"
    subprocess.run(
        ["iverilog", "-g2005", f"-Pboard_bench.MHZ={mhz}", "-o", program, bench, *sources],
        check=True,
    )
    with subprocess.Popen(
        ["vvp", "-n", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        yield SimulatedPort(process)
