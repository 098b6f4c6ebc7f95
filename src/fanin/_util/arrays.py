"""The array type and the kernel decorator that all numerical code shares."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk.

    Kernels check no bounds. They call only helpers from their own file, because Numba's cache
    does not notice a change in another.
    """
    import numba

    compiled = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "nsz"})(function)
    # With nowhere to write, each process compiles afresh.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)
