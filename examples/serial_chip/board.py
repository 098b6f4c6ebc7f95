"""A stand-in for the board: a simulated chip on a pseudo-terminal, whose name it prints."""

import os
import tty
from itertools import pairwise

import numpy as np

from fanin import SimulatedChip


def serve(chip, requests, replies):
    def numbers(*shape):
        return np.frombuffer(requests.read(4 * int(np.prod(shape))), "<f4").reshape(shape)

    while letter := requests.read(1):
        if letter == b"W":
            chip.write([numbers(units, inputs + 1) for inputs, units in pairwise(chip.shape)])
            reply = np.zeros(1)
        else:
            reply = chip.forward(numbers(1, chip.shape[0]))
        replies.write(reply.astype("<f4").tobytes())


if __name__ == "__main__":
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    print(os.ttyname(theirs), flush=True)
    with os.fdopen(ours, "rb") as requests, os.fdopen(os.dup(ours), "wb", buffering=0) as replies:
        serve(SimulatedChip((64, 16, 10), "harsh"), requests, replies)
