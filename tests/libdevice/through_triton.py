"""Prints the PTX of a Triton kernel that applies one function to each row of 128 values: LIBDEVICE fp32|fp64"""

import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.language.extra import libdevice


@triton.jit
def each(rows):
    at = rows + tl.arange(0, 128)
    tl.store(at, tl.sin(tl.load(at)))
    tl.store(at + 128, tl.log(tl.load(at + 128)))
    tl.store(at + 256, tl.erf(tl.load(at + 256)))
    tl.store(at + 384, libdevice.exp2(tl.load(at + 384)))
    tl.store(at + 512, libdevice.tanh(tl.load(at + 512)))
    tl.store(at + 640, libdevice.erfinv(tl.load(at + 640)))
    tl.store(at + 768, libdevice.j0(tl.load(at + 768)))
    tl.store(at + 896, libdevice.tgamma(tl.load(at + 896)))
    tl.store(at + 1024, libdevice.rcbrt(tl.load(at + 1024)))
    tl.store(at + 1152, libdevice.asin(tl.load(at + 1152)))
    tl.store(at + 1280, libdevice.erfcx(tl.load(at + 1280)))
    tl.store(at + 1408, libdevice.cospi(tl.load(at + 1408)))


source = triton.compiler.ASTSource(each, {"rows": "*" + sys.argv[2]})
options = {"extern_libs": {"libdevice": sys.argv[1]}, "ptx_version": 86}
print(triton.compile(source, target=GPUTarget("cuda", 90, 32), options=options).asm["ptx"])
