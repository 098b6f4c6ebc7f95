"""A Netlist as Verilog, with its wrapper and testbenches."""
