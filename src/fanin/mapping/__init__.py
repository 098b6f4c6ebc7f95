"""From a Circuit to a Netlist of known area."""
