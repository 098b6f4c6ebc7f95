"""One seed from whatever a `random_state` may be."""

from numbers import Integral
from typing import Any


def seed_from(random_state: Any) -> int:
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(2**31))
