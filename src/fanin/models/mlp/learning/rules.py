"""Learning rules. Below, e is target - output, and S the slope of an output by a weight."""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, ClassVar, Literal

from fanin._util.errors import FaninError, listing
from fanin.models.mlp.learning import kernels

type Slope = Literal["true", "partial"] | float
_SLOPES = {"true": kernels.TRUE_SLOPE, "partial": kernels.PARTIAL_ERROR}
_WORDS = {"mode": ("pattern", "epoch"), "output_slope": _SLOPES, "hidden_slope": _SLOPES}


@dataclass(frozen=True, kw_only=True)
class Rule:
    """What every rule has.

    rate : with None, it is chosen by short trial runs.
    mode : "pattern" moves the weights after each row; "epoch" sums the changes over all rows.
    momentum : the share of the last step that is added to the next.
    skip_below : rows whose every error is under this teach nothing.
    anneal : whether the rate falls evenly to 0 over the run.
    pocket : whether to end with the weights that got the most rows right, instead of the last.
    """

    direction: ClassVar[int] = kernels.GRADIENT
    rate: float | None = None
    mode: Literal["pattern", "epoch"] = "pattern"
    momentum: float = 0.0
    skip_below: float = 0.0
    anneal: bool = False
    pocket: bool = False

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            value, words = getattr(self, name), list(_WORDS.get(name, ()))
            number = name != "mode" and isinstance(value, Real) and 0 <= float(value) < math.inf
            if not (
                number or value in words or (name in ("rate", "hidden_offset") and value is None)
            ):
                options = [listing(words)] * bool(words) + ["a number from 0 up"] * (name != "mode")
                raise FaninError(f"{name} must be {' or '.join(options)}, not {value!r}.")
        if self.momentum >= 1:
            raise FaninError(f"momentum must be under 1, not {self.momentum!r}.")

    def settings(self) -> dict[str, Any]:
        """Fields of `kernels.Settings`. A rule's own fields go there under their names."""
        own = {
            name: value for name, value in vars(self).items() if name in kernels.Settings._fields
        }
        return own | {"direction": self.direction, "by_pattern": self.mode == "pattern"}


@dataclass(frozen=True, kw_only=True)
class Backprop(Rule):
    """Each nonlinear unit passes back its error times (slope + offset).

    A slope is "true" (the derivative), "partial" (the square of the unit's error) or a constant.
    An output slope of 1 on logistic units descends the cross-entropy. A slope of 0 passes nothing.
    Hidden units take `offset` too, unless `hidden_offset` gives them their own.
    """

    offset: float = 0.0
    output_slope: Slope = "true"
    hidden_slope: Slope = "true"
    hidden_offset: float | None = None

    def settings(self) -> dict[str, Any]:
        hidden_offset = self.offset if self.hidden_offset is None else self.hidden_offset
        given = self.output_slope, self.offset, self.hidden_slope, hidden_offset
        numbers = (_SLOPES[value] if isinstance(value, str) else float(value) for value in given)
        return super().settings() | {"slopes": kernels.Slopes(*numbers)}


@dataclass(frozen=True, kw_only=True)
class Delta(Backprop):
    """change = rate * e * (slope + offset) * input. Hidden units keep their first weights."""

    hidden_slope: Slope = 0.0


@dataclass(frozen=True, kw_only=True)
class Perceptron(Delta):
    """change = rate * e * input, for threshold outputs."""

    rate: float | None = 1.0
    output_slope: Slope = 1.0


@dataclass(frozen=True, kw_only=True)
class Pocket(Perceptron):
    """The perceptron rule, keeping the best weights seen (Gallant)."""

    pocket: bool = True


@dataclass(frozen=True, kw_only=True)
class QuickProp(Backprop):
    """Each weight jumps to the bottom of a parabola through its last two slopes (Fahlman).

    A step is at most `growth` times the last. The rate is shared out over a unit's inputs. With
    `stretch_error`, an output's error counts as ln((1 + e) / (1 - e)).
    """

    mode: Literal["pattern", "epoch"] = "epoch"
    offset: float = 0.1
    growth: float = 1.75
    decay: float = 1e-4
    stretch_error: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mode != "epoch" or self.momentum or not self.growth:
            raise FaninError("QuickProp runs by epoch, with a growth over 0 and no momentum.")


@dataclass(frozen=True, kw_only=True)
class GGBP(Rule):
    """change = rate * sum over outputs of e S / (|gradient of that output|^2 + damping).

    A damping of 0 gives the rule as Li prints it.
    """

    direction = kernels.GLOBALLY_GUIDED
    rate: float | None = 0.3
    damping: float = 0.01


@dataclass(frozen=True, kw_only=True)
class LGBP(Rule):
    """change = rate * sum over outputs of e S / (S^2 + damping), one weight at a time.

    A damping of 0 gives the rule as Li prints it, which diverges.
    """

    direction = kernels.LOCALLY_GUIDED
    rate: float | None = 0.2
    damping: float = 0.1


@dataclass(frozen=True, kw_only=True)
class WeightPerturbation(Rule):
    """change = rate * the fall in error for a push of `probe`, one weight at a time.

    A `central` difference pushes half of that each way.
    """

    direction = kernels.PERTURBED_ERROR
    probe: float = 0.05
    central: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.probe:
            raise FaninError("probe must be over 0.")


@dataclass(frozen=True, kw_only=True)
class WPLGBP(WeightPerturbation):
    """LGBP, with each S measured by pushing the weight."""

    direction = kernels.PERTURBED_OUTPUTS
    rate: float | None = LGBP.rate
    damping: float = LGBP.damping


RULES: dict[str, Rule] = {
    "backprop": Backprop(output_slope=1.0, anneal=True),
    "perceptron": Perceptron(),
    "delta": Delta(offset=0.1, anneal=True),
    "pocket": Pocket(),
    "quickprop": QuickProp(),
    "ggbp": GGBP(),
    "lgbp": LGBP(),
    "wp": WeightPerturbation(anneal=True),
    "wp-lgbp": WPLGBP(),
}


def rule_named(rule: Rule | str) -> Rule:
    if isinstance(rule, Rule):
        return rule
    if not isinstance(rule, str) or rule.lower() not in RULES:
        raise FaninError(f"rule must be a Rule or one of {listing(RULES, 10)}, not {rule!r}.")
    return RULES[rule.lower()]


@dataclass(frozen=True)
class Precision:
    """Weights lie within ±limit, in steps of limit / (2**(bits - 1) - 1).

    With `shadow`, changes add up in an exact copy, so that small ones are not rounded away.
    """

    limit: float | None = None
    bits: int | None = None
    shadow: bool = True

    def __post_init__(self) -> None:
        if self.limit is not None and not (isinstance(self.limit, Real) and self.limit > 0):
            raise FaninError(f"The weight limit must be a number over 0, not {self.limit!r}.")
        if self.bits is not None and not (isinstance(self.bits, Integral) and 2 <= self.bits <= 53):
            raise FaninError(f"Weights can have 2 to 53 bits, not {self.bits!r}.")
        if self.bits is not None and self.limit in (None, math.inf):
            raise FaninError("Weights of a few bits need a range. Give a weight limit too.")

    @property
    def grid(self) -> float:
        return self.limit / (2 ** (self.bits - 1) - 1) if self.limit and self.bits else 0.0

    def settings(self) -> dict[str, Any]:
        return {"limit": self.limit or math.inf, "grid": self.grid, "shadow": self.shadow}


EXACT = Precision()


def settings_for(rule: Rule, precision: Precision, tolerance: float = 0.0) -> kernels.Settings:
    """Each in its default's type, so that the kernels compile once."""
    given: dict[str, Any] = rule.settings() | precision.settings() | {"tolerance": tolerance}
    for name in given.keys() - {"slopes"}:
        given[name] = type(kernels.Settings._field_defaults[name])(given[name])
    return kernels.Settings(**given)
