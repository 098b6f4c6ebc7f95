"""Chapters 6 to 8 of the thesis: pre-training, stand-ins for the derivative, and guided rules."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from fanin._util.arrays import Array
from fanin._util.figures import new_figure
from fanin.models.mlp.estimators import NetworkClassifier
from fanin.models.mlp.fit import WIDEST_START
from fanin.models.mlp.learning import kernels, rules
from fanin.models.mlp.learning.initialisers import DeltaPretraining, Initialiser, Uniform
from fanin.models.mlp.learning.loop import DivergenceError, train
from fanin.models.mlp.learning.packing import pack
from fanin.models.mlp.network import Layer, Network
from fanin.models.mlp.wiring import Shape
from fanin.papers.results import Comparison, Result, Setup, within

# An output counts as right within this of its target.
TOLERANCE = 0.4


@dataclass(frozen=True)
class ToyProblem:
    x: Array
    targets: Array
    shape: Shape

    def epochs(
        self, init: Initialiser, rule: rules.Rule, cap: int, rng: np.random.Generator
    ) -> int | None:
        """Those that one trial takes to converge, or None if it does not."""
        layers = self.shape.layers(self.x, self.targets.shape[1], "logistic", rng)
        network = init.apply(Network.of(self.x.shape[1], *layers), self.x, self.targets, rng)
        try:
            run = train(
                network,
                self.x,
                self.targets,
                rule,
                epochs=cap,
                tolerance=TOLERANCE,
                random_state=rng,
            )
        except DivergenceError:
            return None
        return run.epochs if run.converged else None

    def mean_epochs(
        self, setup: Setup, init: Initialiser, rule: rules.Rule, cap: int, trials: int = 200
    ) -> tuple[float | None, str]:
        """The mean over the successes, and a note of the failures."""
        counts = [
            n for n in setup.trials(trials, lambda rng: self.epochs(init, rule, cap, rng)) if n
        ]
        return float(
            np.mean(counts)
        ) if counts else None, f"{trials - len(counts)} of {trials} fail"

    def success(
        self, setup: Setup, init: Initialiser, rule: rules.Rule, cap: int, trials: int
    ) -> float:
        """In percent."""
        counts = setup.trials(trials, lambda rng: self.epochs(init, rule, cap, rng))
        return 100 * (trials - counts.count(None)) / trials


def parity(bits: int, shape: Shape) -> ToyProblem:
    x = np.array(list(product((0.0, 1.0), repeat=bits)))
    return ToyProblem(x, x.sum(axis=1, keepdims=True) % 2, shape)


def _encoder(size: int, hidden: int) -> ToyProblem:
    return ToyProblem(np.eye(size), np.eye(size), Shape((hidden,)))


_XOR = parity(2, Shape((2,)))


def _backprop(rate: float) -> rules.Rule:
    return rules.Backprop(rate=rate, mode="epoch", momentum=0.9, offset=0.1)


def _pretraining(iterations: int) -> DeltaPretraining:
    return DeltaPretraining(method=1, iterations=iterations, rate=2.0)


def table_6_1(setup: Setup) -> Result:
    pretrained, quick = [], []
    for size, hidden, rate, paper, fahlman in (
        (4, 2, 2.0, 3.87, 15.93),
        (8, 3, 2.0, 7.36, 21.99),
        (16, 4, 2.0, 10.16, 28.93),
        (32, 5, 1.5, 17.68, 30.48),
        (64, 6, 1.0, 33.70, 33.90),
        (10, 5, 3.0, 6.66, 14.01),
    ):
        task, name = _encoder(size, hidden), f"{size}-{hidden}-{size}"
        found = task.mean_epochs(setup, _pretraining(10 * size), _backprop(rate), 3000)
        pretrained.append(Comparison(f"{name}, pre-trained", paper, *found))
        found = task.mean_epochs(setup, Uniform(2.0), rules.QuickProp(rate=1.0), 3000)
        quick.append(Comparison(f"{name}, QuickProp", fahlman, *found))
    claims = {
        "the pre-trained rows, within 15%": within(pretrained, 0.15),
        "the QuickProp rows, within 30%": within(quick, 0.3),
    }
    return Result("Li, Table 6.1: encoders", "mean epochs", pretrained + quick, claims)


def table_6_2(setup: Setup) -> Result:
    def row(case: str, paper: float | None, init: Initialiser, rule: rules.Rule) -> Comparison:
        return Comparison(case, paper, *_XOR.mean_epochs(setup, init, rule, 3000))

    papers = {3: 31.21, 4: 24.95, 5: 20.10, 6: 18.23, 7: 17.59}
    pretrained = [
        row(f"pre-trained, rate {rate}", paper, _pretraining(20), _backprop(rate))
        for rate, paper in papers.items()
    ]
    others = [
        row("random start, rate 3", 93.17, Uniform(2.0), _backprop(3)),
        row("QuickProp", 24.22, Uniform(2.0), rules.QuickProp(rate=4.0, growth=2.25)),
    ]
    random_codes = row(
        "random codes, rate 4", None, replace(_pretraining(20), method=2), _backprop(4)
    )
    claims = {
        "the pre-trained rows, within 15%": within(pretrained, 0.15),
        "the random-start and QuickProp rows, within 30%": within(others, 0.3),
        "pre-training never fails, whatever the codes": random_codes.note.startswith("0 "),
    }
    return Result("Li, Table 6.2: XOR", "mean epochs", [*pretrained, *others, random_codes], claims)


def table_6_3(setup: Setup) -> Result:
    rows = [
        Comparison(
            f"{n} iterations", paper, *_XOR.mean_epochs(setup, _pretraining(n), _backprop(4), 3000)
        )
        for n, paper in ((20, 24.95), (40, 23.50), (80, 29.73))
    ]
    pocket = replace(_pretraining(20), pocket=True)
    rows.append(
        Comparison("20, with a pocket", None, *_XOR.mean_epochs(setup, pocket, _backprop(4), 3000))
    )
    claims = {
        "the three rows, within 15%": within(rows, 0.15),
        "a pocket makes it worse": (rows[-1].measured or np.inf) > (rows[0].measured or np.inf),
    }
    return Result("Li, Table 6.3: how long to pre-train on XOR", "mean epochs", rows, claims)


def table_8_1(setup: Setup) -> Result:
    slopes: tuple[rules.Slope, ...] = ("true", 0.25, 0.5, "partial")
    rows = []
    for name, task, rate, papers in (
        ("XOR, rate 0.6", _XOR, 0.6, (1002, 1132, 563, 890)),
        ("XOR, rate 1", _XOR, 1.0, (648, 587, 301, 468)),
        ("4-2-4", _encoder(4, 2), 1.0, (100, 96, 59, 78)),
        ("8-3-8", _encoder(8, 3), 1.0, (205, 177, 121, 138)),
    ):
        for slope, paper in zip(slopes, papers, strict=True):
            rule = rules.Backprop(rate=rate, mode="epoch", offset=0.1, output_slope=slope)
            found = task.mean_epochs(setup, Uniform(1.0), rule, 10_000, trials=400)
            rows.append(Comparison(f"{name}, slope {slope}", paper, *found))
    claims = {"every row, within 30%": within(rows, 0.3)}
    return Result("Li, Table 8.1: stand-ins for the output's slope", "mean epochs", rows, claims)


def section_8_2_1(setup: Setup) -> Result:
    rows = []
    for slope in (0.1, 0.5):
        rule = rules.Backprop(rate=0.1, mode="epoch", output_slope=slope, hidden_slope=0.1)
        rows.append(
            Comparison(
                f"output slope {slope}", 0, _XOR.success(setup, Uniform(1.0), rule, 10_000, 50)
            )
        )
    control = rules.Backprop(rate=0.1, mode="epoch", output_slope=0.5)
    rows.append(
        Comparison(
            "the same with true hidden slopes",
            None,
            _XOR.success(setup, Uniform(1.0), control, 10_000, 50),
        )
    )
    claims = {"with a constant hidden slope, XOR is never learnt": within(rows, 0)}
    return Result(
        "Li, section 8.2.1: a constant hidden slope", "% of 50 trials that converge", rows, claims
    )


def figure_8_2(setup: Setup) -> Result:
    """Read from the backward pass of a single unit whose target is 1."""
    net = pack(Network.of(1, Layer.dense(np.ones((1, 1)), np.zeros(1), "logistic")))

    def passed_back(error: float, slope: float) -> float:
        x = np.array([np.log((1 - error) / error)], np.float32)
        kernels.present(net, x, np.ones(1), net.errors[1:])
        kernels.backward(net, kernels.Slopes(slope), np.zeros(2), 0.0)
        return float(net.errors[1])

    errors = np.linspace(0.01, 0.99, 99)
    slopes = {"true": kernels.TRUE_SLOPE, "constant 0.25": 0.25, "partial": kernels.PARTIAL_ERROR}
    curves = {name: [passed_back(e, slope) for e in errors] for name, slope in slopes.items()}
    figure, axes = new_figure("Error at the output", "Error passed back")
    for name, curve in curves.items():
        axes.plot(errors, curve, label=f"{name} slope")
    axes.legend()
    rows = [
        Comparison(f"{name} slope", 0.7 if name == "true" else None, errors[np.argmax(curve)])
        for name, curve in curves.items()
    ]
    claims = {
        "only the true slope passes back less beyond an error of about 0.7": within(rows, 0.1)
        and all(row.measured == errors[-1] for row in rows[1:])
    }
    return Result(
        "Li, Figure 8.2: the error passed back", "error that passes most", rows, claims, figure
    )


def guided_rules(setup: Setup) -> Result:
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    tasks = {"XOR": _XOR, "8-3-8": _encoder(8, 3)}
    x, x_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=setup.seed)

    def on_digits(name: str) -> float:
        model = NetworkClassifier(16, rule=name, random_state=setup.seed).fit(x, y)
        return float(100 * model.score(x_test, y_test))

    def solved(rule: rules.Rule, task: str, trials: int = 200) -> float:
        return tasks[task].success(setup, Uniform(WIDEST_START[type(rule)]), rule, 3000, trials)

    names = {"GGBP": "ggbp", "LGBP": "lgbp", "WP-LGBP": "wp-lgbp"}
    found = {
        (name, task): solved(rules.RULES[names[name]], task) for task in tasks for name in names
    }
    found |= {
        (n, "digits"): v
        for n, v in zip(names, setup.workers.map(on_digits, names.values()), strict=True)
    }
    printed = {task: solved(rules.LGBP(damping=0.0), task, 30) for task in tasks}
    rows = [
        Comparison(f"{task}, damped {name}", None, value, "test accuracy" * (task == "digits"))
        for (name, task), value in found.items()
    ]
    rows += [
        Comparison(f"{task}, LGBP as printed", 100, value, "the thesis claims this, and has no run")
        for task, value in printed.items()
    ]
    claims = {
        "LGBP converges as printed": min(printed.values()) > 50,
        "the guided rules are free of local minima": all(
            found[name, "XOR"] == 100 for name in names
        ),
    }
    return Result("Li, chapter 7: guided rules", "% of trials that converge", rows, claims)


EXPERIMENTS: dict[str, Callable[[Setup], Result]] = {
    "table-6.1": table_6_1,
    "table-6.2": table_6_2,
    "table-6.3": table_6_3,
    "guided": guided_rules,
    "table-8.1": table_8_1,
    "section-8.2.1": section_8_2_1,
    "figure-8.2": figure_8_2,
}
