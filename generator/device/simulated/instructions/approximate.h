/* The approximate instructions. The .ftz forms of rcp, sqrt, rsqrt, ex2 and lg2 look up an estimate for the
 * argument's significand, and apply the exponent themselves. A word is a float, or the high half of a double. */
#pragma once
#include "float.h"

typedef struct {
  enum { ZERO, NORMAL, INFINITE, INVALID } kind;

  u32 sign, fraction;
  s32 exponent;
} Parts;

enum { INVALID_WORD = 0x7FFFFFFF };

INSTRUCTION u32 ptx_word_width(Format f) {
  return f == F64 ? 20 : 23;
}

INSTRUCTION s32 ptx_word_bias(Format f) {
  return f == F64 ? 1023 : 127;
}

INSTRUCTION u32 ptx_infinite_word(Format f) {
  return (u32)(2 * ptx_word_bias(f) + 1) << ptx_word_width(f);
}

INSTRUCTION Parts ptx_split(u32 word, Format f) {
  const u32 width = ptx_word_width(f);
  Parts parts = {NORMAL, word >> 31 << 31, word % (1u << width), (s32)(word << 1 >> 1 >> width) - ptx_word_bias(f)};
  if (parts.exponent == -ptx_word_bias(f)) {
    parts.kind = ZERO;
  }
  if (parts.exponent > ptx_word_bias(f)) {
    parts.kind = parts.fraction ? INVALID : INFINITE;
  }
  return parts;
}

/* A positive value times 2^n, flushed or overflowed. */
INSTRUCTION u32 ptx_times_power(u32 word, s32 n, Format f) {
  const u32 width = ptx_word_width(f);
  const s32 biased = (s32)(word >> width) + n;
  if (biased > 2 * ptx_word_bias(f)) {
    return ptx_infinite_word(f);
  }
  return biased > 0 ? (u32)biased << width | word % (1u << width) : 0;
}

/* The true value that an entry of a table stands for. */
INSTRUCTION double ptx_true_entry(Table table, u32 index, Format f) {
  const u32 width = ptx_word_width(f);
  const double significand = 1 + (double)(index % (1u << width)) / (1u << width);
  const double x = index >> width ? 2 * significand : significand;
  switch (table) {
  case RCP:
  case RCP64:
    return 1 / x;
  case RSQRT:
  case RSQRT64:
    return 1 / __builtin_sqrt(x);
  case SQRT:
    return __builtin_sqrt(x);
  case EX2:
    return __builtin_exp2(x);
  default:
    return __builtin_log2(x / 2);
  }
}

/* What an sm_90 GPU gave, or the true value rounded in one direction. */
INSTRUCTION u32 ptx_entry(Table table, u32 index, Format f, Estimates e) {
  if (e == RECORDED) {
    return ptx_tables[table][index];
  }
  const double value = ptx_true_entry(table, index, f);
  if (f == F32) {
    return ptx_narrow(value, F32, e == ROUNDED_UP ? RP : RM);
  }
  return (ptx_double_bits(value) + (e == ROUNDED_UP ? 0xFFFFFFFF : 0)) >> 32;
}

/* The tables run from 1 to 2. */
INSTRUCTION u32 ptx_reciprocal_word(Table table, u32 word, Format f, Estimates e) {
  const Parts x = ptx_split(word, f);
  switch (x.kind) {
  case NORMAL:
    return x.sign | ptx_times_power(ptx_entry(table, x.fraction, f, e), -x.exponent, f);
  case ZERO:
    return x.sign | ptx_infinite_word(f);
  case INFINITE:
    return x.sign;
  default:
    return INVALID_WORD;
  }
}

/* The tables run from 1 to 4. */
INSTRUCTION u32 ptx_root_word(Table table, u32 word, Format f, Estimates e) {
  const Parts x = ptx_split(word, f);
  const u32 inverse = table != SQRT;
  if (x.kind == ZERO) {
    return x.sign | (inverse ? ptx_infinite_word(f) : 0);
  }
  if (x.sign || x.kind == INVALID) {
    return INVALID_WORD;
  }
  if (x.kind == INFINITE) {
    return inverse ? 0 : word;
  }
  const s32 odd = x.exponent & 1, half = (x.exponent - odd) / 2;
  return ptx_times_power(ptx_entry(table, (odd << ptx_word_width(f)) + x.fraction, f, e), inverse ? -half : half, f);
}

/* The table runs from 1 to 2. */
INSTRUCTION u32 ptx_ex2_word(u32 word, Estimates e) {
  const Parts x = ptx_split(word, F32);
  if (x.kind == INVALID) {
    return INVALID_WORD;
  }
  if (x.exponent >= 7) {
    return x.sign ? 0 : ptx_infinite_word(F32);
  }
  /* The hardware cuts the magnitude to 23 fraction bits, and negates a fraction by complementing it. */
  const u32 cut = x.exponent < -23 ? 0 : (u64)(x.fraction + (1 << 23)) << (x.exponent + 23) >> 23;
  const s32 whole = cut >> 23, part = cut % (1 << 23);
  if (x.sign && part) {
    return ptx_times_power(ptx_entry(EX2, (1 << 23) - 1 - part, F32, e), -whole - 2, F32);
  }
  return ptx_times_power(ptx_entry(EX2, part, F32, e), (x.sign ? -whole : whole) - 1, F32);
}

/* The table runs from 1/2 to 2. */
INSTRUCTION u32 ptx_lg2_word(u32 word, Estimates e) {
  const Parts x = ptx_split(word, F32);
  if (x.kind == ZERO) {
    return ptx_sign(F32) | ptx_infinity(F32);
  }
  if (x.sign || x.kind == INVALID) {
    return INVALID_WORD;
  }
  if (x.kind == INFINITE) {
    return word;
  }
  /* The whole part and the table's part have one sign, and their sum is rounded toward zero. */
  const s32 upper = x.exponent >= 0, whole = x.exponent + !upper;
  const u32 part = ptx_entry(LG2, (upper << 23) + x.fraction, F32, e);
  return whole ? ptx_narrow((double)ptx_float(part) + whole, F32, RZ) : part;
}

/* Without .ftz, each form below scales its argument into the range of the recorded one, and the result back. */
INSTRUCTION u32 ptx_scale(u32 a, float by, u32 flags) {
  return by == 1 ? a : ptx_arithmetic(MUL, a, ptx_float_bits(by), 0, F32, flags);
}

INSTRUCTION u32 ptx_is_tiny(u32 a, u32 flags) {
  return !(flags & FTZ) && !(a & ptx_infinity(F32));
}

INSTRUCTION u32 ptx_is_huge(u32 a) {
  return __builtin_fabsf(ptx_float(a)) > 0x1p126f;
}

INSTRUCTION u32 ptx_rcp(u32 a, u32 flags, Estimates e) {
  const float by = ptx_is_tiny(a, flags) ? 0x1p24f : !(flags & FTZ) && ptx_is_huge(a) ? 0.25f : 1;
  return ptx_scale(ptx_reciprocal_word(RCP, ptx_scale(a, by, 0), F32, e), by, 0);
}

INSTRUCTION u32 ptx_sqrt(u32 a, u32 flags, Estimates e) {
  const float by = ptx_is_tiny(a, flags) ? 0x1p12f : 1;
  return ptx_scale(ptx_root_word(SQRT, ptx_scale(a, by * by, 0), F32, e), 1 / by, 0);
}

/* sqrt.approx on a GPU that has no such instruction. */
INSTRUCTION u32 ptx_composed_sqrt(u32 a, u32 flags, Estimates e) {
  const float by = ptx_is_tiny(a, flags) ? 0x1p12f : 1;
  const u32 inverse = ptx_root_word(RSQRT, ptx_scale(a, by * by, 0), F32, e);
  return ptx_scale(ptx_reciprocal_word(RCP, inverse, F32, e), 1 / by, 0);
}

INSTRUCTION u32 ptx_rsqrt(u32 a, u32 flags, Estimates e) {
  const float by = ptx_is_tiny(a, flags) ? 0x1p12f : 1;
  return ptx_scale(ptx_root_word(RSQRT, ptx_scale(a, by * by, 0), F32, e), by, 0);
}

INSTRUCTION u32 ptx_ex2(u32 a, u32 flags, Estimates e) {
  if (flags & FTZ || !(ptx_float(a) < -126)) {
    return ptx_ex2_word(a, e);
  }
  const u32 root = ptx_ex2_word(ptx_scale(a, 0.5f, 0), e);
  return ptx_arithmetic(MUL, root, root, 0, F32, 0);
}

INSTRUCTION u32 ptx_lg2(u32 a, u32 flags, Estimates e) {
  if (!ptx_is_tiny(a, flags)) {
    return ptx_lg2_word(a, e);
  }
  return ptx_arithmetic(SUB, ptx_lg2_word(ptx_scale(a, 0x1p24f, 0), e), ptx_float_bits(24), 0, F32, 0);
}

/* div.full, and div.approx, which gives 0 for a huge divisor. */
INSTRUCTION u32 ptx_quotient(u32 a, u32 b, u32 full, u32 flags, Estimates e) {
  const float by = ptx_is_tiny(b, flags) ? 0x1p24f : full && ptx_is_huge(b) ? 0.25f : 1;
  return ptx_arithmetic(MUL, ptx_scale(a, by, flags), ptx_rcp(ptx_scale(b, by, flags), FTZ, e), 0, F32, flags);
}

/* Not recorded. The hardware first turns radians into turns, in a float, which is most of its error. */
INSTRUCTION double ptx_angle(u32 a) {
  const u32 turns = ptx_arithmetic(MUL, a, ptx_float_bits(0x1.45f306p-3f), 0, F32, RZ);
  return ptx_widen(turns, F32, FTZ) * 0x1.921fb54442d18p2;
}
