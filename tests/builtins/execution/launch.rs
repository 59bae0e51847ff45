//! The work-item functions under each launcher, and the tests of a pointer's address space.

use clcgen::base::profile::Launch;
use clcgen::device::{Argument, Range};

use super::{loaded, run, words};
use crate::builtins::matrix::{LEVELS, cell};
use crate::support::{Compiler, tuned};

/// Each work-item takes a row by an atomic counter, so the rows' order says nothing.
const REPORT: &str = "kernel void report(global ulong *rows, global uint *next) {
  global ulong *row = rows + 43 * atomic_inc(next);
  *row++ = get_global_linear_id(), *row++ = get_local_linear_id(), *row++ = get_work_dim();
  for (uint i = 0; i < 5; i++) {
    uint dim = i < 4 ? i : ~0u;
    *row++ = get_global_id(dim), *row++ = get_global_size(dim), *row++ = get_global_offset(dim);
    *row++ = get_group_id(dim), *row++ = get_num_groups(dim);
    *row++ = get_local_id(dim), *row++ = get_local_size(dim), *row++ = get_enqueued_local_size(dim);
  }
}";

const POCL_VARIABLES: &str =
    "global uint _global_offset_x, _global_offset_y, _global_offset_z, _work_dim;";

fn expected_rows(range: Range) -> Vec<Vec<u64>> {
    let [grid, block, offset] =
        [range.grid, range.block, range.offset].map(|each| each.map(u64::from));
    let size = [0, 1, 2].map(|axis| grid[axis] * block[axis]);
    let row = |linear: u64| {
        let id = [
            linear % size[0],
            linear / size[0] % size[1],
            linear / size[0] / size[1],
        ];
        let local = [0, 1, 2].map(|axis| id[axis] % block[axis]);
        let mut row = vec![
            linear,
            (local[2] * block[1] + local[1]) * block[0] + local[0],
            range.dimensions.into(),
        ];
        for d in 0..3 {
            row.extend([
                offset[d] + id[d],
                size[d],
                offset[d],
                id[d] / block[d],
                grid[d],
                local[d],
                block[d],
                block[d],
            ]);
        }
        row.extend([0, 1, 0, 0, 1, 0, 1, 1].repeat(2));
        row
    };
    (0..size.iter().product()).map(row).collect()
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn work_item_functions_follow_the_launcher() {
    let plain = [
        ([1, 1, 1], [1, 1, 1], 1),
        ([3, 1, 1], [5, 1, 1], 1),
        ([1, 2, 1], [4, 1, 1], 2),
        ([2, 3, 4], [5, 2, 3], 3),
        ([1, 1, 1], [1, 1, 2], 3),
    ]
    .map(|(grid, block, dimensions)| Range {
        grid,
        block,
        offset: [0; 3],
        dimensions,
    });
    let offset = [
        Range {
            grid: [2, 3, 4],
            block: [5, 2, 3],
            offset: [7, 100, u32::MAX],
            dimensions: 3,
        },
        Range {
            grid: [2, 1, 1],
            block: [3, 1, 1],
            offset: [9, 4, 0],
            dimensions: 2,
        },
    ];
    for launch in [Launch::Plain, Launch::NvidiaOpencl, Launch::Pocl] {
        let mut profile = tuned(50);
        profile.launch = launch;
        let module = loaded(
            &profile,
            &format!(
                "{}{REPORT}",
                if launch == Launch::Pocl {
                    POCL_VARIABLES
                } else {
                    ""
                }
            ),
        );
        for &range in plain
            .iter()
            .chain(offset.iter().filter(|_| launch != Launch::Plain))
        {
            let expected = expected_rows(range);
            let mut bytes = vec![0; 8 * 43 * expected.len()];
            module
                .launch(
                    "report",
                    range,
                    &mut [Argument::Buffer(&mut bytes), Argument::Input(&[0; 4])],
                )
                .unwrap();
            let mut found: Vec<_> = words(&bytes).chunks(43).map(<[u64]>::to_vec).collect();
            found.sort();
            assert_eq!(found, expected, "{launch:?} {range:?}");
        }
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn a_generic_pointer_converts_only_to_its_own_address_space() {
    let source = "kernel void spaces(global ulong *out) {
      local ulong near;
      ulong own = 12, *pointers[4] = {out + 16, &near, &own, NULL};
      near = 11;
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int i = 0; i < 4; i++) {
        ulong *p = pointers[i];
        out[4 * i] = to_global(p) != NULL ? *to_global(p) : 0;
        out[4 * i + 1] = to_local(p) != NULL ? *to_local(p) : 0;
        out[4 * i + 2] = to_private(p) != NULL ? *to_private(p) : 0;
        out[4 * i + 3] = get_fence(p);
      }
    }";
    for (llvm, level) in [14, 15, 19, 22]
        .into_iter()
        .flat_map(|llvm| LEVELS.map(|level| (llvm, level)))
    {
        let compiler = Compiler {
            standard: "CL3.0",
            ..cell((llvm, 50), level, None)
        };
        let mut out = [10; 17];
        run(
            &compiler.load(source).unwrap(),
            "spaces",
            1,
            [1, 1, 1],
            &mut [&mut out],
        );
        assert_eq!(
            out[..16],
            [10, 0, 0, 2, 0, 11, 0, 1, 0, 0, 12, 2, 0, 0, 0, 2],
            "{compiler}"
        );
    }
}
