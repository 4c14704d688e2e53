"""Numba, set up for kernels: a disk cache that cannot fail, and a quicker compilation.

Importing this module imports Numba, so `jit` does it only when a kernel is to run compiled.
"""

import gc
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core import caching, cgutils, codegen, compiler, serialize, targetconfig
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, overload, register_jitable

# Kernels allocate nothing, so they need none of Numba's reference counting, which threads fight over.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class _KernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Optimised once. Numba's two earlier rounds are there to remove reference counting."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"  # which lets LLVM drop the arguments that a helper never reads
        # Most loops here are short. Unrolled, they take longer to compile and to run.
        tuning = binding.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        tuning.loop_unrolling = tuning.loop_interleaving = False
        builder = binding.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _HelperLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Only ever linked into kernels. Numba would make machine code for a helper and again for each caller."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


def _pipeline(library: type) -> type:
    class Pipeline(compiler.Compiler):  # type: ignore[misc]
        def compile_extra(self, function: Callable[..., Any]) -> Any:
            self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
            return super().compile_extra(function)

        def define_pipelines(self) -> Any:
            # A helper is compiled again for each set of flags that its callers have, so all show the same.
            shown = targetconfig.ConfigStack().top()
            shown.forceinline, shown.release_gil, shown.no_cpython_wrapper = False, False, True
            return super().define_pipelines()

    return Pipeline


_HELPER_OPTIONS = {"pipeline_class": _pipeline(_HelperLibrary), **_OPTIONS}


def register(helper: Callable[..., Any], inlined: bool) -> None:
    register_jitable(forceinline=inlined, **_HELPER_OPTIONS)(helper)


def replace_primitives(u: Any, int64: Any, lowest_bit: Any, prefetch: Any) -> None:
    """Give the compiled forms of `jit`'s functions of these names."""
    compiled_as = partial(overload, jit_options={"forceinline": True, **_HELPER_OPTIONS})
    compiled_as(u)(lambda number: lambda number: numba.uint64(number))
    compiled_as(int64)(lambda number: lambda number: numba.int64(number))
    compiled_as(lowest_bit)(lambda number: lambda number: numba.int64(trailing_zeros(number)))
    compiled_as(prefetch)(lambda array, index: lambda array, index: _prefetch(array, index))


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cell = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        # For reading, into every level of the cache, as data.
        given = [builder.bitcast(cell, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in given])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given)
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


def dispatcher(function: Callable[..., Any], announce: Callable[[bool], None]) -> Any:
    """The compiled function. Before any compiling, `announce` is told whether the result can be kept."""
    compiled = numba.njit(nogil=True, pipeline_class=_pipeline(_KernelLibrary), **_OPTIONS)(function)
    cache, compile_now = disk_cache(function), compiled._compiler.compile
    compiled._cache = cache or compiled._cache

    def compile_quickly(*signature: Any) -> Any:
        announce(cache is not None)
        # Numba makes millions of objects that stay alive, and collecting them would take a tenth longer.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return compile_now(*signature)
        finally:
            if was_collecting:
                gc.enable()

    compiled._compiler.compile = compile_quickly
    return compiled


class _ChecksummedCode(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Damaged machine code would crash the process, or give wrong answers."""

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(compiled))
        return zlib.crc32(content), content

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, content = stored
        return super().rebuild(context, pickle.loads(content)) if zlib.crc32(content) == checksum else None


class _OptionalCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _ChecksummedCode

    def load_overload(self, types: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(types, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None
        # After a failed write, the index may point at the code for other argument types.
        return compiled if compiled and compiled.signature.args == tuple(types) else None

    def save_overload(self, types: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(types, compiled)


def disk_cache(function: Callable[..., Any]) -> Any:
    """Numba's cache for a function, with every failure made a miss. None where no folder is writable."""
    try:
        return _OptionalCache(function)
    except (RuntimeError, OSError):
        return None
