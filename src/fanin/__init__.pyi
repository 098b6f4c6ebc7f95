# The public names. Type checkers read them here, and so does __init__.py.
from . import rules as rules
from ._util.errors import FaninError as FaninError
from .checks import synthesise as synthesise
from .checks import verify as verify
from .chip.device import Device as Device
from .chip.simulated import SimulatedChip as SimulatedChip
from .chip.tune import tune as tune
from .loading import load as load
from .memory.diluted import DilutedMemory as DilutedMemory
from .memory.hopfield import Hopfield as Hopfield
from .models.importers.convert import convert as convert
from .models.lut.estimators import TableClassifier as TableClassifier
from .models.lut.estimators import TableRegressor as TableRegressor
from .models.mlp.estimators import NetworkClassifier as NetworkClassifier
from .models.mlp.estimators import NetworkRegressor as NetworkRegressor
