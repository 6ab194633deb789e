"""All that raterwise asks of numba. Importing it takes as long as a small job."""

import builtins
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, event
from numba.extending import lower_builtin, type_callable

from raterwise import progress
from raterwise.engine.prefetch import prefetch
from raterwise.engine.scratch import scratch

CHECKED_NUMBA = ("0.68.",)
"""The releases whose private cache `_load_quickly` was tested with. Others use the public one."""


@cache
def _offer_allocator() -> None:
    from numba.core.runtime._nrt_python import c_helpers

    for name, address in c_helpers.items():
        binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


def _load_quickly(compiled: Any) -> None:
    """numba's own cache first prepares all that compiling needs: a third of a short run.

    Machine code that was saved needs only numba's memory allocator, unless it hashes text or
    recurses. Nor does it use the globals of the modules in which numba defines `np.empty`.
    """
    from numba.core.environment import Environment

    store = compiled._cache
    reduce = store._impl.reduce

    def without_module(environment: Any) -> Any:
        bare = Environment(vars(builtins))
        bare.env_name, bare.consts[:] = environment.env_name, environment.consts
        return bare

    def to_save(result: Any) -> Any:
        *rest, environments = reduce(result)
        return *rest, list(map(without_module, environments))

    def load_overload(signature: Any, context: Any) -> Any:
        _offer_allocator()
        with store._guard_against_spurious_io_errors():
            return store._load_overload(signature, context)

    store.load_overload, store._impl.reduce = load_overload, to_save


def _forget_stale(compiled: Any) -> None:
    """numba unpickles an old index before it checks its date, and a type in it may be gone.

    And two processes that save at the same moment can file one's code under the other's types.
    """
    store = compiled._cache
    load, flush = store.load_overload, store.flush

    def load_overload(signature: Any, context: Any) -> Any:
        try:
            saved = load(signature, context)
        except (AttributeError, ImportError):
            flush()
            return None
        return saved if saved and saved.signature.args == tuple(signature) else None

    store.load_overload = load_overload


def dispatcher(function: Callable[..., Any]) -> Any:
    """The function, to be compiled for each type of arguments unless the disk has that form."""
    # No kernel is called from C, and that entry point would only take time to compile.
    options: Any = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No folder can be written: compile on each run.
        return numba.njit(**options)(function)
    if numba.__version__.startswith(CHECKED_NUMBA):
        _load_quickly(compiled)
    with suppress(AttributeError):  # A release that keeps its cache elsewhere goes without.
        _forget_stale(compiled)
    return compiled


@type_callable(prefetch)
def _type_prefetch(_context: Any) -> Any:
    return lambda array, index: types.void(array, types.intp)


@lower_builtin(prefetch, types.Array, types.intp)
def _emit_prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
    hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
    address = builder.bitcast(builder.gep(data, [args[1]]), pointer)
    builder.call(hint, [address, flag(0), flag(3), flag(1)])  # To read, keep, and as data.
    return context.get_dummy_value()


@type_callable(scratch)
def _type_scratch(_context: Any) -> Any:
    return lambda sized: types.CPointer(types.float64)


@lower_builtin(scratch, types.Any)
def _emit_scratch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    number, (sized,) = context.get_value_type(types.float64), signature.args
    if isinstance(sized, types.BaseTuple):
        return cgutils.alloca_once(builder, number, len(sized))
    return builder.alloca(number, context.make_array(sized)(context, builder, args[0]).nitems)


class _Announcer(event.Listener):
    def on_start(self, _: event.Event) -> None:
        progress.say_compiling()

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
