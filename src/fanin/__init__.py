"""Train neural networks for the hardware they will run on, and hand over that hardware, checked."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fanin._util.errors import FaninError as FaninError

if TYPE_CHECKING:
    from fanin import rules as rules
    from fanin.checks import synthesise as synthesise
    from fanin.checks import verify as verify
    from fanin.chip.device import Device as Device
    from fanin.chip.simulated import SimulatedChip as SimulatedChip
    from fanin.chip.tune import tune as tune
    from fanin.loading import load as load
    from fanin.memory.diluted import DilutedMemory as DilutedMemory
    from fanin.memory.hopfield import Hopfield as Hopfield
    from fanin.models.importers.convert import convert as convert
    from fanin.models.lut.estimators import TableClassifier as TableClassifier
    from fanin.models.lut.estimators import TableRegressor as TableRegressor
    from fanin.models.mlp.estimators import NetworkClassifier as NetworkClassifier
    from fanin.models.mlp.estimators import NetworkRegressor as NetworkRegressor

# Imported on first use, so that `fanin --help` does not wait for NumPy.
_HOMES = {
    "TableClassifier": "models.lut.estimators",
    "TableRegressor": "models.lut.estimators",
    "NetworkClassifier": "models.mlp.estimators",
    "NetworkRegressor": "models.mlp.estimators",
    "DilutedMemory": "memory.diluted",
    "Hopfield": "memory.hopfield",
    "tune": "chip.tune",
    "SimulatedChip": "chip.simulated",
    "Device": "chip.device",
    "convert": "models.importers.convert",
    "load": "loading",
    "synthesise": "checks",
    "verify": "checks",
}

__all__ = ["FaninError", "rules"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "rules":
        return import_module("fanin.rules")
    if name not in _HOMES:
        raise AttributeError(f"module 'fanin' has no attribute {name!r}")
    return getattr(import_module(f"fanin.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
