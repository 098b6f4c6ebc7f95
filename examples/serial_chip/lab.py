"""A device on a serial port, for `fanin tune digits.csv --scale --device lab.py:connect`.

CHIP_PORT names the port. Each request is a letter and some float32 numbers: W with all the weights,
which the board acknowledges, or F with one row, which it answers with its outputs.
"""

import os

import numpy as np
import serial


class SerialChip:
    shape, weight_limit, weight_bits = (64, 16, 10), 4.0, 8

    def __init__(self, port):
        self.link = serial.Serial(port, 921_600, timeout=5, write_timeout=5)
        # A run that was cut short may have left a reply behind.
        self.link.reset_input_buffer()

    def write(self, weights):
        self._ask(b"W", np.concatenate([layer.ravel() for layer in weights]), 1)

    def forward(self, x):
        return np.array([self._ask(b"F", row, self.shape[-1]) for row in x])

    def _ask(self, letter, numbers, count):
        self.link.write(letter + numbers.astype("<f4").tobytes())
        reply = self.link.read(4 * count)
        if len(reply) < 4 * count:
            raise TimeoutError("the board did not answer")
        return np.frombuffer(reply, "<f4")


def connect():
    return SerialChip(os.environ["CHIP_PORT"])
