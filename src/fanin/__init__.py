"""Train neural networks for the hardware they will run on, and hand over that hardware, checked."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fanin.errors import FaninError

if TYPE_CHECKING:
    from fanin.report.publish import synthesise, verify
    from fanin.tables.estimators import TableClassifier, TableRegressor, load

__all__ = ["FaninError", "TableClassifier", "TableRegressor", "load", "synthesise", "verify"]

# Imported on first use, so that `fanin --help` does not wait for NumPy.
_HOMES = {
    "TableClassifier": "fanin.tables.estimators",
    "TableRegressor": "fanin.tables.estimators",
    "load": "fanin.tables.estimators",
    "synthesise": "fanin.report.publish",
    "verify": "fanin.report.publish",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fanin' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
