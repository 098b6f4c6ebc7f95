"""Storing and recalling a file of hex words, as $readmemh reads it."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.data.files.content import as_utf8, open_file
from fanin.memory.coding import HexWords
from fanin.memory.diluted import DilutedMemory
from fanin.memory.shapes import roomy_bits, roomy_memory

SUFFIXES = (".hex", ".mem")
_UNKNOWN = 16
_DIGIT = np.full(128, _UNKNOWN, np.uint8)
_DIGIT[list(b"0123456789abcdef")] = range(16)


def read_hex(path: Path) -> list[str]:
    """Words in lower case, without comments, prefixes and underscores. ? is an unknown digit."""
    with open_file(path)[0] as content:
        text = as_utf8(content, path).decode().lower()
    # A comment leaves its line ends behind, so that lines keep their numbers.
    text = re.sub(r"(?s:/\*.*?\*/)|(//|#).*", lambda m: " " + "\n" * m[0].count("\n"), text)
    words = []
    for number, line in enumerate(text.splitlines(), 1):
        # An associative memory has no use for addresses.
        for given in (cell for cell in line.split() if not re.fullmatch(r"@[0-9a-f_]+", cell)):
            # With unknown digits as x, "0x1f" could be four of them; it is read as a prefix.
            word = re.sub("[_\ufeff]", "", given).removeprefix("0x").replace("x", "?")
            if not re.fullmatch(r"[0-9a-f?]+", word):
                raise FaninError(
                    f"{path}, line {number}: {given[:40]!r} is not a hex word. Give hex digits, "
                    "with ? for an unknown one; or give records of two or more columns."
                )
            words.append(word)
    return words


def store_hex(
    path: Path, memory: DilutedMemory | None, bits: int | None, room: int
) -> DilutedMemory:
    words = read_hex(path)
    if not words or any("?" in word for word in words):
        raise FaninError(f"{path} must hold one or more words, with no unknown digits.")
    if memory is None:
        digits, room = max(map(len, words)), max(room, len(words))
        limits.check("Digits in a word", digits, limits.GROUPS * 2, "Use shorter words.")
        bits = bits or min(roomy_bits(room), 2 * digits)
        memory = roomy_memory(max(-(-4 * digits // bits), 2), bits, room)
        memory.coding = HexWords(digits)
    return memory.store(_symbols(_bits_of(words, memory, path)[0], memory))


def recall_hex(path: Path, memory: DilutedMemory, **options: Any) -> list[list[str]]:
    """A header, and a row for each probe."""
    probes = read_hex(path)
    bits, known = _bits_of(probes, memory, path)
    whole = _symbols(known, memory) == (1 << memory.bits) - 1
    found = memory.recall(_symbols(bits, memory), whole, **options)
    answers = (found.words[:, :, None] >> np.arange(memory.bits) & 1).reshape(bits.shape)
    # A symbol with an unknown digit was erased whole, so its known bits are compared only now.
    distance, digits = ((answers != bits) & known).sum(axis=1), _digits(memory)
    stray = answers[:, 4 * digits :].any(axis=1)
    stray |= (distance > found.distance) & (options.get("max_distance") is None)
    lost = (found.distance < 0) | stray
    status = np.where(stray & (found.distance >= 0), "not_found", found.status)
    nibbles = answers[:, : 4 * digits].reshape(len(bits), digits, 4) @ (1 << np.arange(4))
    texts = np.frombuffer(b"0123456789abcdef", np.uint8)[nibbles[:, ::-1]]
    return [["word", "status", "distance"]] + [
        [probe, said, ""] if none else [text.tobytes().decode(), said, str(far)]
        for probe, text, said, far, none in zip(
            probes, texts, status.tolist(), distance.tolist(), lost, strict=True
        )
    ]


def _digits(memory: DilutedMemory) -> int:
    """A memory made in Python takes words as wide as it is."""
    whole = memory.groups * memory.bits // 4
    return memory.coding.digits if isinstance(memory.coding, HexWords) else whole


def _bits_of(words: list[str], memory: DilutedMemory, path: Path) -> tuple[Array, Array]:
    """(words, the memory's bits), lowest first: their values, and which are known."""
    digits = _digits(memory)
    for word in words:
        if len(word.lstrip("0")) > digits or ("?" in word and len(word) != digits):
            raise FaninError(
                f"In {path}, {word[:40]!r} does not have the memory's {digits} digits."
            )
    text = "".join(word.zfill(digits)[-digits:][::-1] for word in words).encode()
    nibbles = _DIGIT[np.frombuffer(text, np.uint8)].reshape(len(words), digits, 1)
    spare = (0, 0), (0, memory.groups * memory.bits - 4 * digits)
    bits = (nibbles >> np.arange(4, dtype=np.uint8) & 1).reshape(len(words), 4 * digits)
    unknown = np.repeat(nibbles[:, :, 0] == _UNKNOWN, 4, axis=1)
    return np.pad(bits, spare), ~np.pad(unknown, spare)


def _symbols(bits: Array, memory: DilutedMemory) -> Array:
    return np.asarray(
        bits.reshape(len(bits), memory.groups, memory.bits) @ (1 << np.arange(memory.bits))
    )
