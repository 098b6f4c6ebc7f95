"""The user's files, whichever kind they are, into a memory and out of it."""

from pathlib import Path
from typing import Any

from fanin.data.read import read_file
from fanin.errors import FaninError
from fanin.memory.coding import Records
from fanin.memory.diluted import DilutedMemory, load_memory
from fanin.memory.hex_words import SUFFIXES, recall_hex, store_hex
from fanin.memory.records import recall_records, store_records


def store(data: Path, output: Path, add: bool, bits: int | None, room: int) -> DilutedMemory:
    if output.exists() and not add:
        raise FaninError(f"{output} is there already. Give --add to add to it, or choose another.")
    memory = load_memory(output) if add else None
    is_hex = (
        data.suffix.lower() in SUFFIXES
        if memory is None
        else not isinstance(memory.coding, Records)
    )
    table = None if is_hex else read_file(data, None).table
    if table is None or (memory is None and len(table.names) == 1):
        memory = store_hex(data, memory, bits, room)
    else:
        memory = store_records(table, memory, bits, room)
    memory.save(output)
    return memory


def recall(
    memory_path: Path, probes: Path, max_distance: int | None, **options: Any
) -> list[list[str]]:
    memory = load_memory(memory_path)
    if isinstance(memory.coding, Records):
        return recall_records(read_file(probes, None).table, memory, max_distance, **options)
    return recall_hex(probes, memory, max_distance=max_distance, **options)
