"""Layered networks as scikit-learn estimators."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from fanin._util.arrays import Array
from fanin._util.files import write_files
from fanin._util.seeds import seed_from
from fanin.data.infer import formats_for
from fanin.data.input_rows import InputRows
from fanin.design.report import Facts
from fanin.mapping.area import Room
from fanin.models.arguments import Targets, training_data, warn
from fanin.models.doubts import find_doubts
from fanin.models.estimators import (
    CIRCUIT_ESTIMATORS,
    CircuitClassifier,
    CircuitRegressor,
    Estimator,
)
from fanin.models.mlp import plots
from fanin.models.mlp.fit import NetworkOptions, NetworkParameters, fit_network
from fanin.models.mlp.hardware import to_hardware
from fanin.models.mlp.model import NetworkModel, network_bytes
from fanin.models.mlp.network import Layer
from fanin.targets.families import choose_family

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _NetworkEstimator(NetworkParameters, Estimator):
    model_: NetworkModel

    @property
    def layers(self) -> tuple[Layer, ...]:
        check_is_fitted(self)
        return self.model_.network.layers

    def adopt(self, model: NetworkModel, names: tuple[str, ...] = ()) -> Self:
        """Become `model`. `names` are those of all columns, even any that it leaves out."""
        return self._take(model, names)

    def outputs(self, X: Any) -> Array:
        """(rows, units) of the last layer."""
        inputs = self._inputs(X)
        return self.model_.network.outputs(inputs)

    def save(self, path: str | Path) -> None:
        """Write the file that `fanin.load` and `fanin predict` read."""
        check_is_fitted(self)
        write_files({Path(path): network_bytes(self.model_)})

    def quantise(
        self,
        X: Any,
        bits: int = 8,
        *,
        family: str | None = None,
        formats: Mapping[str, str] | None = None,
    ) -> CircuitClassifier | CircuitRegressor:
        """The network as an integer circuit, which can be scored and written as Verilog or C.

        `X` should be the training rows: they set the range of every word that `formats` does not.
        """
        data = self._data(X, least_rows=1)
        model = replace(self.model_, port=formats_for(self.model_.port, data, formats))
        fitted = to_hardware(
            model, InputRows(model.port, data).words(), bits, Room(choose_family(family, None))
        )
        kind = CIRCUIT_ESTIMATORS[model.output.task.name]
        return kind().adopt(fitted, list(getattr(self, "feature_names_in_", ())))

    def plot_wiring(self) -> Figure:
        check_is_fitted(self)
        return plots.wiring(self.model_.network)

    def plot_errors(self, X: Any) -> Figure:
        """The size of the error that reaches each layer, when the outputs are off by about 1."""
        inputs = self._inputs(X)
        return plots.errors_by_layer({"": plots.error_sizes(self.model_.network, inputs)})

    def plot_learning(self) -> Figure:
        check_is_fitted(self, "loss_curve_")
        return plots.learning_curve(self.loss_curve_, self.validation_curve_)

    def _inputs(self, X: Any) -> Array:
        return self._run(X, lambda rows: self.model_.inputs(rows.values()))

    def _fit(self, X: Any, targets: Targets, validation: Any, groups: Any) -> Self:
        options = NetworkOptions(seed=seed_from(self.random_state), **self.get_params(deep=False))
        examples, names = training_data(X, targets, None, groups, InputRows.values)
        scores: dict[int, float] = {}

        def watch(epoch: int, model: NetworkModel) -> None:
            assert validation is not None
            scores[epoch] = type(self)().adopt(model).score(*validation)

        model, run = fit_network(examples, options, watch if validation else None)
        self.loss_curve_, self.validation_curve_ = run.losses, scores
        self.n_iter_, self.converged_, self.rate_ = run.epochs, run.converged, run.rate
        self.doubts_ = find_doubts(examples, model.predict_values, Facts())
        warn(self.doubts_)
        return self.adopt(model, names)


class NetworkClassifier(ClassifierMixin, _NetworkEstimator):  # type: ignore[misc]
    """A layered network that learns under the limits of a chip.

    X may be a data frame with numbers, text and gaps, or an array. It needs no scaling. There is
    one output for each class, or one in all for two classes.

    Parameters
    ----------
    hidden : the size of each hidden layer. By default one of 64, or none for a one-layer rule.
    fan_in, fan_out : the most inputs, and the most readers, of any unit.
    collection : whether the trees that meet `fan_in` are of linear collection units.
    wiring : "trees", "kmeans", "random", "exemplars", "scattered" or "lattice".
    shared_levels : levels of shared units, for "kmeans" and "random".
    activation : of the hidden units: "linear", "relu", "threshold", "logistic" or "tanh". Plain
        back-propagation takes "relu", or "tanh" for regression and for inputs that are bits.
        The other rules take "logistic".
    rule : "backprop", "perceptron", "delta", "pocket", "quickprop", "ggbp", "lgbp", "wp",
        "wp-lgbp", or a rule from `fanin.rules`.
    init : "random", "dpt" (delta pre-training), or an initialiser from `fanin.rules`.
    epochs : by default, more for fewer rows, unless held-out rows show that this overfits.
    tolerance : training ends once every output is this near its target.
    weight_limit, weight_bits : the range and the bits of each weight, during training too.
    random_state : the same seed gives the same network.

    Attributes
    ----------
    layers : each has (units, fan-in) `sources` and `weights`, a `bias`, `gain` and `activation`.
    loss_curve_ : the mean squared error in each epoch.
    validation_curve_ : epoch to score, if `fit` was given `validation=(X, y)`. It steers nothing.
    doubts_ : any reasons, seen on the training rows, not to believe the result.
    n_iter_, converged_, rate_ : the epochs run, whether `tolerance` was met, and the rate used.
    """

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, validation: Any = None, groups: Any = None
    ) -> Self:
        targets, labels = Targets.of_classes(y, sample_weight, None)
        self._fit(X, targets, validation, groups)
        self.classes_ = labels
        return self

    def predict(self, X: Any, keep_going: bool = False) -> Array:
        return self._run(X, lambda rows: self.classes_[self.model_.predict(rows)], keep_going)

    def decision_function(self, X: Any) -> Array:
        """The last layer before its activation. With two classes, the second's lead."""
        inputs = self._inputs(X)
        scores = self.model_.scores(inputs)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(self, X: Any) -> Array:
        inputs = self._inputs(X)
        return self.model_.chances(inputs)


class NetworkRegressor(RegressorMixin, _NetworkEstimator):  # type: ignore[misc]
    """A layered network with a linear output. `NetworkClassifier` describes the parameters."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, validation: Any = None, groups: Any = None
    ) -> Self:
        return self._fit(X, Targets.of_numbers(y, sample_weight), validation, groups)

    def predict(self, X: Any, keep_going: bool = False) -> Array:
        return self._run(X, lambda rows: self.model_.predict(rows), keep_going)


def estimator_of(model: NetworkModel) -> NetworkClassifier | NetworkRegressor:
    kind = NetworkClassifier if model.output.task.classes else NetworkRegressor
    hidden = [layer for layer in model.network.layers[:-1] if not layer.collects]
    limited = len(hidden) < len(model.network.layers) - 1
    sizes = tuple(layer.units for layer in hidden)
    return kind(sizes, fan_in=model.network.fan_in if limited else None).adopt(model)
