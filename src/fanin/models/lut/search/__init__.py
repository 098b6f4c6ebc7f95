"""Refitting tables one at a time: the kernels, and the state that they work on."""
