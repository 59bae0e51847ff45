/* What a warp instruction gives each lane, once all of them have called it. */
#include "driver.h"

static const u64 PREDICATE = (u64)1 << 32;

/* `c` holds the farthest lane that may be read, and from bit 8 a mask that cuts the warp into segments. */
static u64 shuffle(const WarpCall calls[WARP_SIZE], u32 present, s32 lane) {
  const WarpCall *call = &calls[lane];
  const s32 b = call->b & 31, segment = call->c >> 8 & 31, first = lane & segment,
            limit = first | (call->c & 31 & ~segment);
  const s32 source = call->operation == SHUFFLE_UP     ? lane - b
                     : call->operation == SHUFFLE_DOWN ? lane + b
                     : call->operation == SHUFFLE_BFLY ? lane ^ b
                                                       : first | (b & ~segment);
  if (call->operation == SHUFFLE_UP ? source < limit : source > limit) {
    return (u32)call->a;
  }
  return PREDICATE | (present >> source & 1 ? (u32)calls[source].a : UNWRITTEN * 0x01010101u);
}

/* Operands are extended to 64 bits as their type says, so one signed comparison serves both types. */
static s64 combine(WarpOperation operation, s64 x, s64 y) {
  switch (operation) {
  case REDUX_ADD:
    return x + y;
  case REDUX_MIN:
    return x < y ? x : y;
  case REDUX_MAX:
    return x > y ? x : y;
  case REDUX_AND:
    return x & y;
  case REDUX_OR:
    return x | y;
  default:
    return x ^ y;
  }
}

static u32 reduce(const WarpCall calls[WARP_SIZE], u32 present) {
  const WarpCall *first = &calls[__builtin_ctz(present)];
  s64 total = (s64)first->a;
  while (present &= present - 1) {
    total = combine(first->operation, total, (s64)calls[__builtin_ctz(present)].a);
  }
  return (u32)total;
}

static u32 lanes_with(const WarpCall calls[WARP_SIZE], u32 present, u64 value) {
  u32 lanes = 0;
  for (u32 lane = 0; lane < WARP_SIZE; lane++) {
    lanes |= (u32)(calls[lane].a == value) << lane;
  }
  return lanes & present;
}

u64 warp_result(const WarpCall calls[WARP_SIZE], u32 present, u32 lane) {
  switch (calls[lane].operation) {
  case WARP_BARRIER:
    return 0;
  case SHUFFLE_UP:
  case SHUFFLE_DOWN:
  case SHUFFLE_BFLY:
  case SHUFFLE_IDX:
    return shuffle(calls, present, (s32)lane);
  case VOTE_ALL:
    return lanes_with(calls, present, 1) == present;
  case VOTE_ANY:
    return lanes_with(calls, present, 1) != 0;
  case VOTE_UNI:
    return lanes_with(calls, present, calls[lane].a) == present;
  case VOTE_BALLOT:
    return lanes_with(calls, present, 1);
  case MATCH_ANY:
    return lanes_with(calls, present, calls[lane].a);
  case MATCH_ALL:
    return lanes_with(calls, present, calls[lane].a) == present ? PREDICATE | present : 0;
  default:
    return reduce(calls, present);
  }
}
