"""What `fanin tune` adds to `tune`: rows from the user's files, and the user's device."""

import importlib
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin._util.folder import OutputFolder, json_bytes
from fanin.chip.simulated import PRESETS
from fanin.chip.tune import Tuning
from fanin.data.metrics import Scores
from fanin.models.job import Job
from fanin.models.mlp.features import features
from fanin.models.mlp.warps import input_fences


@dataclass(frozen=True)
class ChipRows:
    """The chip gets (input - low) / span. A category is one input for each value; a gap is 0."""

    job: Job
    low: Array
    span: Array
    # Whether the result is limited to 0..1.
    limited: bool
    x: Array
    notices: list[str]

    @classmethod
    def of(cls, job: Job, scale: bool) -> ChipRows:
        x = _inputs(job, job.examples.rows.words)
        tame = np.clip(x, *input_fences(x)) if scale and x.dtype != np.uint8 else x
        low, high = (np.nan_to_num(end.reduce(tame).astype(float)) for end in (np.fmin, np.fmax))
        notices = []
        if not scale:
            if max(high.max(), -low.min()) > 4:
                notices = ["The inputs reach the chip unscaled. If it takes 0..1, give --scale."]
            low, high = np.zeros_like(low), np.ones_like(high)
        elif job.examples.image_shape:
            low, high = np.full_like(low, low.min()), np.full_like(high, high.max())
        span = np.where(high > low, high - low, 1)
        return cls(job, low, span, scale, _scaled(x, low, span, scale), notices)

    @property
    def outputs(self) -> int:
        return len(self.job.examples.task.classes or "y")

    @property
    def y(self) -> Array:
        return self.job.examples.rows.target

    def test_scores(self, tuning: Tuning) -> Scores | None:
        if (test := self.job.test) is None:
            return None
        x = _scaled(_inputs(self.job, test.words), self.low, self.span, self.limited)
        return self.job.examples.only_task.measure(test.target, tuning.predict(x))

    def save_scaling(self, folder: Path, tuning: Tuning) -> None:
        """What it takes to use the chip without fanin."""
        examples = self.job.examples
        facts: dict[str, Any] = {
            "columns": [{"name": f.name, "categories": f.categories} for f in examples.port.fields],
            "missing_flags": [examples.port.fields[index].name for index in examples.port.flags],
            "low": self.low.tolist(),
            "span": self.span.tolist(),
            "limited": self.limited,
            "classes": examples.task.classes or None,
            "output_offset": tuning.output_offset.tolist(),
            "output_scale": tuning.output_scale.tolist(),
        }
        OutputFolder(folder).add({"inputs.json": json_bytes(facts)})


def _scaled(x: Array, low: Array, span: Array, limited: bool) -> Array:
    scaled = np.nan_to_num((x - low) / span)
    return np.asarray(scaled.clip(0, 1) if limited else scaled)


def _inputs(job: Job, words: Array) -> Array:
    return features(job.examples.port, job.examples.port.values_of(words))


def open_device(name: str) -> Any:
    """Call MODULE:FACTORY. The module may be in the current folder, or be the path of a file."""
    module, _, factory = name.rpartition(":")
    if not (module and factory):
        raise FaninError(
            f"--device must be MODULE:FACTORY or one of {listing(PRESETS)}, not {name!r}."
        )
    is_file = module.endswith(".py")
    sys.path.insert(0, str(Path(module).parent.absolute() if is_file else Path.cwd()))
    try:
        return getattr(importlib.import_module(Path(module).stem if is_file else module), factory)()
    except Exception as error:
        raise FaninError(
            f"{name} gave no device: {error!r}. Check the name and the chip."
        ) from error
