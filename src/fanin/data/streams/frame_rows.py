"""What a stream's model is asked about, as the words of its frames."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.data.examples import Streaming
from fanin.data.files.content import unpacked_name
from fanin.data.files.read import read_arrays
from fanin.data.port import Port
from fanin.data.schema import Dialect, Hints
from fanin.data.streams.folders import files_under, read_recordings
from fanin.data.streams.recordings import Recordings
from fanin.data.streams.windows import Windows


class FrameRows:
    """As `InputRows` is for rows. A recording gives a row for each answer of the hardware."""

    def __init__(
        self, port: Port, stream: Streaming, given: Recordings, one_each: bool = False
    ) -> None:
        """With `one_each`, a recording gives only its first frame."""
        check_matches(stream, given)
        self.saturated, self._silence = Counter[str](), given.rate is not None
        self.samples, self.lengths = given.words(port, self.saturated), given.lengths
        stride = None if one_each else stream.hop or stream.samples
        self.windows = Windows.of(given.lengths, stream.samples, stride)
        self.unanswerable = np.zeros(len(self), bool)

    @classmethod
    def from_array(cls, port: Port, stream: Streaming, x: Array, source: str = "X") -> FrameRows:
        """Frames; or for a signal, one whole recording as (samples[, channels])."""
        whole = stream.kind == "signal" and x.shape[1:] in (
            (),
            (port.columns,),
            (len(port.fields),),
        )
        given = Recordings.from_array(x[None] if whole else x, stream.kind, source)
        length, size = int(given.lengths[0]), stream.samples
        if stream.kind == "signal" and (
            length < size or (length > size and not (whole or stream.hop))
        ):
            raise FaninError(
                f"{source} has {length:,} samples a frame, but the model takes {size:,}. "
                "Give frames of that length."
            )
        return cls(port, stream, given)

    def __len__(self) -> int:
        return len(self.windows.first)

    def words(self) -> Array:
        return self.in_parts()(slice(None))

    def recordings(self) -> Iterator[Array]:
        """Each as (samples, channels), and at least a window long."""
        for words in np.split(self.samples, self.lengths.cumsum()[:-1]):
            whole = Windows.of(np.array([len(words)]), max(len(words), self.windows.size), None)
            yield whole.frames(words, self._silence).reshape(whole.size, -1)

    def in_parts(self) -> Callable[[slice], Array]:
        return lambda rows: self.windows.frames(self.samples, self._silence, rows)


def read_frames(
    path: Path, port: Port, stream: Streaming, dialect: Dialect, notices: list[str]
) -> tuple[FrameRows, list[Path]]:
    """Also the file of each recording, if `path` is a folder."""
    if unpacked_name(path).suffix.lower() == ".npz":
        return FrameRows.from_array(port, stream, read_arrays(path)[0], f"'x' in {path}"), []
    if not path.exists():
        raise FaninError(f"There is no file {path}. Give the path of a data file, or of a folder.")
    files = files_under(path, stream.kind, notices) if path.is_dir() else []
    given = read_recordings(files or [path], stream.kind, Hints(dialect, port.schema), str(path))
    clips = bool(files and not stream.hop and np.median(given.lengths) < 2 * stream.samples)
    rows = FrameRows(port, stream, given, one_each=clips)
    notices += describe_fitting(given.lengths, rows.windows, clips)
    return rows, files


def check_matches(stream: Streaming, given: Recordings) -> None:
    if given.picture and given.picture != stream.shape:
        found, wanted = (f"{shape[1]} x {shape[0]}" for shape in (given.picture, stream.shape))
        raise FaninError(
            f"{given.source} has pictures of {found} pixels, but the model takes "
            f"{wanted}. Scale them to that."
        )
    if given.rate and stream.rate and given.rate != stream.rate:
        raise FaninError(
            f"{given.source} is sampled at {given.rate:,} Hz, but the model takes "
            f"{stream.rate:,}. Resample it to that."
        )


def describe_fitting(lengths: Array, windows: Windows, one_each: bool) -> list[str]:
    """What was done to recordings of another length than the frame's."""
    short, long = (
        np.count_nonzero(windows.are_short),
        np.count_nonzero(lengths > windows.size) * one_each,
    )
    done = [f"Shorter recordings ({short:,} of {len(lengths):,}) are padded."] * bool(short)
    done += [f"Longer recordings ({long:,} of {len(lengths):,}) keep their start."] * bool(long)
    return [" ".join([f"A frame is {windows.size:,} samples.", *done])] * bool(done)
