import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fanin import FaninError, load
from fanin.circuit.model_file import load_model, model_bytes


def edited(source, target, change):
    with np.load(source, allow_pickle=False) as arrays:
        texts = {name: json.loads(arrays[name].tobytes()) for name in arrays}
    change(texts)
    np.savez(
        target, **{k: np.frombuffer(json.dumps(v).encode(), np.uint8) for k, v in texts.items()}
    )
    return target


def test_saving_what_was_loaded_gives_the_same_bytes(built):
    assert model_bytes(load_model(built)) == (built / "model.npz").read_bytes()


def test_a_newer_format_is_named(built, tmp_path):
    path = edited(built / "model.npz", tmp_path / "m.npz", lambda t: t["header"].update(version=99))
    with pytest.raises(FaninError, match=r"newer fanin.*Upgrade"):
        load_model(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t["circuit"][-1].update(sources=[10**6, 10**6]),
        lambda t: t["circuit"][-2].update(bias=0.5),
        lambda t: t["circuit"][0].update(kind="eval"),
        lambda t: t["circuit"].pop(0),
        lambda t: t["header"]["output"]["names"].pop(),
        lambda t: t["header"]["port"]["fields"].pop(),
        lambda t: t["header"]["port"].update(positions=[0, 1, 2, 99]),
        lambda t: t["header"].update(format="other"),
        lambda t: t.pop("circuit"),
        lambda t: t.update(header=[]),
    ],
)
def test_inconsistent_contents_are_refused(built, tmp_path, change):
    with pytest.raises(FaninError, match="damaged"):
        load_model(edited(built / "model.npz", tmp_path / "m.npz", change))


def test_damaged_bytes_give_the_same_model_or_a_message(built, tmp_path):
    whole, path = (built / "model.npz").read_bytes(), tmp_path / "m.npz"
    original, rng, refused = load_model(built), np.random.default_rng(0), 0
    for trial in range(400):
        content = bytearray(whole[: rng.integers(len(whole))] if trial < 40 else whole)
        if trial >= 40:
            # Half of the damage goes to the archive's directory, which has no checksum.
            content[-1 - rng.integers(150 if trial % 2 else len(whole))] ^= 1 << rng.integers(8)
        path.write_bytes(content)
        try:
            assert load_model(path) == original
        except FaninError:
            refused += 1
    assert refused > 200


def test_pickles_are_never_opened(tmp_path):
    np.savez(tmp_path / "m.npz", header=np.array([{}], object))
    with pytest.raises(FaninError, match="not a fanin model"):
        load_model(tmp_path / "m.npz")


@pytest.mark.parametrize("kind", ["classifier", "regressor"])
def test_stored_files_of_format_1_give_the_answers_they_gave(kind):
    stored = Path(__file__).parent / "stored"
    rows = pd.read_csv(stored / "answers.csv")
    assert load(stored / f"{kind}-format1.npz").predict(rows).tolist() == rows[kind].tolist()
