/* The driver's copy of every instruction, which unoptimised modules call. */
#include <fenv.h>

#define DEFINE_INSTRUCTIONS
#include "../instructions/approximate.h"
#include "../instructions/matrix.h"

double ptx_directed(Arithmetic operation, double a, double b, double c, u32 rounding) {
  /* Being volatile keeps the operation between the two changes of mode. */
  const volatile double x = a, y = b, z = c;
  fesetround(rounding == RZ ? FE_TOWARDZERO : rounding == RM ? FE_DOWNWARD : FE_UPWARD);
  const volatile double result = PTX_APPLY(operation, x, y, z, __builtin_fma, __builtin_sqrt);
  fesetround(FE_TONEAREST);
  return result;
}
