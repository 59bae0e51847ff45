/* The matrix instructions of a warp, and the 8-bit floats that feed them.
 * In each fragment a lane holds neighbouring elements of one row: lane / 4 is the row, and lane % 4 the place in it. */
#pragma once
#include "float.h"
#include "memory.h"

INSTRUCTION u32 ptx_from_lane(Thread *t, u32 value, u32 lane, u32 line) {
  return (u32)ptx_warp(t, SHUFFLE_IDX, ~0u, value, lane, 31, line);
}

/* One 8 x 8 matrix of ldmatrix. Eight lanes, from `first` on, have the address of a row each. */
INSTRUCTION u32 ptx_load_matrix(Thread *t, Space space, u64 address, u32 first, u32 transposed, u32 line) {
  u32 pair = 0;
  for (u32 half = 0; half < 2; half++) {
    const u32 along = t->laneid % 4 * 2 + half, across = t->laneid / 4;
    const u32 owner = first + (transposed ? along : across);
    const u64 row = ptx_from_lane(t, address, owner, line) | (u64)ptx_from_lane(t, address >> 32, owner, line) << 32;
    const u8 *at = ptx_reach(t, space, row, 16, READ, line);
    pair |= (u32)((const stored16 *)at)[transposed ? across : along] << 16 * half;
  }
  /* No lane goes on to write until all have read. */
  ptx_warp(t, WARP_BARRIER, ~0u, 0, 0, 0, line);
  return pair;
}

/* Adds a 16 x 8 part of A times an 8 x 8 part of B to the lane's four sums. PTX leaves their rounding unspecified. */
INSTRUCTION void ptx_multiply_matrices(Thread *t, double *sums, u32 upper, u32 lower, u32 b, Format f, u32 line) {
  for (u32 place = 0; place < 4; place++) {
    const u32 row = t->laneid / 4 * 4 + place, column = t->laneid % 4 * 8 + place;
    const u32 rows[2] = {ptx_from_lane(t, upper, row, line), ptx_from_lane(t, lower, row, line)};
    const u32 columns[2] = {ptx_from_lane(t, b, column, line), ptx_from_lane(t, b, column + 4, line)};
    for (u32 at = 0; at < 4; at++) {
      for (u32 shift = 0; shift < 32; shift += 16) {
        sums[at] += ptx_widen((u16)(rows[at / 2] >> shift), f, 0) * ptx_widen((u16)(columns[at % 2] >> shift), f, 0);
      }
    }
  }
}

/* e5m2 is the high byte of a half. e4m3 has no infinity, and only its greatest magnitude is NaN. */
INSTRUCTION double ptx_widen_byte(u32 a, u32 fraction_bits) {
  if (fraction_bits == 2) {
    return ptx_widen(a << 8, F16, 0);
  }
  return (a & 0x7F) == 0x7F ? __builtin_nan("") : ptx_widen((a & 0x80) << 8 | (a & 0x7F) << 7, F16, 0) * 256;
}

/* To nearest even, and no further than the greatest finite value. */
INSTRUCTION u32 ptx_narrow_to_byte(double value, u32 fraction_bits, u32 flags) {
  if (value != value) {
    return 0x7F;
  }
  const u32 greatest = fraction_bits == 2 ? 0x7B : 0x7E;
  u32 size = 0;
  while (size < greatest) {
    const double middle = (ptx_widen_byte(size, fraction_bits) + ptx_widen_byte(size + 1, fraction_bits)) / 2;
    if (__builtin_fabs(value) < middle || (__builtin_fabs(value) == middle && size % 2 == 0)) {
      break;
    }
    size++;
  }
  return !__builtin_signbit(value) ? size : flags & RELU ? 0 : size | 0x80;
}
