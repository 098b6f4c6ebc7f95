import json

import numpy as np
import pytest

from fanin import FaninError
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


def test_pickles_are_never_opened(tmp_path):
    np.savez(tmp_path / "m.npz", header=np.array([{}], object))
    with pytest.raises(FaninError, match="not a fanin model"):
        load_model(tmp_path / "m.npz")
