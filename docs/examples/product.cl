// One warp finds the 16 x 8 product of A, which is 16 x 16, and B, which is 16 x 8. All three are stored by rows.
kernel void product(global const uint4 *a, global const uint4 *b, global float2 *out) {
  local uint4 near_a[32], near_b[16];
  uint lane = get_local_id(0);
  copy_async(near_a + lane, a + lane, 16);
  if (lane < 16) copy_async(near_b + lane, b + lane, 16);
  wait_for_copies(0);
  barrier(CLK_LOCAL_MEM_FENCE);

  half8 part_of_a = as_half8(load_matrices4(near_a + lane % 16 * 2 + lane / 16));
  half4 part_of_b = as_half4(load_matrices2_transposed(near_b + lane % 16));
  float4 sums = mma_m16n8k16(part_of_a, part_of_b, 0.0f);
  out[lane] = sums.lo;
  out[lane + 32] = sums.hi;
}
