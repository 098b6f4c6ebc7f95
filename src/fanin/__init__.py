"""Train neural networks for the hardware they will run on, and hand over that hardware, checked."""

import lazy_loader

# Imported on first use, so that `fanin --help` does not wait for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
