"""What a user may ask of training."""

from dataclasses import dataclass
from numbers import Integral

from fanin import limits
from fanin.errors import FaninError, listing
from fanin.hardware.families import family_named
from fanin.tables.material.teachers import Teacher

EFFORTS = ("quick", "normal", "thorough")


@dataclass(frozen=True)
class Options:
    luts: int | None = None
    family: str = "xc7"
    effort: str = "normal"
    augment: bool = False
    # From rows of words to class probabilities or values. Without it, one is tried automatically.
    teacher: Teacher | None = None
    seed: int = 0
    jobs: int | None = -1

    def __post_init__(self) -> None:
        family_named(self.family)
        if self.effort not in EFFORTS:
            raise FaninError(f"effort must be one of {listing(EFFORTS)}, not {self.effort!r}.")
        if self.luts is not None:
            if not isinstance(self.luts, Integral) or isinstance(self.luts, bool):
                raise FaninError(f"luts must be a whole number or None, not {self.luts!r}.")
            limits.check("The LUT budget", self.luts, limits.LUTS, "Give a smaller one, or none.")
        if self.jobs is not None and (not isinstance(self.jobs, Integral) or self.jobs == 0):
            raise FaninError(f"jobs must be a number of cores, or -1 for all, not {self.jobs!r}.")
