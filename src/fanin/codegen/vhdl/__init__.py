"""The core in VHDL, from the same modules as the Verilog."""
