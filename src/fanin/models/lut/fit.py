"""The entry point of training: from labelled words to a model within a budget."""

import numpy as np
import scipy.linalg  # noqa: F401 (loads the BLAS whose threads `fit` limits)
from threadpoolctl import threadpool_limits

from fanin._util.errors import FaninError
from fanin._util.workers import start_workers
from fanin.data.examples import Examples
from fanin.data.split import split
from fanin.data.task import Several
from fanin.design.fitted import Fitted
from fanin.models.lut.budget import check_budget
from fanin.models.lut.options import TableOptions
from fanin.models.lut.output_fit import OutputFit
from fanin.models.lut.problem import Neighbours
from fanin.models.lut.several import fit_several, least_areas
from fanin.models.lut.streams.fit import fit_stream, least_stream_budget
from fanin.models.lut.threshold import FalsePositiveLimit


def fit(examples: Examples, options: TableOptions) -> Fitted:
    """Train without some held-out rows, score on them, and then let them join for a few passes."""
    if examples.stream:
        return fit_stream(examples, examples.stream, options)
    _check_request(examples, options)
    rng = np.random.default_rng(options.seed)
    limit = FalsePositiveLimit.planned(options, examples)
    parts = split(examples, rng, limit.held_out_share if limit else 0.0)
    if limit:
        limit.check_held_out(parts.held)
    # BLAS rounds differently on more threads, so it gets one and the work is split by `workers`.
    with threadpool_limits(1, "blas"), start_workers(options.jobs) as workers:
        if isinstance(examples.task, Several):
            return fit_several(examples, parts, options, rng, workers)
        only = OutputFit(examples, parts, options, limit)
        only.train(options.luts, Neighbours(), rng, workers)
        return only.finish()


def least_budget(examples: Examples, options: TableOptions) -> int:
    """The smallest budget that works. This refuses whatever `fit` would refuse."""
    FalsePositiveLimit.planned(options, examples)
    if examples.stream:
        return least_stream_budget(examples, examples.stream, options)
    return _check_request(examples, options)


def _check_request(examples: Examples, options: TableOptions) -> int:
    """Refuse what cannot be built, and return the least budget that works."""
    least = sum(least_areas(examples, options))
    check_budget(options.luts, least)
    shape, port = examples.image_shape, examples.port
    if options.augment and (shape is None or len(shape) > 3 or len(port.formats) != port.columns):
        raise FaninError(
            "Augmenting needs whole images without missing pixels. Give x the shape "
            "(rows, height, width) or (rows, height, width, channels), or do not augment."
        )
    if isinstance(examples.task, Several) and (options.false_positive_rate or options.scores):
        wish = "Scores are" if options.scores else "A false-positive rate is"
        raise FaninError(f"{wish} for a design with one output. Build one for each label.")
    return least
