"""Streams from the command line: folders of sounds, pictures and tables, and logs."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image
from stream_support import strokes, tones
from support import refusal, run_ok

from fanin import FaninError, load
from fanin.data.split import split
from fanin.models.job import Source
from fanin.models.stream_job import read_stream_job

QUICK = ["--effort", "quick", "--luts", 220, "--no-verify"]
NAMES = np.array(["low", "middle", "high"])


def fill(folder, items, labels, save):
    for number, (item, label) in enumerate(zip(items, NAMES[labels], strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        save(folder / label / f"{number:03}", item)
    return folder


def as_wav(path, clip, rate=8000, **options):
    soundfile.write(path.with_suffix(".WAV"), clip[:, 0], rate, format="WAV", **options)


def read(*data, **options):
    return read_stream_job(Source(data, **{"stream": "signal"} | options))


@pytest.fixture
def sounds(tmp_path):
    x, y = tones(120, 80)
    return fill(tmp_path / "sounds", [clip[: 60 + n % 21] for n, clip in enumerate(x)], y, as_wav)


def test_from_sound_files_to_answers(sounds, tmp_path):
    (sounds / "low/notes.txt").write_text("Recorded indoors")
    said = run_ok("build", sounds, "--stream", "signal", *QUICK, "-o", design := tmp_path / "d")
    assert "79 samples at 8,000 Hz" in said.stdout and "are padded" in said.stderr
    assert "notes.txt" in said.stderr and "sound >=" in (
        design / "report.html"
    ).read_text().replace("&gt;", ">")
    lines = run_ok("predict", design, sounds).stdout.splitlines()
    assert lines[0] == "file,label" and len(lines) == 121
    assert np.mean([line.split("/")[0] == line.split(",")[1] for line in lines[1:]]) > 0.9
    as_wav(tmp_path / "fast", tones(1, 200)[0][0], 16_000)
    assert "16,000 Hz, but the model takes 8,000" in refusal(
        "predict", design, tmp_path / "fast.WAV"
    )


@pytest.mark.parametrize("subtype", ["PCM_24", "FLOAT"])
def test_the_depth_of_a_file_does_not_matter(tmp_path, subtype):
    x, y = tones(12)
    folder = fill(tmp_path, x / 2**15, y, lambda path, clip: as_wav(path, clip, subtype=subtype))
    assert {row.tobytes() for row in read(folder).examples.rows.words} == {
        clip[:, 0].tobytes() for clip in x
    }


def test_files_that_differ_or_are_damaged_are_named(sounds, tmp_path):
    build = ["build", sounds, "--stream", "signal", "-o", tmp_path / "d"]
    as_wav(sounds / "low/odd", tones(1)[0][0], 44_100)
    assert "odd.WAV has 44,100 Hz" in refusal(*build)
    (sounds / "low/odd.WAV").write_bytes(b"RIFF and no more")
    assert "odd.WAV is not a readable sound" in refusal(*build)
    assert "give --stream" in refusal("build", sounds, "-o", tmp_path / "d")
    assert "give --stream signal" in refusal(
        "build", sounds, "--stream", "image", "-o", tmp_path / "d"
    )


def test_pictures_keep_their_pixels(tmp_path):
    x, y = strokes(9)
    folder = fill(
        tmp_path / "p", x, y, lambda path, image: Image.fromarray(image).save(f"{path}.png")
    )
    examples = read(folder, stream="image").examples
    assert {row.tobytes() for row in examples.rows.words} == {image.tobytes() for image in x}
    assert examples.stream.shape == (12, 14)
    Image.fromarray(x[0, :10]).save(folder / "low/small.jpg")
    assert "14 x 10 pixels" in refusal("build", folder, "--stream", "image", "-o", tmp_path / "d")


def test_the_windows_of_a_recording_stay_together(tmp_path):
    x, y = tones(24, 200)

    def save(path, clip):
        pd.DataFrame(clip, columns=["a", "b"]).to_csv(f"{path}.csv", index=False)

    examples = read(fill(tmp_path, x, y, save), window=40).examples
    assert [field.name for field in examples.port.fields] == ["a", "b"]
    assert len(examples.rows) > 100 and len(set(examples.groups)) == 24


@pytest.mark.parametrize("runs", [3, 30])
def test_held_out_windows_of_a_log_share_no_sample(tmp_path, runs):
    order = np.random.default_rng(0).permutation(6000)
    log = pd.DataFrame({"a": order, "label": NAMES[np.arange(runs).repeat(6000 // runs) % 3]})
    log.to_csv(path := tmp_path / "log.csv", index=False)
    parts = split(read(path, window=32, formats={"a": "u13"}).examples, np.random.default_rng(0))
    assert len(parts.held) > 20 and not np.isin(parts.held.words, parts.train.words).any()


def test_no_test_window_spans_two_people_or_files(tmp_path):
    log = pd.DataFrame({"a": np.arange(400) % 37, "who": np.arange(400) // 50})
    for name in "abc":
        log.assign(label=NAMES[np.arange(400) // 200]).to_csv(tmp_path / f"{name}.csv", index=False)
    log.assign(label="low").drop(columns="who")[:50].to_csv(tmp_path / "c.csv", index=False)
    (tmp_path / "d.csv").write_bytes((tmp_path / "c.csv").read_bytes())
    for names, windows in (("b", 8), ("cd", 2)):
        test = [tmp_path / f"{name}.csv" for name in names]
        assert len(read(tmp_path / "a.csv", window=32, group="who", test=test).test) == windows


def test_a_log_gives_an_always_on_design(tmp_path):
    x, y = tones(40, 200)
    log = pd.DataFrame(x.reshape(-1, 2), columns=["a", "b"]).assign(label=NAMES[y].repeat(200))
    log.to_csv(path := tmp_path / "log.csv", index=False)
    options = ["--stream", "signal", "--window", 48, "--hop", 20, "--test", path]
    run_ok("build", path, *options, *QUICK, "-o", design := tmp_path / "d")
    report = json.loads((design / "report.json").read_text())
    assert report["frames"] == {"shape": [48], "hop": 20} and report["test"]["accuracy"] > 0.85
    answers = run_ok("predict", design, path).stdout.splitlines()[1:]
    overall = np.mean(answers == log["label"].to_numpy()[47::20])
    assert overall > 0.8 and f"{overall:.2%}" in " ".join(report["doubts"])
    assert "--window N" in refusal("build", path, "--stream", "signal", "-o", design)
    assert "no run of" in refusal(
        "build", path, "--stream", "signal", "--window", 5000, "-o", design
    )
    assert "--stream signal" in refusal("build", path, "--window", 48, "-o", design)


def test_rows_that_look_like_a_stream_say_so(tmp_path):
    x, y = tones(60, 128)
    np.savez(path := tmp_path / "rows.npz", x=x[..., 0], y=y)
    assert "--stream signal" in run_ok("build", path, *QUICK, "-o", tmp_path / "d").stderr


@pytest.mark.parametrize("restarts", [False, True])
def test_a_clock_is_no_channel_whatever_its_name(tmp_path, restarts):
    rng, step = np.random.default_rng(0), np.arange(900)
    clock = 20 * (step % 60 if restarts else step) + rng.integers(3, size=900)
    log = pd.DataFrame({"a": rng.integers(99, size=900), "millis": clock})
    log.assign(label=NAMES[step // 60 % 3]).to_csv(path := tmp_path / "log.csv", index=False)
    assert list(read(path, window=32).reading.ignored) == ["millis"]
    assert not read(path, window=32, formats={"millis": "u16"}).reading.ignored


def test_a_channel_that_gives_the_label_away_is_named(tmp_path):
    x, y = tones(30, 100)
    log = pd.DataFrame({"a": x[..., 1].ravel(), "rig": y.repeat(100), "t": np.arange(3000) * 5})
    log.assign(label=NAMES[y].repeat(100)).to_csv(path := tmp_path / "log.csv", index=False)
    said = run_ok("build", path, "--stream", "signal", "--window", 32, *QUICK, "-o", tmp_path / "d")
    assert "'rig' alone gives the label away" in " ".join(said.stdout.split())
    np.savez(tmp_path / "new.npz", x=log[["a", "rig"]].to_numpy())
    answers = [
        run_ok("predict", tmp_path / "d", own).stdout for own in (path, tmp_path / "new.npz")
    ]
    assert answers[0] == answers[1]


@pytest.mark.parametrize(("column", "label"), [("Label", None), ("kind", "kind")])
def test_the_label_and_the_group_inside_clips_are_no_channels(tmp_path, column, label):
    def save(path, clip):
        extra = {column: len(path.parent.name), "who": int(path.name) % 4}
        pd.DataFrame(clip, columns=["x", "y"]).assign(**extra).to_csv(f"{path}.csv", index=False)

    examples = read(fill(tmp_path, *tones(24), save), label=label, group="who").examples
    assert [field.name for field in examples.port.fields] == ["x", "y"]
    assert len(set(examples.groups)) == 4


def test_a_second_level_of_folders_gives_the_groups(tmp_path):
    def save(path, clip):
        (folder := path.parent / f"speaker{int(path.name) % 5}").mkdir(exist_ok=True)
        as_wav(folder / path.name, clip)

    assert len(set(read(fill(tmp_path / "train", *tones(30), save)).examples.groups)) == 5
    fill(tmp_path / "test", *tones(6), as_wav)
    assert "no classes" in refusal("build", tmp_path, "--stream", "signal", "-o", tmp_path / "d")


def test_one_long_sound_for_each_class(tmp_path):
    x, y = tones(20, 2000)
    first = np.unique(y, return_index=True)[1]
    folder, options = fill(tmp_path / "s", x[first], y[first], as_wav), ["--stream", "signal"]
    said = run_ok("build", folder, *options, "--window", 50, *QUICK, "-o", design := tmp_path / "d")
    assert "nothing" not in said.stdout
    assert len(run_ok("predict", design, folder).stdout.splitlines()) == 1 + 3 * 40
    with pytest.raises(FaninError, match="multiply by 32,768"):
        load(design).predict(x[0, :, 0] / 2**15)
    flat = refusal("build", folder / "low", *options, "--window", 50, "-o", design)
    assert "no subfolders" in flat


def test_every_saturated_sample_is_counted(sounds):
    notices = " ".join(read(sounds, formats={"sound": "s4"}).notices)
    assert int(re.search(r"([\d,]+) values do not fit", notices)[1].replace(",", "")) > 7000


def test_transparent_parts_are_white(tmp_path):
    def save(path, image):
        Image.fromarray(np.dstack([0 * image, image[..., 0]])).save(f"{path}.png")

    x, y = strokes(6)
    words = read(fill(tmp_path, x, y, save), stream="image").examples.rows.words
    assert {row.tobytes() for row in words} == {(255 - image[..., 0]).tobytes() for image in x}
