"""From labelled rows to a trained NetworkModel, with every choice that users leave open made."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fanin._util import progress
from fanin._util.arrays import Array
from fanin.circuit.model import Classes
from fanin.data.examples import Examples
from fanin.data.rows import Rows, canonical
from fanin.data.split import split
from fanin.models.mlp.features import features, standard_scaling
from fanin.models.mlp.learning import rules
from fanin.models.mlp.learning.initialisers import Initialiser, Uniform, initialiser_named
from fanin.models.mlp.learning.loop import Run, train
from fanin.models.mlp.model import NetworkModel, Scaled
from fanin.models.mlp.network import Network
from fanin.models.mlp.trees import buffered, check_limit
from fanin.models.mlp.warps import choose_warps, warped
from fanin.models.mlp.wiring import SAMPLE_ROWS, Shape

_HIDDEN = 64
# From wider first weights, the guided rules stall in local minima more often.
WIDEST_START: dict[type, float] = {rules.GGBP: 0.5, rules.LGBP: 1.0, rules.WPLGBP: 1.0}
# Rows to present by default: to most rules, and to those that try each weight in turn.
_PRESENTATIONS, _COSTLY_PRESENTATIONS = 200_000, 15_000
# Shorter runs are tried only if a fifth of the rows can judge them, and the default is long.
_JUDGING_SHARE, _ROWS_TO_JUDGE, _LONG_RUN = 0.2, 100, 32
_FEWEST_EPOCHS, _MOST_EPOCHS, _EPOCHS_BY_EPOCH = 5, 2000, 300

# A network's inputs, its targets, and the rows' weights.
type _Arrays = tuple[Array, Array, Array]


@dataclass(repr=False, eq=False)
class NetworkParameters:
    """Those of `NetworkClassifier`, which describes them. scikit-learn wants them unchecked."""

    hidden: Any = None
    _: KW_ONLY
    fan_in: int | None = None
    fan_out: int | None = None
    collection: bool = True
    wiring: str = "trees"
    shared_levels: int = 1
    activation: str | None = None
    rule: rules.Rule | str = "backprop"
    init: Initialiser | str = "random"
    epochs: int | None = None
    tolerance: float = 0.0
    weight_limit: float | None = None
    weight_bits: int | None = None
    random_state: Any = None


@dataclass
class NetworkOptions(NetworkParameters):
    """The same, checked."""

    seed: int = 0

    def __post_init__(self) -> None:
        # Each of these refuses what it cannot take.
        check_limit("fan_out", self.fan_out)
        _ = self.shape(), self.precision

    def shape(self, usual: str = "relu") -> Shape:
        """`usual` is the activation that plain back-propagation takes by default."""
        rule, init = rules.rule_named(self.rule), initialiser_named(self.init)
        hidden = self.hidden
        if hidden is None:
            hidden = () if isinstance(rule, rules.Delta) else _HIDDEN
        plain = type(rule) is rules.Backprop and not rule.offset and rule.hidden_slope == "true"
        # The other rules, and pre-training, were made for logistic units.
        activation = self.activation or (usual if plain and init == Uniform() else "logistic")
        sizes = tuple(np.ravel(hidden).tolist())
        return Shape(
            sizes, activation, self.fan_in, self.collection, self.wiring, self.shared_levels
        )

    @property
    def precision(self) -> rules.Precision:
        limit = self.weight_limit
        return rules.Precision(
            4.0 if limit is None and self.weight_bits else limit, self.weight_bits
        )


def fit_network(
    examples: Examples,
    options: NetworkOptions,
    watch: Callable[[int, NetworkModel], None] | None = None,
) -> tuple[NetworkModel, Run]:
    """The rows of `examples` hold values, as `InputRows.values` gives them, instead of words."""
    classes = examples.task.classes
    rows, _ = canonical(examples.rows)
    x, rng = features(examples.port, rows.words), np.random.default_rng(options.seed)
    warps = choose_warps(x, rows.target, not classes)
    x = warped(x, warps)
    rule, output_activation = rules.rule_named(options.rule), "logistic"
    output: Classes | Scaled
    if not classes:
        (offset,), (scale,) = standard_scaling(rows.target[:, None])
        output = Scaled(float(offset), float(1 / scale) if scale else 0.0)
        output_activation, rule = "linear", _for_regression(rule, isinstance(options.rule, str))
    else:
        output = Classes(classes, 1.0)
        if isinstance(rule, rules.Perceptron):
            output_activation = "threshold"

    def targets_of(own: Rows) -> Array:
        if not classes:
            return np.asarray((own.target[:, None] - offset) * scale)
        return np.eye(len(classes))[own.target, len(classes) == 2 :]

    def arrays(own: Rows) -> _Arrays:
        return warped(features(examples.port, own.words), warps), targets_of(own), own.weight

    targets = targets_of(rows)

    def model_of(network: Network) -> NetworkModel:
        return NetworkModel(examples.port, network, output, examples.label, warps)

    # Bounded units keep a stray row from giving a wild value, and learn logic more surely.
    bounded = not classes or len(np.unique(x[:256])) <= 2
    shape = options.shape("tanh" if bounded else "relu")
    network = _blank_network(x, targets.shape[1], output_activation, shape, rng)
    init = initialiser_named(options.init)
    if init == Uniform():
        init = Uniform(most=WIDEST_START.get(type(rule), math.inf))
    network = init.apply(network, x, targets, rng)
    learn = partial(train, network, rule=rule, precision=options.precision, random_state=rng)
    epochs = _default_epochs(rule, len(x)) if options.epochs is None else options.epochs
    judged = len(x) >= _ROWS_TO_JUDGE or examples.validation is not None
    if options.epochs is None and not options.tolerance and judged and epochs >= _LONG_RUN:
        parts = split(examples, np.random.default_rng(options.seed), _JUDGING_SHARE)
        if parts.held is not None:
            epochs = _shortened(
                epochs, learn, arrays(parts.train), arrays(parts.held), bool(classes)
            )
    with progress.step("Training the network", epochs) as advance:
        seen = 0

        def report(done: int, so_far: Callable[[], Network]) -> None:
            nonlocal seen
            advance(done - seen)
            seen = done
            if watch:
                watch(done, model_of(so_far()))

        run = learn(
            x, targets, epochs=epochs, tolerance=options.tolerance, weight=rows.weight, watch=report
        )
    return model_of(buffered(run.network, options.fan_out) if options.fan_out else run.network), run


def _blank_network(
    x: Array, outputs: int, activation: str, shape: Shape, rng: np.random.Generator
) -> Network:
    offset, scale = standard_scaling(x)
    sample = np.nan_to_num((x[: SAMPLE_ROWS if shape.wiring != "trees" else 1] - offset) * scale)
    return Network(offset, scale, tuple(shape.layers(sample, outputs, activation, rng)))


def _for_regression(rule: rules.Rule, by_name: bool) -> rules.Rule:
    """Errors and slopes are unbounded there. Rules given by name are made to suit that."""
    if isinstance(rule, rules.QuickProp):
        return replace(rule, stretch_error=False, offset=0.0 if by_name else rule.offset)
    if by_name and isinstance(rule, rules.LGBP | rules.WPLGBP):
        rule = replace(rule, damping=10.0)
    return replace(rule, rate=None, anneal=True) if by_name else rule


def _default_epochs(rule: rules.Rule, rows: int) -> int:
    costly = not isinstance(rule, rules.Backprop | rules.GGBP)
    epochs = -(-(_COSTLY_PRESENTATIONS if costly else _PRESENTATIONS) // rows)
    fewest = _EPOCHS_BY_EPOCH if rule.mode == "epoch" else 1 if costly else _FEWEST_EPOCHS
    return max(fewest, min(epochs, _MOST_EPOCHS))


def _shortened(
    epochs: int, learn: Callable[..., Run], rest: _Arrays, held: _Arrays, classifies: bool
) -> int:
    """Fewer epochs, if that does better on rows held out. Few noisy rows soon overfit."""
    x, targets, weight = held

    def losses(count: int) -> Array:
        outputs = learn(rest[0], rest[1], epochs=count, weight=rest[2]).network.outputs(x)
        if not classifies:
            return np.asarray(weight * (outputs - targets)[:, 0] ** 2)
        if outputs.shape[1] == 1:
            return np.asarray(weight * (np.abs(outputs - targets)[:, 0] > 0.5))
        return np.asarray(weight * (outputs.argmax(axis=1) != targets.argmax(axis=1)))

    with progress.step("Choosing how long to train"):
        best, count = losses(epochs), epochs
        while (count := count // 4) >= 2:
            gains = best - (own := losses(count))
            # Counts of mistakes are noisy, and a long run seldom adds to them.
            if gains.mean() > classifies * gains.std() / len(gains) ** 0.5:
                best, epochs = own, count
    return epochs
