import pickle
import subprocess
import sys

import pytest

from fanin import FaninError
from fanin.circuit.graph import MOST_TABLE_INPUTS
from fanin.targets.cells import count_area
from fanin.targets.families import FAMILIES


@pytest.mark.parametrize("name", FAMILIES)
def test_a_family_is_whole_and_can_go_to_a_worker(name):
    family = pickle.loads(pickle.dumps(FAMILIES[name]))
    assert family.name == name and family.title and family.fan_in <= MOST_TABLE_INPUTS
    assert family.nextpnr is None or family.nextpnr.devices


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("kind", ["DSP48E1", "RAMB18E1", "DP16KD", "SB_RAM40_4K"])
def test_a_cell_that_would_hide_logic_is_refused(name, kind):
    cell = {"type": kind, "connections": {}}
    with pytest.raises(FaninError, match=kind):
        count_area({"ports": {}, "cells": {"c": cell}}, FAMILIES[name].cell_types, block_ram=False)


def test_the_registry_is_light_enough_for_help():
    code = "import sys, fanin.targets.families; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
