"""Uses pyopencl as its users do: arrays, its own math and reductions, and many small programs that print."""

import warnings

import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.clmath
import pyopencl.tools

warnings.simplefilter("error", cl.CompilerWarning)
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)

for kind, ulp in [(np.float32, 4), (np.float64, 4)]:
    x = np.linspace(-30, 30, 5000, dtype=kind)
    on_device = cl.array.to_device(queue, x)
    for name in ["sin", "exp"]:
        truth = getattr(np, name)(x.astype(np.longdouble)).astype(kind)
        np.testing.assert_array_max_ulp(getattr(cl.clmath, name)(on_device).get(), truth, ulp)

whole = cl.array.arange(queue, 1000, dtype=np.int32)
print("sum", cl.array.sum(whole).get(), flush=True)

# Shared virtual memory: the host and a kernel use one address, and so do copies and fills.
allocator = cl.tools.SVMAllocator(context, alignment=0, queue=queue)
shared = cl.array.arange(queue, 1000, dtype=np.int32, allocator=allocator)
shared[:10].fill(1)
print("shared", cl.array.sum(2 * shared.copy()).get(), shared.get()[10], flush=True)

# PoCL passes a global offset in 32 bits, and the ids may go past that.
ids = np.zeros(2, dtype=np.uint64)
in_place = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=ids)
program = cl.Program(context, "kernel void k(global ulong *p) { p[get_local_id(0)] = get_global_id(0); }").build()
cl.Kernel(program, "k")(queue, (2,), (2,), in_place, global_offset=(2**32 - 1,))
cl.enqueue_copy(queue, ids, in_place)
print("ids", *ids, flush=True)

for turn in range(3):
    program = cl.Program(context, f'kernel void k() {{ printf("turn %d\\n", {turn}); }}').build()
    cl.Kernel(program, "k")(queue, (1,), None).wait()
