"""Compiling programs for any target, with no device, through a cache on disk."""

from kernrig.backends.compilers.driver import CompilePool, compile_program, require_compiler

__all__ = ["CompilePool", "compile_program", "require_compiler"]
