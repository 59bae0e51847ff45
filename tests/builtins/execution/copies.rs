//! Asynchronous copies of every type, in both directions. On the simulated device, cp.async copies nothing until it is waited for.

use fastrand::Rng;

use super::{loaded, opcodes, ptx};
use crate::support::{LLVM, launch, tuned};

const SCALARS: [(&str, usize); 11] = [
    ("char", 1),
    ("uchar", 1),
    ("short", 2),
    ("ushort", 2),
    ("half", 2),
    ("int", 4),
    ("uint", 4),
    ("float", 4),
    ("long", 8),
    ("ulong", 8),
    ("double", 8),
];
/// The elements in each of the four areas that are copied to.
const AREA: usize = 190;
const UNTOUCHED: u8 = 0xEE;

/// One work-item reports all four areas straight after each wait, so it must see what the others copied.
const KERNEL: &str = "
#define COPIES(T, AREA) kernel void copy_##T(global T *from, global T *far, global uchar *seen, global uint *plan) { \\
  local T near[2 * AREA]; \\
  size_t count = plan[0], stride = plan[1], bytes = sizeof near; \\
  bool reports = get_local_linear_id() == plan[2]; \\
  if (reports) for (size_t i = 0; i < bytes; i++) ((local uchar *)near)[i] = ((global uchar *)far)[i]; \\
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); \\
  prefetch(from, count); \\
  event_t events[2] = {async_work_group_copy(near, from, count, 0), \\
                       async_work_group_strided_copy(near + AREA, from, count, stride, 0)}; \\
  wait_group_events(2, events); \\
  if (reports) for (size_t i = 0; i < bytes; i++) seen[i] = ((local uchar *)near)[i]; \\
  event_t shared = async_work_group_copy(far, near + AREA, count, 0); \\
  shared = async_work_group_strided_copy(far + AREA, near, count, stride, shared); \\
  wait_group_events(1, &shared); \\
  if (reports) for (size_t i = 0; i < bytes; i++) seen[bytes + i] = ((global uchar *)far)[i]; \\
}
";

#[test]
fn a_copy_moves_exactly_its_elements_and_a_wait_shows_them_to_everyone() {
    let widths = [("", 1), ("2", 2), ("3", 4), ("4", 4), ("8", 8), ("16", 16)];
    let types: Vec<_> = SCALARS
        .iter()
        .flat_map(|(name, bytes)| widths.map(|(n, slots)| (format!("{name}{n}"), bytes * slots)))
        .collect();
    let kernels: String = types
        .iter()
        .map(|(ty, _)| format!("COPIES({ty}, {AREA})\n"))
        .collect();
    let mut random = Rng::with_seed(4);
    for sm in [50, 80] {
        let module = loaded(&tuned(sm), &format!("{KERNEL}{kernels}"));
        for (ty, size) in &types {
            for (shape, count, stride, reporter) in [
                ([1, 1, 1], 5, 2, 0),
                ([33, 1, 1], 0, 1, 0),
                ([33, 1, 1], 62, 3, 0),
                ([5, 4, 3], 61, 3, 59),
                ([2, 8, 6], 47, 4, 40),
            ] {
                let mut from: Vec<u8> = (0..AREA * size).map(|_| random.u8(..)).collect();
                let mut expected = vec![UNTOUCHED; 4 * AREA * size];
                for i in 0..count {
                    for (to, source) in [
                        (i, i),
                        (AREA + i, i * stride),
                        (2 * AREA + i, i * stride),
                        (3 * AREA + i * stride, i),
                    ] {
                        expected[to * size..][..*size]
                            .copy_from_slice(&from[source * size..][..*size]);
                    }
                }
                let mut far = vec![UNTOUCHED; 2 * AREA * size];
                let mut seen = vec![0; expected.len()];
                let mut plan = [count, stride, reporter]
                    .map(|word| (word as u32).to_le_bytes())
                    .concat();
                launch(
                    &module,
                    &format!("copy_{ty}"),
                    [1, 1, 1],
                    shape,
                    &mut [&mut from, &mut far, &mut seen, &mut plan],
                )
                .unwrap();
                assert!(
                    seen == expected,
                    "{count} of {ty}, {stride} apart, for sm_{sm} in {shape:?}"
                );
            }
        }
    }
}

/// A block goes into local memory and, after a fence, its first plane comes out again with other strides.
const BLOCKS: &str = "
kernel void blocks(global uchar *from, global uchar *to, global uchar *seen, global uint *p) {
  local uchar near[4096] __attribute__((aligned(16)));
  for (size_t i = get_local_id(0); i < sizeof near; i += get_local_size(0)) near[i] = to[0];
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  event_t event = async_work_group_copy_3D3D(near, 1, from, 2, p[0], p[1], 3, 2, p[1] + 1, 20, p[1] + 2, 24, 0);
  async_work_group_copy_fence(CLK_LOCAL_MEM_FENCE);
  event = async_work_group_copy_2D2D(to, 3, near, 1, p[0], p[1], 3, p[1] + 2, p[1], event);
  wait_group_events(1, &event);
  if (get_local_id(0) == 0) for (size_t i = 0; i < sizeof near; i++) seen[i] = near[i];
}";

#[test]
fn a_block_moves_line_by_line_for_elements_of_any_size() {
    let mut random = Rng::with_seed(5);
    for sm in [50, 80] {
        let module = loaded(&tuned(sm), BLOCKS);
        for (size, width, items) in [
            (1, 5, 1),
            (3, 4, 7),
            (4, 5, 33),
            (12, 1, 64),
            (16, 3, 5),
            (48, 5, 40),
            (8, 0, 2),
        ] {
            let mut from: Vec<u8> = (0..4096).map(|_| random.u8(..)).collect();
            let [mut to, mut seen, mut far, mut near] = [0; 4].map(|_| vec![UNTOUCHED; 4096]);
            for (plane, line) in (0..6).map(|at| (at / 3, at % 3)) {
                let source = &from[(2 + line * (width + 1) + plane * 20) * size..][..width * size];
                near[(1 + line * (width + 2) + plane * 24) * size..][..width * size]
                    .copy_from_slice(source);
                if plane == 0 {
                    far[(3 + line * width) * size..][..width * size].copy_from_slice(source);
                }
            }
            let mut plan = [size, width]
                .map(|word| (word as u32).to_le_bytes())
                .concat();
            let buffers = &mut [&mut from[..], &mut to, &mut seen, &mut plan];
            launch(&module, "blocks", [1; 3], [items, 1, 1], buffers).unwrap();
            assert!(
                seen == near && to == far,
                "{width} of {size} bytes for sm_{sm}"
            );
        }
    }
}

#[test]
fn copies_and_prefetches_take_the_hardware_instructions() {
    let source = "void copy(local float8 *to, global float8 *from) {
      event_t event = async_work_group_copy(to, from, 100, 0);
      wait_group_events(1, &event);
    }
    void fetch(global float *p) { prefetch(p, 1); }";
    let text = ptx(&LLVM, &tuned(80), &["async_copy"], source);
    let functions = opcodes(&text);
    let memory: Vec<_> = functions["copy"]
        .iter()
        .copied()
        .filter(|word| {
            ["cp.", "bar.", "ld.", "st."]
                .iter()
                .any(|start| word.starts_with(start))
        })
        .collect();
    assert_eq!(
        memory,
        [
            "cp.async.ca.shared.global",
            "cp.async.ca.shared.global",
            "cp.async.commit_group",
            "cp.async.wait_group",
            "bar.sync"
        ]
    );
    assert_eq!(functions["fetch"], ["prefetch.global.L2", "ret"]);
}
