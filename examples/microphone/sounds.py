"""Made-up sounds of four kinds, at any loudness, pitch and phase."""

import numpy as np
import soundfile

# The board's 12 MHz, over 12 clocks a bit and 64 bits a sample.
RATE = 15_625
KINDS = ("buzz", "hiss", "hum", "whistle")


def make(kind, length, rng):
    turns = np.arange(length) / RATE
    noise = rng.normal(size=length)
    wave = {
        "buzz": lambda: 2 * ((rng.uniform(500, 800) * turns + rng.random()) % 1) - 1,
        "hiss": lambda: noise / 2,
        "hum": lambda: np.sin(2 * np.pi * (rng.uniform(100, 250) * turns + rng.random())),
        "whistle": lambda: np.sin(2 * np.pi * (rng.uniform(1500, 3000) * turns + rng.random())),
    }[kind]()
    return (10 ** rng.uniform(2.5, 4) * (wave + 0.03 * noise)).astype(np.int16)


def save_classes(folder, clips, length, rng):
    for kind in KINDS:
        (folder / kind).mkdir(parents=True, exist_ok=True)
        for number in range(clips):
            soundfile.write(folder / kind / f"{number}.wav", make(kind, length, rng), RATE)


def save_medley(path, length, rng):
    """One sound of each kind after another. Return the samples."""
    samples = np.concatenate([make(kind, length, rng) for kind in KINDS])
    soundfile.write(path, samples, RATE)
    return samples
