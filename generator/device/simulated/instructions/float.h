/* Floating-point instructions, on bit patterns. A narrow result is found as a double, which is exact or rounded to
 * odd, and is then rounded once. The host's own modes are never relied on. */
#pragma once
#include "integer.h"

typedef enum { F16, BF16, F32, F64 } Format;

/* An instruction's modifiers. FTZ does not apply to doubles. */
enum { RN, RZ, RM, RP, ROUNDING = 3, FTZ = 4, SAT = 8, RELU = 16, KEEP_NAN = 32, XORSIGN = 64, SATFINITE = 128 };

typedef enum { ADD, SUB, MUL, FMA, DIV, RECIPROCAL, ROOT } Arithmetic;

/* A comparison is the set of the outcomes for which it holds. */
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

/* The driver has this one, which changes the host's rounding mode for one operation. */
double ptx_directed(Arithmetic operation, double a, double b, double c, u32 rounding);

INSTRUCTION float ptx_float(u32 bits) {
  return (union {
           u32 bits;
           float value;
         }){bits}
      .value;
}

INSTRUCTION double ptx_double(u64 bits) {
  return (union {
           u64 bits;
           double value;
         }){bits}
      .value;
}

INSTRUCTION u32 ptx_float_bits(float value) {
  return (union {
           float value;
           u32 bits;
         }){value}
      .bits;
}

INSTRUCTION u64 ptx_double_bits(double value) {
  return (union {
           double value;
           u64 bits;
         }){value}
      .bits;
}

INSTRUCTION u32 ptx_fraction_bits(Format f) {
  return f == F16 ? 10 : f == BF16 ? 7 : f == F32 ? 23 : 52;
}

INSTRUCTION u64 ptx_sign(Format f) {
  return (u64)1 << (f == F64 ? 63 : f == F32 ? 31 : 15);
}

INSTRUCTION u64 ptx_least_normal(Format f) {
  return (u64)1 << ptx_fraction_bits(f);
}

INSTRUCTION u64 ptx_infinity(Format f) {
  return ptx_sign(f) - ptx_least_normal(f);
}

INSTRUCTION u64 ptx_one(Format f) {
  return ptx_infinity(f) >> 1 & ptx_infinity(f);
}

INSTRUCTION u64 ptx_nan(Format f) {
  return f == F64 ? 0xFFF8000000000000 : ptx_sign(f) - 1;
}

INSTRUCTION u64 ptx_magnitude(u64 a, Format f) {
  return a & (ptx_sign(f) - 1);
}

INSTRUCTION u32 ptx_is_nan(u64 a, Format f) {
  return ptx_magnitude(a, f) > ptx_infinity(f);
}

INSTRUCTION u64 ptx_flush(u64 a, Format f, u32 flags) {
  return flags & FTZ && f != F64 && !(a & ptx_infinity(f)) ? a & ptx_sign(f) : a;
}

INSTRUCTION double ptx_widen(u64 a, Format f, u32 flags) {
  a = ptx_flush(a, f, flags);
  if (f == F64) {
    return ptx_double(a);
  }
  if (f != F16) {
    return ptx_float(f == BF16 ? a << 16 : a);
  }
  const u64 size = ptx_magnitude(a, f);
  const double value = size < 0x400    ? (double)size * 0x1p-24
                       : size < 0x7C00 ? ptx_double((size + ((1023 - 15) << 10)) << 42)
                                       : ptx_double(size << 42 | ptx_infinity(F64));
  return a & ptx_sign(f) ? -value : value;
}

INSTRUCTION u32 ptx_rounds_away(u32 flags, u32 negative) {
  return (flags & ROUNDING) == (negative ? RM : RP);
}

/* Rounds to a format. FTZ flushes what would be below the normal range if the exponent had no limit. */
INSTRUCTION u64 ptx_narrow(double value, Format f, u32 flags) {
  if (f == F64) {
    return ptx_double_bits(value);
  }
  if (RARELY(value != value)) {
    return ptx_nan(f);
  }
  const u32 nearest = (flags & ROUNDING) == RN;
  if (f == F32 && nearest && !(flags & FTZ)) {
    return ptx_float_bits((float)value);
  }
  const u64 size = ptx_magnitude(ptx_double_bits(value), F64), sign = __builtin_signbit(value) ? ptx_sign(f) : 0;
  if (size == 0 || size == ptx_infinity(F64)) {
    return sign | (size ? ptx_infinity(f) : 0);
  }
  /* How many binades it is above the least normal one. */
  const s64 above = (s64)(size >> 52) - 1023 + (s64)(ptx_one(f) >> ptx_fraction_bits(f)) - 1;
  const s64 surplus = 52 - ptx_fraction_bits(f) + (above < 0 && !(flags & FTZ) ? -above : 0);
  const u32 dropped = surplus < 63 ? surplus : 63, away = ptx_rounds_away(flags, sign != 0);
  const u64 significand = (size & (ptx_least_normal(F64) - 1)) | ptx_least_normal(F64), unit = (u64)1 << dropped;
  const u64 bias = nearest ? unit / 2 - 1 + (significand >> dropped & 1) : away ? unit - 1 : 0;
  const u64 kept = (significand + bias) >> dropped;
  if (above < 0 && flags & FTZ) {
    return sign | (above == -1 && kept == 2 * ptx_least_normal(f) ? kept / 2 : 0);
  }
  const u64 bits = kept + (above < 0 ? 0 : (u64)above << ptx_fraction_bits(f));
  return sign | (bits < ptx_infinity(f) ? bits : ptx_infinity(f) - !(nearest || away));
}

/* Applies .sat, .relu and .satfinite. The first two turn -0 into +0. */
INSTRUCTION u64 ptx_limit(u64 a, Format f, u32 flags) {
  if (flags & SATFINITE && ptx_magnitude(a, f) == ptx_infinity(f)) {
    a--;
  }
  if (flags & SAT) {
    return a > ptx_infinity(f) ? 0 : a < ptx_one(f) ? a : ptx_one(f);
  }
  return flags & RELU && a & ptx_sign(f) && !ptx_is_nan(a, f) ? 0 : a;
}

/* A sum rounded to odd, whose zero has the sign that the rounding mode gives it. */
INSTRUCTION double ptx_sum_to_odd(double a, double b, u32 flags) {
  const double sum = a + b, from_b = sum - a, error = (a - (sum - from_b)) + (b - from_b);
  if (sum == 0) {
    return (flags & ROUNDING) == RM ? -(-a - b) : sum;
  }
  if (!(error < 0 || error > 0)) {
    return sum;
  }
  return ptx_double((ptx_double_bits(sum) - ((error < 0) != (sum < 0))) | 1);
}

#define PTX_APPLY(operation, x, y, z, fma, sqrt)                                                                       \
  (operation == ADD          ? x + y                                                                                   \
   : operation == SUB        ? x - y                                                                                   \
   : operation == MUL        ? x * y                                                                                   \
   : operation == FMA        ? fma(x, y, z)                                                                            \
   : operation == DIV        ? x / y                                                                                   \
   : operation == RECIPROCAL ? 1 / x                                                                                   \
                             : sqrt(x))

/* An operation on doubles hands on the payload of a NaN. */
INSTRUCTION u64 ptx_double_arithmetic(Arithmetic operation, u64 a, u64 b, u64 c, u32 flags) {
  const double x = ptx_double(a), y = ptx_double(b), z = ptx_double(c);
  const double result = flags & ROUNDING ? ptx_directed(operation, x, y, z, flags & ROUNDING)
                                         : PTX_APPLY(operation, x, y, z, __builtin_fma, __builtin_sqrt);
  if (RARELY(result != result)) {
    return (x != x ? a : y != y ? b : z != z ? c : ptx_nan(F64)) | ptx_least_normal(F64) / 2;
  }
  return ptx_double_bits(result);
}

/* An operand that the operation lacks is 0. */
INSTRUCTION u64 ptx_arithmetic(Arithmetic operation, u64 a, u64 b, u64 c, Format f, u32 flags) {
  if (f == F64) {
    return ptx_double_arithmetic(operation, a, b, c, flags);
  }
  if (f == F32 && !(flags & (ROUNDING | FTZ))) {
    const float x = ptx_float(a), y = ptx_float(b), z = ptx_float(c);
    const float result = PTX_APPLY(operation, x, y, z, __builtin_fmaf, __builtin_sqrtf);
    return ptx_limit(RARELY(result != result) ? ptx_nan(f) : ptx_float_bits(result), f, flags);
  }
  /* A product of floats is exact. A quotient or a root is never so near a float that a double could hide the gap. */
  const double x = ptx_widen(a, f, flags), y = ptx_widen(b, f, flags), z = ptx_widen(c, f, flags);
  const double result = operation == ADD   ? ptx_sum_to_odd(x, y, flags)
                        : operation == SUB ? ptx_sum_to_odd(x, -y, flags)
                        : operation == FMA ? ptx_sum_to_odd(x * y, z, flags)
                                           : PTX_APPLY(operation, x, y, z, __builtin_fma, __builtin_sqrt);
  return ptx_limit(ptx_narrow(result, f, flags), f, flags);
}

/* abs and neg. Neither is an operation on the bits of a NaN: a double's passes through, and any other is replaced. */
INSTRUCTION u64 ptx_change_sign(u64 a, u32 negates, Format f, u32 flags) {
  if (RARELY(ptx_is_nan(a, f))) {
    return f == F64 ? a : ptx_nan(f);
  }
  return negates ? ptx_flush(a, f, flags) ^ ptx_sign(f) : ptx_magnitude(ptx_flush(a, f, flags), f);
}

INSTRUCTION u32 ptx_compare(u32 outcomes, u64 a, u64 b, Format f, u32 flags) {
  const double x = ptx_widen(a, f, flags), y = ptx_widen(b, f, flags);
  return (outcomes & LESS && x < y) | (outcomes & EQUAL && x == y) | (outcomes & GREATER && x > y) |
         (outcomes & UNORDERED && __builtin_isunordered(x, y));
}

/* min and max, for which -0 is below +0. */
INSTRUCTION u64 ptx_extreme(u64 a, u64 b, u32 greatest, Format f, u32 flags) {
  const u64 sign = flags & XORSIGN ? (a ^ b) & ptx_sign(f) : 0;
  a = ptx_flush(flags & XORSIGN ? ptx_magnitude(a, f) : a, f, flags);
  b = ptx_flush(flags & XORSIGN ? ptx_magnitude(b, f) : b, f, flags);
  const u32 nans = ptx_is_nan(a, f) + ptx_is_nan(b, f);
  if (RARELY(nans)) {
    return nans == 2 || flags & KEEP_NAN ? ptx_nan(f) : (ptx_is_nan(a, f) ? b : a) | sign;
  }
  const u32 a_is_less = (a | b) & ptx_sign(f) ? a > b : a < b;
  return (a_is_less == greatest ? b : a) | sign;
}

INSTRUCTION double ptx_whole(double x, u32 flags) {
  switch (flags & ROUNDING) {
  case RN:
    return __builtin_rint(x);
  case RZ:
    return __builtin_trunc(x);
  case RM:
    return __builtin_floor(x);
  default:
    return __builtin_ceil(x);
  }
}

/* In a conversion, FTZ applies only to a float. */
INSTRUCTION u32 ptx_conversion_flags(Format f, u32 flags) {
  return f == F32 ? flags : flags & ~FTZ;
}

INSTRUCTION u64 ptx_convert(u64 a, Format from, Format to, u32 to_whole, u32 flags) {
  const double x = ptx_widen(a, from, ptx_conversion_flags(from, flags));
  return ptx_limit(ptx_narrow(to_whole ? ptx_whole(x, flags) : x, to, ptx_conversion_flags(to, flags)), to, flags);
}

INSTRUCTION u64 ptx_to_integer(u64 a, Format from, u32 bits, u32 is_signed, u32 flags) {
  const double x = ptx_whole(ptx_widen(a, from, ptx_conversion_flags(from, flags)), flags);
  if (RARELY(x != x)) {
    return from == F64 || bits == 64 ? (u64)1 << (bits - 1) : 0;
  }
  if (__builtin_fabs(x) < 0x1p63) {
    return ptx_saturate((s64)x, bits, is_signed);
  }
  return ptx_saturate(x < 0 ? -((s128)1 << 64) : x < 0x1p64 ? (s128)(u64)x : (s128)1 << 64, bits, is_signed);
}

INSTRUCTION u64 ptx_from_integer(u64 a, u32 is_signed, Format to, u32 flags) {
  const u32 negative = is_signed && (s64)a < 0;
  const u64 size = negative ? 0 - a : a;
  double value = (double)size;
  if (size >> 53 && to != F64) {
    value = (double)(size >> 11 | (size % 2048 != 0)) * 2048;
  } else if (size >> 53 && flags & ROUNDING) {
    const u32 away = ptx_rounds_away(flags, negative);
    value = ptx_double(ptx_double_bits(value) + (away && (u128)value < size) - (!away && (u128)value > size));
  }
  return ptx_limit(ptx_narrow(negative ? -value : value, to, flags & ~FTZ), to, flags);
}
