"""Every reply of the device, appended to a file as it comes.

Tuning is a function of its seed and of these replies. So a run resumes by running again from the
start, with the replies read from here until they run out.
"""

import os
import struct
import time
import zlib
from pathlib import Path

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError

# A digest of what was asked, the reply's size in bytes, and a checksum of it.
_HEAD = struct.Struct("<III")
_SECONDS_BETWEEN_SYNCS = 1.0


class Journal:
    def __init__(self, path: Path) -> None:
        self._path, self._file = path, path.open("a+b")
        self._file.seek(0)
        self.replaying, self._synced = True, time.monotonic()

    def replay(self, question: int) -> Array | None:
        """The next stored reply, flat, or None from where they end."""
        if not self.replaying:
            return None
        start, head = self._file.tell(), self._file.read(_HEAD.size)
        if len(head) == _HEAD.size:
            asked, size, checksum = _HEAD.unpack(head)
            reply = self._file.read(min(size, os.fstat(self._file.fileno()).st_size))
            if size and len(reply) == size and zlib.crc32(reply) == checksum:
                if asked != question:
                    raise FaninError(
                        f"The run in {self._path.parent} cannot be resumed here, because this "
                        "computer or version of fanin rounds differently. Start from its "
                        "weights.npz, in a new folder."
                    )
                return np.frombuffer(reply, "<f8")
        # A kill can leave part of a record.
        self._file.truncate(start)
        self._file.seek(start)
        self.replaying = False
        return None

    def append(self, question: int, reply: Array) -> None:
        content = reply.astype("<f8").tobytes()
        self._file.write(_HEAD.pack(question, len(content), zlib.crc32(content)) + content)
        self._file.flush()
        if time.monotonic() - self._synced > _SECONDS_BETWEEN_SYNCS:
            os.fsync(self._file.fileno())
            self._synced = time.monotonic()

    def close(self) -> None:
        self._file.close()
