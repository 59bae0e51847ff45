// Small kernels for each feature of the language. The line above each gives its work-items, the words that its buffer
// holds before and after, and whatever it prints.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#ifdef __OPENCL_CPP_VERSION__
#define VERSION 300
#else
#define VERSION __OPENCL_C_VERSION__
#endif
#define ID get_local_id(0)

// 1: 0 => 300
kernel void device_version(global int *io) { io[0] = __OPENCL_VERSION__; }

inline int long_helper(int n) {
  int steps = 0;
  while (n != 1) n = n % 2 ? 3 * n + 1 : n / 2, steps++;
  for (int i = 0; i < 40; i++) steps += (int)cbrt((float)(n - 1) * i);
  return steps;
}
// 1: 6 7 27 => 8 16 111
kernel void inline_helper(global int *io) { io[0] = long_helper(io[0]), io[1] = long_helper(io[1]), io[2] = long_helper(io[2]); }

// 2: 1 2 => 11 12
kernel void callee(global int *io) { io[ID] += 10; }
// 2: 1 2 => 42 44
kernel void caller(global int *io) { callee(io), callee(io), io[ID] *= 2; }

// 4: 1 2 3 4 => 4 3 2 1
__attribute__((reqd_work_group_size(4, 1, 1))) kernel void local_array(global int *io) {
  local int near[4];
  near[ID] = io[ID];
  barrier(CLK_LOCAL_MEM_FENCE);
  io[ID] = near[3 - ID];
}

void take_turns(global int *__restrict io) {
  int before = io[0];
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (ID == 1) io[ID - 1] = before + 5;
  barrier(CLK_GLOBAL_MEM_FENCE);
}
// 2: 1 0 0 => 6 6 6
kernel void restricted(global int *__restrict io) {
  io[1 + ID] = io[0];
  take_turns(io);
  io[1 + ID] = io[0];
}

typedef struct { char tag; long big; short pair[2]; } Record;
typedef union { float real; uint bits; } Word;
enum Colour { RED, GREEN = 5, BLUE };
constant Record RECORDS[] = {{1, 1L << 40, {2, 3}}, {4, -5, {6, 7}}};
constant char NAME[] = "addrspace(4) @callee";
__attribute__((noinline)) Record changed(Record record) { record.pair[1] += record.tag; return record; }
// 1: 1 0 0 0 => 11 -5 127 58
kernel void aggregates(global int *io) {
  constant Record *from = RECORDS + io[0];
  Record copy = {from->tag, from->big, {from->pair[0], from->pair[1]}}, record = changed(copy);
  Word word;
  word.real = io[0];
  io[3] = BLUE + NAME[9 + io[0]], io[0] = record.pair[1], io[1] = record.big, io[2] = word.bits >> 23;
}

// 1: 3 0 0 => 3 34 12
kernel void control(global int *io) {
  int squares[8] = {0}, sum = 0;
  for (int i = 0; i < 8; i++) squares[i] = i * i;
  switch (io[0]) {
  case 0: sum = 1; break;
  case 1: sum = squares[io[1]]; break;
  case 2: sum = 7;
  case 3: sum += squares[io[0]];
  case 4: sum += squares[io[0] + 2]; break;
  case 5: goto end;
  }
  io[1] = sum;
end:
  do io[2] += 4; while (io[2] < 10);
}

// 1: 1 2 3 4 => 8 6 -1 3
kernel void vectors(global int *io) {
  int4 v = vload4(0, io);
  char3 narrow = convert_char3(v.wzy) * (char)2;
  v.even = (int2)(narrow.x, (v > 2).z), v.y = narrow.y, v.w = v.w > 3 ? shuffle(vload4(0, io), (uint2)(2, 0)).x : 0;
  vstore4(v, 0, io);
}

// 1: 15360 1073758208 0 0 => 1 0 2 2
kernel void wide_halves(global int *io) {
  float8 wide = __builtin_convertvector(*(global half8 *)io, float8);
  vstore4(convert_int4(wide.lo), 0, io);
}

// 1: 256 512 768 1024 0 => 1 2 3 4 0
kernel void unaligned_bytes(global int *io) {
  global uchar *p = (global uchar *)io + io[4] + 1;
  *(global uchar16 *)io = (uchar16)(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8], p[9], p[10], p[11], p[12], p[13], p[14], p[15]);
}

// 1: 7 -2 1 0 => -3 1 841 3141592
kernel void arithmetic(global int *io) {
  long a = io[0], b = io[1];
  io[3] = 4e6 * atan((double)io[2]), io[2] = 1000 * sin((float)io[2]) + (half)0.25f, io[0] = a / b, io[1] = (a << 33) % (b << 33) >> 33;
}

// 33: 0 0 => 33 32
kernel void old_atomics(global int *io) { atomic_inc(io), atomic_max(io + 1, (int)ID); }

// 2: 1 2 0 0 => 1 2 1 2
kernel void copies(global int *io) {
  local int near[2];
  event_t event = async_work_group_copy(near, io, 2, 0);
  wait_group_events(1, &event);
  io[2 + ID] = near[ID];
}

#if VERSION >= 120
static int hidden(int x) { return popcount(x); }
// 1: 7 => 3 "7 0.5 text 7,-1,2 8 1.5,2.5"
kernel void printing(global int *io) {
  printf("%d %g %s %v3hhd %ld %v2hlg", io[0], 0.5f, "text", (char3)((char)io[0], -1, 2), io[0] + 1L, (float2)(1.5f, 2.5f));
  io[0] = hidden(io[0]);
}
#endif

#if VERSION >= 200
global int counter = 40;
global int *global pointer = &counter;
__attribute__((noinline)) int read_any(int *p) { return *p + (to_global(p) != NULL); }
// 1: 1 => 48
kernel void generic_pointers(global int *io) {
  local int near;
  static global int kept;
  int own = 3;
  near = 2, kept = read_any(pointer);
  io[0] = read_any(io) + read_any(&near) + read_any(&own) + kept;
}

// 40: 0 0 0 => 780 40 32
kernel void collectives(global int *io) {
  io[0] = work_group_reduce_add((int)ID);
  atomic_fetch_add_explicit((global atomic_int *)io + 1, 1, memory_order_acq_rel, memory_scope_device);
  atomic_fetch_max((global atomic_int *)io + 2, sub_group_reduce_add(1));
}
#endif

#if VERSION == 200
// 1: 4 => 12
kernel void block(global int *io) {
  int factor = 3;
  int (^const scaled)(int) = ^(int x) { return x * factor; };
  io[0] = scaled(io[0]);
}
#endif

#ifdef __OPENCL_CPP_VERSION__
namespace shapes {
template <typename T, int N> struct Sum {
  T total;
  constexpr Sum(T start) : total(start) {}
  ~Sum() {}
  Sum &operator+=(const T &x) { total += N * x; return *this; }
};
}
// 1: 1 2 => 14 1
kernel void classes(global int *io) {
  shapes::Sum<int, 3> sum(5);
  auto add = [&](int x) { sum += x; };
  add(io[0]), add(io[1]);
  float whole;
  fract(1.5f * io[0], &whole);
  io[0] = sum.total, io[1] = whole;
}
#endif
