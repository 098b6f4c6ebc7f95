"""A stream's examples from the user's files: arrays of frames, folders of recordings, or a log."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fanin._util import progress
from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.data.dataset import Dataset, as_text
from fanin.data.examples import Examples, Streaming
from fanin.data.files.content import unpacked_name
from fanin.data.files.labelled import USUAL_NAMES, stacked
from fanin.data.files.read import read_arrays
from fanin.data.input_rows import describe_saturation
from fanin.data.port import Port
from fanin.data.rows import Rows
from fanin.data.schema import Hints
from fanin.data.streams.folders import read_classes
from fanin.data.streams.frame_rows import check_matches, describe_fitting
from fanin.data.streams.media import PICTURES, SOUNDS
from fanin.data.streams.recordings import Recordings, check_port, narrow_type
from fanin.data.streams.windows import (
    Windows,
    check_frame,
    in_pieces,
    runs_of,
    training_stride,
    usual_length,
)
from fanin.data.task import Task
from fanin.models.job import (
    Job,
    LaterRows,
    Source,
    group_codes,
    read_job,
    read_targets,
    weighted_rows,
)


class _Labelled(NamedTuple):
    recordings: Recordings
    # A line for each recording.
    labels: Dataset
    groups: Dataset | None = None


def read_stream_job(source: Source) -> Job:
    if source.window is not None:
        if source.stream != "signal":
            raise FaninError("--window cuts signals into frames. For images, leave it out.")
        check_frame((source.window,), source.hop)
    if _is_log(source):
        return _read_log(source)
    with progress.step(f"Reading {source.data[0]}"):
        return _read_clips(source)


def _is_log(source: Source) -> bool:
    path = source.data[0]
    if path.is_dir():
        inside = path.glob("[!.]*")
        return source.window is not None and not any(p.is_dir() or _is_media(p) for p in inside)
    if _is_media(path):
        return False
    if unpacked_name(path).suffix.lower() == ".npz":
        # Frames are at least a window long, and a log has fewer channels than that.
        shape: tuple[int, ...] = () if source.window is None else read_arrays(path)[0].shape
        return len(shape) == 1 or (len(shape) == 2 and shape[1] < (source.window or 0))
    if path.exists() and source.window is None:
        raise FaninError(
            f"{path} is one file. If it is a log with a sample on each line, give --window N. "
            "Otherwise give an .npz file, or a folder with a subfolder for each class."
        )
    return True


def _is_media(path: Path) -> bool:
    return path.suffix.lower() in (*SOUNDS, *PICTURES)


def _read_clips(source: Source) -> Job:
    notices: list[str] = []
    given, labels, groups = _read(source.data, source, Hints(source.dialect), notices)
    ignore = dict.fromkeys(source.ignore, "as asked")
    if isinstance(table := given.samples, Dataset):
        ignore |= dict.fromkeys(_label_columns(table, source), "the folders give the labels")
        if source.group is not None:
            column = table.select([table.find(source.group, "Give --group one of these.")])
            groups = column.take(given.lengths.cumsum() - 1)
            ignore[column.names[0]] = "it names the groups"
    elif source.group is not None and groups is None:
        raise FaninError(
            "--group names a column of a table. Put sounds or pictures in folders such as "
            "class/speaker/, or save the groups in an .npz file as 'group'."
        )
    reading = given.infer(source.formats, ignore)
    shape = given.picture or (source.window or usual_length(given.lengths),)
    check_frame(shape, source.hop)
    port, stream = reading.port, Streaming(shape, source.hop, given.rate)
    stride = source.window and training_stride(int(given.lengths.sum()), source.window)
    by_folder = source.data[0].is_dir()
    if source.window and by_folder and groups is None:
        given, labels = _in_pieces(given, labels, source.window)
    words, recording = _frames(given, port, stream, stride, unfit := Counter[str](), notices)
    notices += [describe_saturation(unfit)] * bool(unfit)
    task, target = read_targets(
        labels.take(recording), words, source.task or ("classify" if by_folder else None), notices
    )
    # The windows of one recording stay together.
    codes = np.arange(len(labels)) if groups is None else group_codes(groups)
    grouped = groups is not None or len(words) > len(labels)
    rows = weighted_rows(words, target, task, source.balance)
    examples = Examples(
        port,
        rows,
        task,
        labels.names[0],
        None,
        codes[recording] if grouped else None,
        stream=stream,
    )

    job = Job(examples, None, {}, reading, notices := reading.notices + notices)

    def read_later(paths: Sequence[Path]) -> LaterRows:
        later, labels, _ = _read(paths, source, Hints(source.dialect, port.schema), notices)
        check_matches(stream, later)
        saturated = Counter[str]()
        words, recording = _frames(later, port, stream, source.window, saturated, notices)
        rows = Rows(words, task.read(labels)[recording], np.ones(len(words)))
        return LaterRows(rows, later.source, dict(saturated), [])

    return job.with_later_rows(source, read_later)


def _label_columns(table: Dataset, source: Source) -> list[str]:
    """Clips often carry their label along. A column "y" is more likely an axis."""
    if source.label is not None:
        return [table.names[table.find(source.label, "The folders give the labels: leave it out.")]]
    return [name for name in table.names if name.lower() in USUAL_NAMES[:-1]]


def _in_pieces(given: Recordings, labels: Dataset, size: int) -> tuple[Recordings, Dataset]:
    """A class of only a few long recordings has them cut up, so that some can be held out."""
    lengths = in_pieces(given.lengths, as_text(labels.column(0)).codes, size)
    origin = np.searchsorted(given.lengths.cumsum(), lengths.cumsum())
    return replace(given, lengths=lengths), labels.take(origin)


def _read(paths: Sequence[Path], source: Source, hints: Hints, notices: list[str]) -> _Labelled:
    kind = source.stream or ""
    if all(path.is_dir() for path in paths):
        return _Labelled(*read_classes(paths, kind, hints, notices))
    if lone := [path for path in paths if _is_media(path)]:
        raise FaninError(f"{lone[0]} has no label. Give a folder with a subfolder for each class.")
    files = list(map(read_arrays, paths))
    frames, labels, groups = zip(*files, strict=True)
    if None in labels:
        raise FaninError(f"{paths[labels.index(None)]} has no labels. Save them beside 'x' as 'y'.")
    if len({(x.shape[1:], group is None) for x, _, group in files}) > 1:
        raise FaninError(f"{listing(paths, 4)} differ in their frames or groups. Save them alike.")
    x = frames[0] if len(frames) == 1 else np.concatenate(frames)
    recordings = Recordings.from_array(x, kind, f"'x' in {paths[0]}")
    return _Labelled(recordings, stacked(labels), None if groups[0] is None else stacked(groups))


def _frames(
    given: Recordings,
    port: Port,
    stream: Streaming,
    stride: int | None,
    saturated: Counter[str],
    notices: list[str],
) -> tuple[Array, Array]:
    """The words of each frame, and its recording."""
    windows = Windows.of(given.lengths, stream.samples, stride)
    notices += describe_fitting(given.lengths, windows, stride is None)
    return windows.frames(given.words(port, saturated), given.rate is not None), windows.recording


def _read_log(source: Source) -> Job:
    """Its samples are read as rows. A window's label is that of its last sample."""
    job = read_job(replace(source, balance=False))
    examples, size = job.examples, source.window or 0
    check_port(examples.port, str(source.data[0]))

    def cut(samples: Rows, role: str) -> tuple[Rows, Array]:
        name, training = getattr(source, role)[0], role == "data"
        strata = (
            np.maximum(samples.target, -1) + 1
            if examples.task.classes
            else np.zeros(len(samples), int)
        )
        lengths = runs_of(strata, *job.origins[role])
        if training and examples.groups is None:
            lengths = in_pieces(lengths, strata[lengths.cumsum() - 1], size)
        stride = training_stride(len(samples), size) if training else source.hop or size
        windows = Windows.of(lengths, size, max(stride, 1 if training else size // 4))
        rows, last = _whole_windows(samples, windows, examples.port)
        _check_covered(examples.only_task, rows.target, training, name, size)
        if short := len(windows.first) - len(rows):
            job.notices.append(
                f"In {name}, {short:,} runs are shorter than the window, and are left out."
            )
        groups = windows.recording[~windows.are_short]
        if training and examples.groups is not None:
            groups = examples.groups[last]
        balance = source.balance and training
        return weighted_rows(rows.words, rows.target, examples.task, balance), groups

    rows, groups = cut(examples.rows, "data")
    held, test = examples.validation, job.test and cut(job.test, "test")[0]
    held = held and examples.task.for_validation(cut(held, "validation")[0], rows)
    stream, every_window = Streaming((size,), source.hop), None
    if source.hop and job.test and examples.task.classes:
        lengths = runs_of(np.zeros(len(job.test)), *job.origins["test"])
        windows = Windows.of(lengths, size, max(source.hop, size // 4))
        every_window = _whole_windows(job.test, windows, examples.port)[0]
    return replace(
        job,
        every_window=every_window,
        test=test,
        examples=replace(examples, rows=rows, groups=groups, validation=held, stream=stream),
    )


def _whole_windows(samples: Rows, windows: Windows, port: Port) -> tuple[Rows, Array]:
    """Also the last sample of each."""
    whole = np.flatnonzero(~windows.are_short)
    last = windows.first[whole] + windows.size - 1
    words = windows.frames(samples.words.astype(narrow_type(port)), False, whole)
    return Rows(words, samples.target[last], np.ones(len(last))), last


def _check_covered(task: Task, target: Array, training: bool, name: Path, size: int) -> None:
    lost = [label for index, label in enumerate(task.classes) if training and index not in target]
    if lost or not len(target):
        raise FaninError(
            f"In {name}, no run{f' of {listing(lost)}' if lost else ''} is {size:,} samples long. "
            "Give a shorter --window, or label a window's length around each event. The lines of "
            "one group must follow each other in the order of time."
        )
