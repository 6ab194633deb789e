"""A hint to the processor, for kernels that read a large table at the rows of random raters."""

from typing import Any

AHEAD = 12
"""How many ratings ahead to ask, so that the memory has arrived when it is needed."""


def prefetch(array: Any, index: Any) -> None:
    """Start loading the element at a flat index of a C-contiguous array. It cannot fail.

    Only compiled code does anything here: see `machine_code`.
    """
