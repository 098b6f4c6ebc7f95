"""Reported area against outside judges: nextpnr's packers, and the wiring of a Xilinx slice."""

from collections import Counter, defaultdict

import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st
from support import circuits, model_of, need, slow

from fanin.codegen.interface import Interface, Style
from fanin.codegen.verilog.writer import write_verilog
from fanin.design.contents import make_design
from fanin.design.fitted import Fitted
from fanin.design.report import Facts
from fanin.mapping.adders import chain_layout, group_rows, span
from fanin.mapping.netlist import FIRST_INPUT, Netlist
from fanin.mapping.pipeline import Registers, place_registers
from fanin.targets.cells import wiring
from fanin.targets.families import FPGAS, ROUTED
from fanin.tools.nextpnr import Router
from fanin.tools.yosys import run_yosys

few = settings(max_examples=6, phases=[Phase.generate])


def synthesised(verilog, top, family):
    need("yosys")
    return run_yosys({name: text.encode() for name, text in verilog.items()}, top, FPGAS[family])


def random_design(circuit, family, levels):
    fitted = Fitted(model_of(circuit, family))
    assume(20 < fitted.netlist.area < 700)
    report, verilog, *_ = make_design(fitted, Facts(), Style(levels=levels))
    return report.luts, synthesised(verilog, report.top, family)


@pytest.mark.parametrize("family", ROUTED)
@few
@given(circuit=circuits(), levels=st.integers(0, 3))
def test_the_packer_needs_no_more_than_was_reported(family, circuit, levels):
    need("nextpnr-ice40" if family == "ice40" else f"yowasp-{ROUTED[family].program}")
    reported, mapped = random_design(circuit, family, levels)
    # With one net on both inputs of a carry, the iCE40's router can loop for ever.
    carries = wiring(mapped.module, "SB_CARRY")
    assert not any(c["I0"] == c["I1"] and isinstance(c["I0"][0], int) for c in carries)
    packed, _ = Router.find(FPGAS[family], None, None).pack(mapped)
    assert packed <= reported <= max(1.02 * packed, packed + 2)


def sites_by_slice_wiring(module):
    """The LUT sites of a netlist that obeys UG474 and UG574, under "Carry Logic".

    S comes from the O6 of the position's own LUT, and DI from that LUT's O5 or a bypass pin. A
    carry from a net takes the first bypass pin. A chain goes on only from its top CO. O5 and O6
    are independent only while I5 is high.
    """
    cells = [(cell["type"], cell["connections"]) for cell in module["cells"].values()]
    luts = [pins for kind, pins in cells if kind.startswith("LUT")]
    chains = [pins for kind, pins in cells if kind.startswith("CARRY")]
    assert {kind for kind, _ in cells if kind[:3] not in ("LUT", "CAR")} <= {"FDRE", "BUFG"}
    readers = Counter(bit for p in module["ports"].values() for bit in p["bits"])
    for cell in module["cells"].values():
        for pin, bits in cell["connections"].items():
            readers.update(bits * (cell["port_directions"][pin] == "input"))
    by_o6 = {lut.get("O6", lut.get("O"))[0]: lut for lut in luts}
    tops, placed = {chain["CO"][-1] for chain in chains}, defaultdict(int)
    for chain in chains:
        live = [i for pin in ("O", "CO") for i, bit in enumerate(chain[pin]) if readers[bit]]
        for select, data in list(zip(chain["S"], chain["DI"], strict=True))[: max(live) + 1]:
            # All come from O5, and go nowhere else: its way out of the slice is taken by the sum.
            assert by_o6[select]["O5"] == [data] and readers[data] == readers[select] == 1
            placed[select] += 1
        if "CYINIT" in chain:
            assert chain["CI"] == ["0"] or (chain["CI"][0] in tops and chain["CYINIT"] == ["0"])
    assert all(lut["I5"] == ["1"] for net, lut in by_o6.items() if "O5" in lut and not placed[net])
    return len(luts)


@slow
@pytest.mark.parametrize("family", ["xc7", "xcup"])
@settings(few, max_examples=3)
@given(circuit=circuits(), levels=st.integers(0, 3))
def test_random_designs_fit_xilinx_slices(family, circuit, levels):
    reported, mapped = random_design(circuit, family, levels)
    assert sites_by_slice_wiring(mapped.module) == mapped.area.luts == reported


@pytest.mark.parametrize("family", ["xc7", "xcup"])
def test_every_adder_fits_xilinx_slices(family):
    chain, netlist = FPGAS[family].chain, Netlist(6, 40, part="counters")
    for groups in [*group_rows([(1,), *chain.groups], 4), ((1,),) * 9]:
        positions = sum(map(span, groups))
        inputs = range(FIRST_INPUT, FIRST_INPUT + 1 + len(chain_layout(groups, positions)[0]))
        netlist.answer += netlist.adder(groups, inputs, positions + 1, positions)
    netlist.sums, width = [netlist.answer], len(netlist.answer)
    core = Interface("t", 40, width, 1, 0, 0, width, False, False)
    verilog = write_verilog(place_registers(netlist, FPGAS[family], Registers()), core)
    mapped = synthesised(verilog, "t", family)
    assert sites_by_slice_wiring(mapped.module) == mapped.area.luts == netlist.area
    assert {"xc7": "CARRY4", "xcup": "CARRY8"}[family] in mapped.area.cells
