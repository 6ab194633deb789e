"""Room for a few numbers inside a kernel, which the compiler can keep in registers."""

from typing import Any

from numba import types
from numba.core.cgutils import alloca_once
from numba.extending import intrinsic


def _scratch(_typing: Any, sized: Any) -> Any:
    """As many floats as `sized`, from `compiled.unrolled`, is long. They can only be indexed.

    Unlike `np.empty`, they lie on the stack, where a write to an array cannot have changed them.
    Ask for them once, outside any loop.
    """

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        number = context.get_value_type(types.float64)
        if isinstance(sized, types.BaseTuple):
            return alloca_once(builder, number, len(sized))
        return builder.alloca(number, context.make_array(sized)(context, builder, args[0]).nitems)

    return types.CPointer(types.float64)(sized), generate


scratch: Any = intrinsic(_scratch)
