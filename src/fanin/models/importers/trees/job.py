"""From trees and the user's rows to a design, with a record of where the two differ."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from fanin._util import progress
from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.circuit.model import Classes
from fanin.data.files.labelled import read_labelled
from fanin.data.input_rows import InputRows
from fanin.data.schema import Hints
from fanin.data.task import Classification
from fanin.design.fitted import Fitted
from fanin.design.report import Conversion
from fanin.mapping.area import Room
from fanin.models.arguments import as_dataset, warn
from fanin.models.doubts import import_doubts
from fanin.models.estimators import CIRCUIT_ESTIMATORS, CircuitClassifier, CircuitRegressor
from fanin.models.importers.to_design import class_order, distil, left_out
from fanin.models.importers.trees.binding import Plan, bind
from fanin.models.importers.trees.ensemble import Ensemble
from fanin.models.importers.trees.hardware import check_exact, describe, to_hardware
from fanin.models.job import Job, Source, read_training
from fanin.models.lut.options import TableOptions


def trees_as_estimator(
    trees: Ensemble, X: Any, bits: int | None, room: Room, formats: Mapping[str, str]
) -> CircuitClassifier | CircuitRegressor:
    check_exact(trees, bits)
    if issparse(X):
        raise FaninError(
            "The data is sparse. Give it dense, here and to the circuit: with NaN where an entry "
            "is absent for XGBoost, which takes those as missing, and with 0 for the others."
        )
    data = as_dataset(X, least_rows=1)
    plan = bind(trees, data, formats, {})
    binding = plan.binding
    fitted = to_hardware(plan, binding, "y", bits, room)
    found = fitted.model.predict(InputRows(binding.port, data))
    assert fitted.facts.trees
    fitted.facts.trees.training = plan.exam.judge.agreement(binding.answers(binding.values), found)
    fitted.facts.doubts = import_doubts(fitted.facts.trees) or None
    warn([*trees.notices, *(fitted.facts.doubts or ())])
    return CIRCUIT_ESTIMATORS[trees.task]().adopt(fitted, data.names)


def plan_for(trees: Ensemble, source: Source, exact: bool) -> tuple[Plan, Array | None]:
    """Also the test rows' values: a job keeps only words, and the trees must see the numbers."""
    with progress.step("Choosing the input words"):
        train = read_training(source)
        ignore = left_out(source, train)
        plan = bind(trees, train.inputs, source.formats, ignore, train.file.categories, exact)
    if not source.test:
        return plan, None
    port = replace(plan.binding.port, label_position=train.position, units=train.file.units)
    hints, label = Hints(source.dialect, port.schema), train.labels.names[0]
    test = read_labelled(source.test, hints, label, train.by_file, train.position)
    return plan, InputRows(port, test.inputs).values()


def trees_to_design(
    plan: Plan, test: Array | None, job: Job, exact: bool, bits: int | None, options: TableOptions
) -> tuple[Fitted, Job]:
    """Also the job, with its classes in the order of the design's."""
    job = _in_class_order(job, plan.binding.trees)
    examples, trees = job.examples, plan.binding.trees
    trees = replace(trees, classes=examples.task.classes)
    binding = replace(plan.binding, trees=trees, port=examples.port)

    def teach(words: Array) -> Array:
        sums = trees.sums(binding.rows_of_words(words))
        return trees.chances(sums).astype(np.float32) if trees.classes else trees.answers(sums)

    if exact:
        fitted = to_hardware(plan, binding, examples.label, bits, options.room)
    else:
        fitted = distil(examples, teach, options)
    imported = fitted.facts.trees = fitted.facts.trees or describe(plan, None)
    judged = [("training", binding.values, examples.rows)]
    if test is not None and job.test is not None:
        judged.append(("test", test, job.test))
    for kind, values, rows in judged:
        answers = binding.answers(values), fitted.model.predict_words(rows.words)
        setattr(imported, kind, plan.exam.judge.agreement(*answers))
        before, after = (examples.only_task.measure(rows.target, own).headline for own in answers)
        fitted.facts.conversion = Conversion(before=before, after=after, rows=kind, source="trees")
    return fitted, job


def _in_class_order(job: Job, trees: Ensemble) -> Job:
    """The trees' order stays, since it settles ties."""
    if not trees.classes:
        return job
    examples = job.examples
    order = class_order(Classes(trees.classes, 1.0), examples)
    task = Classification(tuple(examples.task.classes[index] for index in np.argsort(order)))
    rows, validation, test = (
        own and replace(own, target=np.append(order, -1)[own.target])
        for own in (examples.rows, examples.validation, job.test)
    )
    assert rows
    return replace(
        job, examples=replace(examples, task=task, rows=rows, validation=validation), test=test
    )
