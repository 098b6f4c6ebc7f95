"""The AXI4-Stream wrapper."""
