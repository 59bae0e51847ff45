"""Compiles NVVM IR from standard input as Numba does, and prints the PTX: LIBNVVM LIBDEVICE OPTION..."""

import sys
from ctypes import CDLL, byref, c_char_p, c_size_t, c_void_p, create_string_buffer
from pathlib import Path

nvvm = CDLL(sys.argv[1])
library = Path(sys.argv[2]).read_bytes()
options = [option.encode() for option in sys.argv[3:]]
kernels = sys.stdin.buffer.read()
program = c_void_p()


def fetch(what):
    size = c_size_t()
    getattr(nvvm, f"nvvmGet{what}Size")(program, byref(size))
    text = create_string_buffer(size.value)
    getattr(nvvm, f"nvvmGet{what}")(program, text)
    return text.value.decode()


def check(status):
    if status:
        sys.exit(f"libNVVM failed with {status}: {fetch('ProgramLog')}")


check(nvvm.nvvmCreateProgram(byref(program)))
check(nvvm.nvvmAddModuleToProgram(program, kernels, c_size_t(len(kernels)), None))
check(nvvm.nvvmLazyAddModuleToProgram(program, library, c_size_t(len(library)), None))
check(nvvm.nvvmCompileProgram(program, len(options), (c_char_p * len(options))(*options)))
print(fetch("CompiledResult"))
