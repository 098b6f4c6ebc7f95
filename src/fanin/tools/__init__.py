"""Drivers for outside programs: simulators, Yosys and nextpnr."""
