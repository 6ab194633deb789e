"""Working space for a kernel's inner loops."""

from collections.abc import Sized
from typing import Any

import numpy as np


def scratch(sized: Sized) -> Any:
    """As many floats as `sized`, from `compiled.unrolled`, is long. They can only be indexed.

    In machine code they lie on the stack, where a write to an array cannot have changed them.
    Ask for them once, outside any loop.
    """
    return np.empty(len(sized))
