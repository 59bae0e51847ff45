/* The integer instructions that are more than a C operator. Operands arrive extended to 64 bits, as their type says. */
#pragma once
#include "machine.h"

INSTRUCTION s128 ptx_value(u64 x, u32 is_signed) {
  return is_signed ? (s128)(s64)x : (s128)x;
}

/* The nearest value that a type holds. */
INSTRUCTION u64 ptx_saturate(s128 x, u32 bits, u32 is_signed) {
  const s128 most = ((s128)1 << (bits - is_signed)) - 1, least = is_signed ? -most - 1 : 0;
  return (u64)(x < least ? least : x > most ? most : x);
}

INSTRUCTION u64 ptx_multiply_high(u64 a, u64 b, u32 bits, u32 is_signed) {
  return (u64)((u128)ptx_value(a, is_signed) * (u128)ptx_value(b, is_signed) >> bits);
}

/* The 48-bit product of the low 24 bits of each. */
INSTRUCTION u64 ptx_multiply_24(u64 a, u64 b, u32 is_signed) {
  return is_signed ? (u64)(((s64)(a << 40) >> 40) * ((s64)(b << 40) >> 40)) : (a & 0xFFFFFF) * (b & 0xFFFFFF);
}

/* Division by zero gives an unspecified value, and no fault. */
INSTRUCTION u64 ptx_divide(u64 a, u64 b, u32 is_signed) {
  if (b == 0) {
    return ~(u64)0;
  }
  return !is_signed ? a / b : (s64)b == -1 ? 0 - a : (u64)((s64)a / (s64)b);
}

INSTRUCTION u64 ptx_remainder(u64 a, u64 b, u32 is_signed) {
  return b ? a - b * ptx_divide(a, b, is_signed) : ~(u64)0;
}

/* a + b + carry, or a - b - carry, which leaves the carry or the borrow in `out`. */
INSTRUCTION u64 ptx_add_carrying(u64 a, u64 b, u32 carry, u32 subtracts, u32 bits, u32 *out) {
  const u128 x = a << (64 - bits) >> (64 - bits), y = b << (64 - bits) >> (64 - bits);
  const u128 sum = subtracts ? x - y - carry : x + y + carry;
  if (out) {
    *out = sum >> bits & 1;
  }
  return (u64)sum;
}

INSTRUCTION u64 ptx_shift_left(u64 a, u32 count) {
  return count < 64 ? a << count : 0;
}

INSTRUCTION u64 ptx_shift_right(u64 a, u32 count, u32 is_signed) {
  return is_signed ? (u64)((s64)a >> (count < 63 ? count : 63)) : count < 64 ? a >> count : 0;
}

INSTRUCTION u64 ptx_funnel_shift(u32 low, u32 high, u32 count, u32 left, u32 clamps) {
  const u64 both = (u64)high << 32 | low;
  const u32 by = clamps ? (count < 32 ? count : 32) : count & 31;
  return left ? both << by >> 32 : both >> by;
}

INSTRUCTION u32 ptx_leading_zeros(u64 a, u32 bits) {
  return a ? __builtin_clzll(a) - (64 - bits) : bits;
}

INSTRUCTION u64 ptx_reverse(u64 a, u32 bits) {
  u64 reversed = 0;
  for (u32 i = 0; i < bits; i++) {
    reversed = reversed << 1 | (a >> i & 1);
  }
  return reversed;
}

INSTRUCTION u32 ptx_find_top_bit(u64 a, u32 bits, u32 is_signed, u32 as_shift) {
  if (is_signed && (s64)a < 0) {
    a = ~a;
  }
  if (a == 0) {
    return 0xFFFFFFFF;
  }
  return as_shift ? ptx_leading_zeros(a, bits) : bits - 1 - ptx_leading_zeros(a, bits);
}

INSTRUCTION u64 ptx_low_bits(u32 count) {
  return ptx_shift_left(1, count) - 1;
}

INSTRUCTION u64 ptx_extract_field(u64 a, u8 position, u8 length, u32 is_signed) {
  const u64 shifted = ptx_shift_right(a, position, is_signed), field = ptx_low_bits(length);
  const u32 negative = is_signed && length && ptx_shift_right(shifted, length - 1, 1) & 1;
  return negative ? shifted | ~field : shifted & field;
}

INSTRUCTION u64 ptx_insert_field(u64 a, u64 into, u8 position, u8 length) {
  const u64 field = ptx_shift_left(ptx_low_bits(length), position);
  return (into & ~field) | (ptx_shift_left(a, position) & field);
}

/* The count or position of bmsk and szext. */
INSTRUCTION u32 ptx_up_to_32(u32 count, u32 clamps) {
  return clamps && count >= 32 ? 32 : count & 31;
}

INSTRUCTION u32 ptx_permute(u32 a, u32 b, u32 selectors) {
  u32 result = 0;
  for (u32 i = 0; i < 4; i++) {
    const u32 selector = selectors >> 4 * i;
    const s8 byte = (s8)(((u64)b << 32 | a) >> 8 * (selector & 7));
    result |= (u32)(u8)(selector & 8 ? byte >> 7 : byte) << 8 * i;
  }
  return result;
}

INSTRUCTION u32 ptx_truth_table(u32 a, u32 b, u32 c, u32 table) {
  u32 result = 0;
  for (u32 row = 0; row < 8; row++) {
    if (table >> row & 1) {
      result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    }
  }
  return result;
}

INSTRUCTION s64 ptx_lane(u32 word, u32 lane, u32 bits, u32 is_signed) {
  return (s64)ptx_extract_field(word, lane * bits, bits, is_signed);
}

/* The lanes of a, times as many bytes of b. */
INSTRUCTION u32 ptx_dot(u32 a, u32 b, u32 lanes, u32 a_is_signed, u32 b_is_signed) {
  s64 sum = 0;
  for (u32 i = 0; i < lanes; i++) {
    sum += ptx_lane(a, i, 32 / lanes, a_is_signed) * ptx_lane(b, i, 8, b_is_signed);
  }
  return (u32)sum;
}

/* The distance between each pair of lanes, in its lane or summed. */
INSTRUCTION u32 ptx_distances(u32 a, u32 b, u32 bits, u32 a_is_signed, u32 b_is_signed, u32 sums) {
  u32 result = 0;
  for (u32 i = 0; i < 32 / bits; i++) {
    const u32 distance = __builtin_llabs(ptx_lane(a, i, bits, a_is_signed) - ptx_lane(b, i, bits, b_is_signed));
    result += sums ? distance : (distance & ptx_low_bits(bits)) << i * bits;
  }
  return result;
}

/* b, then a, each saturated, and then what fits of c. */
INSTRUCTION u64 ptx_pack(s32 a, s32 b, u64 c, u32 bits, u32 is_signed) {
  const u64 field = ptx_low_bits(bits);
  return (c << bits | (ptx_saturate(a, bits, is_signed) & field)) << bits | (ptx_saturate(b, bits, is_signed) & field);
}
