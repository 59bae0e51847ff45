#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

{{ returns }} {{ name }}_callee({{ params }}) __asm__("{{ symbol }}");

kernel void {{ name }}(global const char *in, global char *out, int threads, int rounds, ulong step) {
  int i = __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x();
{%- for array in arrays %}
  {{ array[0].bits }} input{{ loop.index0 }}[{{ array.len() }}][{{ calls }}];
  global const {{ array[0].bits }} *from{{ loop.index0 }} = (global const void *)(in + {{ array[0].offset }}l * threads);
  for (int k = 0; k < {{ array.len() }}; k++)
    for (int j = 0; j < {{ calls }}; j++) input{{ loop.index0 }}[k][j] = from{{ loop.index0 }}[({{ calls }} * k + j) * threads + i];
{%- endfor %}
{%- for result in results %}
  {{ result.bits }} sum{{ loop.index0 }} = 0;
{%- endfor %}
#pragma unroll 1
  for (int turn = 0; turn < rounds; turn++) {
#pragma unroll
    for (int j = 0; j < {{ calls }}; j++) {
{%- for result in results %}
      {{ result.ty }} result{{ loop.index0 }} = 0;
{%- endfor %}
      {{ call }};
{%- for bits in result_bits %}
      sum{{ loop.index0 }} ^= {{ bits }};
{%- endfor %}
{%- for array in arrays %}
      for (int k = 0; k < {{ array.len() }}; k++) input{{ loop.index0 }}[k][j] += ({{ array[0].word }})step;
{%- endfor %}
    }
  }
{%- for result in results %}
  ((global {{ result.bits }} *)(out + {{ result.offset }}l * threads))[i] = sum{{ loop.index0 }};
{%- endfor %}
}

{%- if calls_once %}

kernel void {{ name }}_once(global const char *in, global char *out, int threads, int rounds, ulong step) {
  size_t i = __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + (uint)__nvvm_read_ptx_sreg_tid_x();
  const int j = 0;
{%- for array in arrays %}
  {{ array[0].bits }} input{{ loop.index0 }}[{{ array.len() }}][1];
  for (int k = 0; k < {{ array.len() }}; k++)
    input{{ loop.index0 }}[k][j] = ((global const {{ array[0].bits }} *)(in + {{ array[0].offset * lanes }}))[{{ calls * lanes }} * k + i];
{%- endfor %}
{%- for result in results %}
  {{ result.ty }} result{{ loop.index0 }} = 0;
{%- endfor %}
  {{ call }};
{%- for result in results %}
  ((global {{ result.bits }} *)(out + {{ result.offset * lanes }}))[i] = {{ result_bits[loop.index0] }};
{%- endfor %}
}
{%- endif %}
