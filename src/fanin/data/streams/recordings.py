"""Recordings of any length, or pictures, end to end; and their samples as words."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.data.dataset import Dataset, numbered_names
from fanin.data.fields import Format, width_for
from fanin.data.infer import Reading, infer_port
from fanin.data.input_rows import InputRows
from fanin.data.not_inputs import only_rises
from fanin.data.port import Port

KINDS = ("signal", "image")
_SAMPLES_AT_ONCE = 2**20


@dataclass(frozen=True)
class Recordings:
    # A line for each sample or pixel, and a column for each channel.
    samples: Array | Dataset
    lengths: Array
    source: str
    # (height, width), if they are pictures.
    picture: tuple[int, ...] | None = None
    # What sound and picture files say of themselves.
    rate: int | None = None
    word: Format | None = None
    channel_names: tuple[str, ...] = ()

    @classmethod
    def from_array(cls, x: Array, kind: str, source: str) -> Recordings:
        """(frames, samples[, channels]) of a signal, or (frames, height, width[, channels])."""
        axes = 1 + KINDS.index(kind)
        if x.ndim not in (axes + 1, axes + 2) or x.dtype.kind not in "biuf" or not x.size:
            shape = "samples" if kind == "signal" else "height, width"
            raise FaninError(
                f"{source} is {x.dtype} of shape {x.shape}. For a stream of {kind}s, give numbers "
                f"as (frames, {shape}) or (frames, {shape}, channels)."
            )
        if x.ndim > axes + 1 and x.shape[1] <= 3 < x.shape[-1] - 1:
            raise FaninError(
                f"{source} has the shape {x.shape}, so its channels seem to come first. "
                "Put them last, with numpy.moveaxis(x, 1, -1)."
            )
        samples = x.reshape(-1, x.shape[-1] if x.ndim > axes + 1 else 1)
        if x.dtype.kind == "f" and not np.isfinite(x).all():
            frame = int(np.isfinite(x).reshape(len(x), -1).all(axis=1).argmin())
            raise FaninError(
                f"In {source}, frame {frame + 1} has gaps or infinite values. Fill them in."
            )
        samples = samples.view(np.uint8) if x.dtype == bool else samples
        lengths = np.full(len(x), len(samples) // len(x))
        return cls(samples, lengths, source, x.shape[1:3] if kind == "image" else None)

    def infer(self, formats: Mapping[str, str], ignore: Mapping[str, str]) -> Reading:
        """A port with a field for each channel. The channels of a picture share one word."""
        if isinstance(samples := self.samples, Dataset):
            reading = infer_port(samples, formats, ignore, (), partial(only_rises, samples, None))
        else:
            check_channels(samples.shape[1], self.source)
            some = samples[:: len(samples) // _SAMPLES_AT_ONCE + 1]
            some = np.vstack([some, samples.min(axis=0), samples.max(axis=0)])
            names = self.channel_names or numbered_names(some.shape[1])
            shared = self.word or (Format.infer(some) if self.picture else None)
            words = {n: str(shared or Format.infer(c)) for n, c in zip(names, some.T, strict=True)}
            table = Dataset(names, list(some[-2:].T), self.source, has_header=False)
            stated = {
                table.find(name, "Name one of them in the format.")
                for name in formats
                if name != "*"
            }
            usual = {n: formats.get("*", words[n]) for i, n in enumerate(names) if i not in stated}
            reading = infer_port(table, usual | dict(formats), ignore)
            # They would be about those two lines. `words` counts what saturates in all.
            reading.notices.clear()
        check_port(reading.port, self.source)
        return reading

    def words(self, port: Port, saturated: Counter[str]) -> Array:
        """(samples, fields). The values that did not fit are counted into `saturated`."""
        if isinstance(samples := self.samples, Dataset):
            return _encoded(port, samples, saturated)
        if samples.shape[1] not in (port.columns, len(port.fields)):
            raise FaninError(
                f"In {self.source} a sample has {samples.shape[1]} channels, but the model takes "
                f"{len(port.fields)}. Give the channels that it was trained on, on the last axis."
            )
        self._check_scale(samples, port)
        (low, high), whole = port.ranges, samples.dtype.kind != "f" and (port.scales == 1).all()
        if (
            whole
            and len(port.fields) == samples.shape[1]
            and low.max() <= samples.min()
            and samples.max() <= high.min()
        ):
            return samples.astype(narrow_type(port), copy=False)
        parts = (
            samples[i : i + _SAMPLES_AT_ONCE] for i in range(0, len(samples), _SAMPLES_AT_ONCE)
        )
        return np.vstack(
            [_encoded(port, Dataset.from_array(p, self.source), saturated) for p in parts]
        )

    def _check_scale(self, samples: Array, port: Port) -> None:
        """Libraries give sounds and pictures as fractions of 1, which would floor to nothing."""
        word = port.formats[0]
        counts = all(each.frac_bits == 0 and each.width >= 8 for each in port.formats)
        small = counts and samples.dtype.kind == "f" and -1 <= samples.min() <= samples.max() <= 1
        if small and (samples % 1).any():
            factor = -word.range[0] or word.range[1]
            raise FaninError(
                f"{self.source} holds fractions of 1, but the model takes whole numbers ({word}). "
                f"Give the raw samples: multiply by {factor:,}, if that is their full scale."
            )


def narrow_type(port: Port) -> np.dtype[np.integer]:
    low, high = int(port.ranges.min()), int(port.ranges.max())
    bits = next(bits for bits in (8, 16, 32, 64) if bits >= width_for(low, high))
    return np.dtype(f"{'u' * (low >= 0 and bits < 64)}int{bits}")


def check_channels(count: int, source: str) -> None:
    remedy = "Channels go last. For pictures, the stream is image."
    limits.check(f"Channels in {source}", count, limits.CHANNELS, remedy)


def check_port(port: Port, source: str) -> None:
    check_channels(len(port.fields), source)
    if odd := [field.name for field in port.fields if field.may_be_missing or field.categories]:
        raise FaninError(
            f"In {source}, {listing(odd)} has gaps or words, and a stream's channels are numbers. "
            "Fill it in, or leave it out with --ignore."
        )
    if wide := [field.name for field in port.fields if field.format.width > limits.SAMPLE_BITS]:
        raise FaninError(
            f"In {source}, {listing(wide)} needs over {limits.SAMPLE_BITS} bits a sample. State a "
            "narrower format, or leave it out with --ignore."
        )


def _encoded(port: Port, data: Dataset, saturated: Counter[str]) -> Array:
    rows = InputRows(port, data)
    words = rows.words().astype(narrow_type(port))
    saturated.update(rows.saturated)
    return words
