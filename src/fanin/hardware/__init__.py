"""From a circuit to LUTs, to Verilog, and through the tools that check it."""
