"""What a user may ask of training."""

from dataclasses import dataclass
from numbers import Integral, Real

from fanin._util import limits
from fanin._util.errors import FaninError, listing
from fanin.data.labels import Label
from fanin.mapping.area import Room
from fanin.mapping.pipeline import Registers
from fanin.models.lut.augmentation.teachers import Teacher
from fanin.targets.families import choose_family

EFFORTS = ("quick", "normal", "thorough")


@dataclass(frozen=True)
class TableOptions:
    luts: int | None = None
    family: str | None = None
    effort: str = "normal"
    augment: bool = False
    # From rows of words to class probabilities or values. Without it, one is tried automatically.
    teacher: Teacher | None = None
    seed: int = 0
    jobs: int | None = -1
    # Plain tables of this size, in place of a family.
    fan_in: int | None = None
    # For two classes: the most negatives to call positive, and which class is the positive one.
    false_positive_rate: float | None = None
    positive: Label | None = None
    # On the iCE40 these count towards the area.
    levels: int = Registers.levels
    scores: bool = False

    @property
    def room(self) -> Room:
        family = choose_family(self.family, self.fan_in)
        return Room(family, self.luts, Registers(self.levels, self.scores))

    def __post_init__(self) -> None:
        _ = self.room
        rate = self.false_positive_rate
        if rate is not None and not (isinstance(rate, Real) and 0 < rate < 1):
            raise FaninError(f"The false-positive rate must lie between 0 and 1, not {rate!r}.")
        if rate is None and self.positive is not None:
            raise FaninError("A positive class needs a false-positive rate. Give both or neither.")
        if self.effort not in EFFORTS:
            raise FaninError(f"effort must be one of {listing(EFFORTS)}, not {self.effort!r}.")
        if self.luts is not None:
            if not isinstance(self.luts, Integral) or isinstance(self.luts, bool):
                raise FaninError(f"luts must be a whole number or None, not {self.luts!r}.")
            limits.check("The LUT budget", self.luts, limits.LUTS, "Give a smaller one, or none.")
        if self.jobs is not None and (not isinstance(self.jobs, Integral) or self.jobs == 0):
            raise FaninError(f"jobs must be a number of cores, or -1 for all, not {self.jobs!r}.")
