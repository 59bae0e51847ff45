"""Uses pyopencl as its users do: arrays, its own math and reductions, and many small programs that print."""

import warnings

import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.clmath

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

for turn in range(3):
    program = cl.Program(context, f'kernel void k() {{ printf("turn %d\\n", {turn}); }}').build()
    cl.Kernel(program, "k")(queue, (1,), None).wait()
