"""A diluted memory as a co-processor on AXI4-Lite: its Verilog, image, driver and checks."""
