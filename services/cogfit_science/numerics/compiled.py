"""How cogfit compiles with Numba, and how compiled code calls a model's kernel.

Importing this module loads Numba, so it is imported only where and when it is needed.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.ccallback import CFunc
from numba.extending import intrinsic

from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.kernel_cache import KernelCache

_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}
_INTERNAL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_POINTER = types.CPointer(types.float64)


def entry[F: Callable[..., Any]](function: F) -> F:
    """A function that Python calls. It releases the GIL, so a worker's heartbeat goes on."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(F, dispatcher)


def internal[F: Callable[..., Any]](function: F) -> F:
    """A function that only compiled code calls."""
    return cast(F, numba.njit(**_OPTIONS, **_INTERNAL)(function))


def leaf[F: Callable[..., Any]](function: F) -> F:
    """An internal function that allocates nothing, and so is spared atomic reference counting.

    It must not return part of a counted array to a caller that counts.
    """
    return cast(F, numba.njit(_nrt=False, **_OPTIONS, **_INTERNAL)(function))


def inline[F: Callable[..., Any]](function: F) -> F:
    """A leaf that becomes part of its caller, whose loop can then vectorise."""
    return cast(F, numba.njit(_nrt=False, forceinline=True, **_OPTIONS, **_INTERNAL)(function))


def reduction[F: Callable[..., Any]](function: F) -> F:
    """An inlined leaf whose sums may be reordered, which a vectorised sum requires."""
    options = {**_OPTIONS, "fastmath": {"contract", "reassoc", "nsz"}}
    return cast(F, numba.njit(_nrt=False, forceinline=True, **options, **_INTERNAL)(function))


class Kernel:
    """A function of three arrays, passed as bare pointers, that returns a number.

    Compiled code reaches it by its address, so each method compiles, and caches, once for all models.
    """

    def __init__(self, function: Callable[[Floats, Floats, Floats], float]) -> None:
        self._function = function

    @cached_property
    def address(self) -> int:
        """The function is compiled, or loaded from the cache, when this is first read."""
        signature = (_POINTER, _POINTER, _POINTER), types.float64
        self._compiled = cast(Any, CFunc(self._function, signature, locals={}, options=dict(_OPTIONS)))
        self._compiled._cache = KernelCache(self._function)
        self._compiled.compile()
        return int(self._compiled.address)


kernel = Kernel


def _call(context: Any, address: Any, parameters: Any, data: Any, gradient: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = [
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[1:], arguments[1:], strict=True)
        ]
        function = ir.FunctionType(ir.DoubleType(), [pointer.type for pointer in pointers])
        return builder.call(builder.inttoptr(arguments[0], function.as_pointer()), pointers)

    return types.float64(address, parameters, data, gradient), generate


def _stack(context: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        memory = cgutils.alloca_once(builder, ir.DoubleType(), size=size.literal_value)
        memory.align = 64
        return memory

    return (_POINTER(size), generate) if isinstance(size, types.IntegerLiteral) else None


def _view(context: Any, data: Any, offset: Any, shape: Any) -> Any:
    kind = types.Array(types.float64, len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_array = isinstance(data, types.Array)
        start = context.make_array(data)(context, builder, arguments[0]).data if is_array else arguments[0]
        sizes, strides = cgutils.unpack_tuple(builder, arguments[2]), [context.get_constant(types.intp, 8)]
        for size in reversed(sizes[1:]):
            strides.insert(0, builder.mul(strides[0], size))
        array = context.make_array(kind)(context, builder)
        first = builder.gep(start, [arguments[1]])
        context.populate_array(array, data=first, shape=sizes, strides=strides, itemsize=strides[-1], meminfo=None)
        return array._getvalue()

    return kind(data, types.intp, types.UniTuple(types.intp, len(shape))), generate


def _select(context: Any, condition: Any, yes: Any, no: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(*arguments)

    return types.float64(types.boolean, types.float64, types.float64), generate


def _prefetch(context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        options = [ir.IntType(32)(option) for option in (0, 3, 1)]  # for reading, into every cache, as data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(option.type for option in options)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *options])

    return types.void(array, types.intp), generate


prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)
"""Start to load an array's element, by its flat index."""

select: Callable[[bool, float, float], float] = intrinsic(_select)
"""`yes if condition else no`, without a branch. A branch can become a masked store, which AVX2 does slowly."""

call: Callable[[int, Floats, Floats, Floats], float] = intrinsic(_call)
"""Call the kernel at an address."""

stack: Callable[[int], Floats] = intrinsic(prefer_literal=True)(_stack)
"""Scratch space of a constant size, which lasts until the calling function returns."""

view: Callable[[Floats, int, tuple[int, ...]], Floats] = intrinsic(_view)
"""Part of a kernel's data, from an offset, as an array. Numba's own `carray` is not open to leaves."""
