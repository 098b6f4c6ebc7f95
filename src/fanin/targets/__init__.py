"""The FPGA families. Each module holds all that differs for one."""
