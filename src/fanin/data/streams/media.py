"""Sound and picture files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.data.fields import Format
from fanin.data.streams.recordings import Recordings, check_channels

SOUNDS, PICTURES = (".wav", ".flac"), (".png", ".jpg", ".jpeg", ".bmp")
# Filters take floating-point sound a little past ±1, where it is clipped.
_MOST_OVERSHOOT = 2


def read_sounds(paths: Sequence[Path], source: str) -> Recordings:
    """Samples are 16-bit words, whatever the files' depth is."""
    import soundfile

    clips, kinds, size = [], dict[str, Path](), 0
    for path in paths:
        try:
            with soundfile.SoundFile(path) as file:
                check_channels(file.channels, str(path))
                size += 2 * file.frames * file.channels
                limits.check(f"Bytes of sound in {source}", size, limits.DATA_BYTES, "Use fewer.")
                values = np.nan_to_num(file.read(always_2d=True, dtype="float32"))
                channels = f"{file.channels} channel{'s' * (file.channels > 1)}"
                kinds.setdefault(f"{file.samplerate:,} Hz and {channels}", path)
        except soundfile.SoundFileError as error:
            raise FaninError(
                f"{path} is not a readable sound file. Remove it, or save it again."
            ) from error
        if not len(values):
            raise FaninError(f"{path} holds no sound. Remove it.")
        if np.abs(values).max() > _MOST_OVERSHOOT:
            raise FaninError(f"{path} goes far past full scale. Scale its samples to within ±1.")
        _check_alike(kinds, "the microphone's rate and channels")
        clips.append(np.clip(np.floor(values * 2**15), -(2**15), 2**15 - 1).astype(np.int16))
    names = {1: ("sound",), 2: ("left", "right")}.get(file.channels, ())
    lengths = np.array(list(map(len, clips)))
    return Recordings(
        np.vstack(clips), lengths, source, None, file.samplerate, Format(16, True), names
    )


def read_pictures(paths: Sequence[Path], source: str, channels: int | None) -> Recordings:
    """Pixels are bytes: grey if all the pictures are, or if the model takes so few `channels`."""
    images, kinds, size = [], dict[str, Path](), 0
    for path in paths:
        images.append(image := _read_picture(path))
        kinds.setdefault(f"{image.shape[1]} x {image.shape[0]} pixels", path)
        _check_alike(kinds, "the camera's size")
        size += image.nbytes
        limits.check(f"Bytes of pictures in {source}", size, limits.DATA_BYTES, "Use fewer.")
    samples = np.stack(images).reshape(-1, 3)
    if channels != 3 and (samples == samples[:, :1]).all():
        samples = samples[:, :1].copy()
    names = ("red", "green", "blue") if samples.shape[1] == 3 else ("grey",)
    lengths = np.full(len(images), len(samples) // len(images))
    return Recordings(samples, lengths, source, image.shape[:2], None, Format(8), names)


def _read_picture(path: Path) -> Array:
    """(height, width, 3), as a viewer shows it: the right way up, and on white."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path, formats=("PNG", "JPEG", "BMP")) as file:
            pixels = file.width * file.height
            limits.check(
                f"Pixels in {path}", pixels, limits.FRAME_SAMPLES, "Scale it to the camera's size."
            )
            image = ImageOps.exif_transpose(file)
            if image.mode.startswith("I"):
                # Pillow would clip 16-bit grey instead of scaling it.
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            if image.has_transparency_data:
                white = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(white, image.convert("RGBA"))
            return np.asarray(image.convert("RGB"))
    except FaninError:
        raise
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise FaninError(
            f"{path} is not a readable picture. Remove it, or save it again."
        ) from error


def _check_alike(kinds: dict[str, Path], wanted: str) -> None:
    """The hardware does no converting, so it would be wrong to do any here."""
    if len(kinds) > 1:
        first, second = (f"{path} has {kind}" for kind, path in kinds.items())
        raise FaninError(f"{first}, but {second}. Convert all the files to {wanted}.")
