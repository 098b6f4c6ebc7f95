"""The runs of one sweep, kept on disk as each finishes so that a later command can resume."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from statistics import mean
from typing import Any

import joblib

from fanin._util import progress
from fanin._util.errors import FaninError
from fanin._util.folder import OutputFolder, json_bytes
from fanin.circuit.model_file import load_model
from fanin.codegen.interface import Style
from fanin.design.fitted import Fitted
from fanin.design.model_folder import ModelFolder
from fanin.design.report import ModelReport
from fanin.models.job import Job
from fanin.models.lut.fit import least_budget
from fanin.models.lut.options import TableOptions
from fanin.models.lut.sweep.front import front_plot
from fanin.models.lut.sweep.runners import Runner

_IDENTITY = "sweep-id.json"


class SweepFolder(OutputFolder):
    mark = _IDENTITY


@dataclass(frozen=True)
class Point:
    budget: int
    seed: int
    luts: int
    held_out: float
    test: float | None
    # Its design, within the sweep's folder.
    folder: str


@dataclass
class Sweep:
    folder: OutputFolder
    job: Job
    options: TableOptions
    style: Style
    seeds: range
    runner: Runner
    least: int
    # By budget, in order of seed.
    points: dict[int, list[Point]] = field(default_factory=dict)

    @classmethod
    def open(
        cls,
        path: Path,
        job: Job,
        options: TableOptions,
        style: Style,
        seeds: int,
        budgets: Sequence[int],
        runner: Runner,
    ) -> Sweep:
        # Refuse an impossible budget before any time is spent on the others.
        least = least_budget(job.examples, options)
        for budget in budgets:
            least_budget(job.examples, replace(options, luts=budget))
        settings = replace(options, seed=0, jobs=1)
        digest = joblib.hash((version("fanin"), job.examples, job.test, style, settings))
        folder = SweepFolder(path)
        others = "results for other data, other options or another version of fanin"
        folder.begin_or_resume({"id": digest}, others)
        return cls(
            folder, job, options, style, range(options.seed, options.seed + seeds), runner, least
        )

    def measure(self, budgets: Iterable[int]) -> None:
        """Train each budget with each seed, except the runs that the folder already holds."""
        budgets = [budget for budget in budgets if budget not in self.points]
        runs = [replace(self.options, luts=b, seed=s) for b in budgets[::-1] for s in self.seeds]
        if missing := [run for run in runs if not self._is_stored(run)]:
            sizes = ", ".join(map(str, budgets))
            title = f"Training {len(missing)} of {len(runs)} runs at {sizes} LUTs"
            with progress.step(title, len(missing)) as advance:
                for run, fitted in self.runner(missing):
                    self.job.write(fitted, self._design(run), self.style)
                    advance()
        for run in runs:
            self.points.setdefault(run.luts or 0, []).append(self._point(run))

    def score(self, budget: int) -> float:
        """The mean over seeds, on held-out rows."""
        return mean(point.held_out for point in self.points[budget])

    def save(self, wanted: float | None, chosen: Point | None) -> dict[str, Any]:
        budgets = [self._summary(budget) for budget in sorted(self.points)]
        for row in budgets:
            row["on_front"] = not any(
                other["held_out"] >= row["held_out"] and other["luts"] < row["luts"]
                for other in budgets
            )
        results = {
            "measure": self.job.examples.only_task.scores.key,
            "budgets": budgets,
            "points": [
                vars(point) for budget in sorted(self.points) for point in self.points[budget]
            ],
            "wanted": wanted,
            "chosen": None if chosen is None else vars(chosen),
        }
        self.folder.add({"sweep.json": json_bytes(results), "sweep.png": front_plot(results)})
        return results

    def doubts(self) -> list[str]:
        """Those of the run that scores best."""
        points = (point for points in self.points.values() for point in points)
        best = max(points, key=lambda point: point.held_out)
        return list(ModelFolder(self.folder.path / best.folder).report().facts.doubts or ())

    def deliver(self, point: Point, wanted: float | None) -> tuple[ModelFolder, ModelReport]:
        """Write a point's design again, in best/."""
        source, best = (ModelFolder(self.folder.path / name) for name in (point.folder, "best"))
        fitted = Fitted(load_model(source.path), source.report().facts)
        fitted.facts.wanted = wanted
        return best, self.job.write(fitted, best, self.style)

    def _summary(self, budget: int) -> dict[str, Any]:
        points = self.points[budget]
        tests = [point.test for point in points if point.test is not None]
        return {
            "budget": budget,
            "luts": round(mean(point.luts for point in points)),
            "held_out": self.score(budget),
            "lowest": min(point.held_out for point in points),
            "highest": max(point.held_out for point in points),
            "test": mean(tests) if tests else None,
        }

    def _design(self, run: TableOptions) -> ModelFolder:
        return ModelFolder(self.folder.path / "points" / f"luts{run.luts}-seed{run.seed}")

    def _is_stored(self, run: TableOptions) -> bool:
        # A design's report is the last of its files to appear.
        with suppress(FaninError):
            return bool(self._design(run).report())
        return False

    def _point(self, run: TableOptions) -> Point:
        design = self._design(run)
        report = design.report()
        if not (held := report.facts.held_out):
            raise FaninError(
                "There are too few rows to hold any out, so budgets cannot be compared. "
                "Give 100 different rows or more, and two groups or more of each class."
            )
        test = report.facts.test.headline if report.facts.test else None
        place = design.path.relative_to(self.folder.path).as_posix()
        return Point(run.luts or 0, run.seed, report.luts, held.headline, test, place)
