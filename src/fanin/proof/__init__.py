"""Proving that Verilog equals a Circuit on every input. Nothing here comes from the mapper."""
