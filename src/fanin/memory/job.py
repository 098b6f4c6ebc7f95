"""The user's files, whichever kind they are, into a memory and out of it."""

from pathlib import Path
from typing import Any

from fanin._util.errors import FaninError
from fanin._util.files import locked
from fanin.data.files.content import unpacked_name
from fanin.data.files.read import read_file
from fanin.data.schema import Dialect, Hints
from fanin.memory.coding import Records
from fanin.memory.diluted import DilutedMemory, load_memory
from fanin.memory.hex_words import SUFFIXES, recall_hex, store_hex
from fanin.memory.records import recall_records, store_records


def store(
    data: Path, dialect: Dialect, output: Path, add: bool, bits: int | None, room: int
) -> tuple[DilutedMemory, tuple[str, ...]]:
    """The memory as it was saved, and notices."""
    with locked(output):
        if output.exists() and not add:
            raise FaninError(
                f"{output} is there already. Give --add to add to it, or choose another."
            )
        memory = load_memory(output) if add else None
        coding = memory and memory.coding
        schema = coding.schema if isinstance(coding, Records) else None
        is_hex = not schema if memory else unpacked_name(data).suffix.lower() in SUFFIXES
        file = None if is_hex else read_file(data, Hints(dialect, schema, records=True))
        notices: tuple[str, ...]
        if file is None or (memory is None and len(file.table.names) == 1):
            memory, notices = store_hex(data, memory, bits, room), ()
        else:
            memory, notices = store_records(file.table, memory, bits, room), file.notices
        memory.save(output)
    return memory, notices


def recall(
    memory_path: Path, probes: Path, dialect: Dialect, max_distance: int | None, **options: Any
) -> tuple[list[list[str]], tuple[str, ...]]:
    """A header and a row for each probe, and notices."""
    memory = load_memory(memory_path)
    if not isinstance(memory.coding, Records):
        return recall_hex(probes, memory, max_distance=max_distance, **options), ()
    hints = Hints(dialect, memory.coding.schema, records=True, keep_empty_rows=True)
    file = read_file(probes, hints)
    return recall_records(file.table, memory, max_distance, **options), file.notices
