"""The array type and the kernel decorator that all numerical code shares."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numpy as np

type Array = np.ndarray[Any, np.dtype[Any]]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk.

    Kernels check no bounds. To call a kernel of another file, import it by its own name.
    """
    import numba

    compiled = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "nsz"})(function)
    # With no source or nowhere to write, each process compiles afresh.
    with suppress(OSError, RuntimeError):
        # Numba watches only this kernel's file, but it names a cache entry after the function.
        function.__qualname__ += _imported_digest(function)
        compiled.enable_caching()
    return cast(Function, compiled)


def _imported_digest(function: Callable[..., Any]) -> str:
    """Of the files whose kernels this one's file imports. Their names carry their own digests."""
    kernels = [own.py_func for own in function.__globals__.values() if hasattr(own, "py_func")]
    others = [own for own in kernels if own.__module__ != function.__module__]
    texts = [Path(f.__code__.co_filename).read_bytes() + f.__qualname__.encode() for f in others]
    return f"_{zlib.crc32(b''.join(texts)):x}"
