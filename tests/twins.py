"""Run every kernel both interpreted and compiled, and compare. As a plugin: `-p tests.twins`."""

import copy
import threading
from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pytest

from raterwise.engine.compiled import Kernel
from raterwise.engine.interpreted import INTERPRETERS, arrays_in

_MOST_BYTES = 200_000


def assert_same(ours, theirs, name):
    assert isinstance(ours, type(theirs)) or ours == theirs, name
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, name)
    elif isinstance(theirs, np.ndarray) and theirs.dtype.names:
        assert ours.dtype.type is theirs.dtype.type, name
        for field in theirs.dtype.names:
            assert_same(ours[field], theirs[field], name)
    else:
        np.testing.assert_array_equal(ours, theirs, name, strict=True)


@contextmanager
def compared(most_calls):
    """Gives how often each kernel was compared, and what any could not be interpreted for."""
    calls, refusals, lock = Counter(), {}, threading.Lock()

    def both(kernel, *args):
        name = f"{kernel.__module__}.{kernel.__name__}"
        size = sum(array.nbytes for array in arrays_in(args))
        if calls[name] >= most_calls or size > _MOST_BYTES:
            return kernel.compiled(*args)
        calls[name] += 1
        copies = [copy.deepcopy(args) for _ in INTERPRETERS]
        theirs, errors = kernel.compiled(*args), []
        for interpreter, own in zip(INTERPRETERS, copies, strict=True):
            try:
                ours = interpreter.attempt(kernel.function, own, 10)
            except Exception as error:
                errors.append(error)
            else:
                assert_same((ours, own), (theirs, args), name)
        if len(errors) == len(INTERPRETERS):
            refusals[name] = errors
        return theirs

    def alone(kernel, *args):
        with lock:
            return both(kernel, *args)

    with patch.object(Kernel, "__call__", alone):
        yield calls, refusals


@pytest.fixture(autouse=True)
def twins():
    with compared(3) as (_, refusals):
        yield
    for name, error in refusals.items():
        print(f"{name} was not interpreted: {error!r}")
