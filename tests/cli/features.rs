//! The feature macros that `compile` defines.

use regex::Regex;

use super::compile::ptx;
use crate::support::{Folder, llvms};

/// Each feature that has builtins, with a call of one of them.
const FEATURES: [(&str, &str); 43] = [
    ("__IMAGE_SUPPORT__", "read_imagei(flat, (int2)*p).x"),
    (
        "cl_khr_3d_image_writes",
        "(write_imagei(solid, (int4)*p, (int4)1), 1)",
    ),
    ("cl_khr_depth_images", "read_imagef(deep, (int2)*p)"),
    (
        "cl_khr_srgb_image_writes",
        "(write_imagef(solid, (int4)*p, (float4)1), 1)",
    ),
    (
        "cl_khr_extended_async_copies",
        "(async_work_group_copy_2D2D(&near, 0, p, 0, 4, 1, 1, 1, 1, 0), 1)",
    ),
    (
        "cl_khr_async_work_group_copy_fence",
        "(async_work_group_copy_fence(1), 1)",
    ),
    ("cl_khr_kernel_clock", "clock_read_hilo_device().x"),
    (
        "__opencl_c_kernel_clock_scope_device",
        "clock_read_device()",
    ),
    (
        "__opencl_c_kernel_clock_scope_work_group",
        "clock_read_work_group()",
    ),
    (
        "__opencl_c_kernel_clock_scope_sub_group",
        "clock_read_sub_group()",
    ),
    ("__opencl_c_images", "get_image_width(flat)"),
    ("__opencl_c_read_write_images", "read_imagei(both, *p).x"),
    (
        "__opencl_c_3d_image_writes",
        "(write_imageui(solid, (int4)*p, (uint4)1), 1)",
    ),
    (
        "cl_khr_work_group_uniform_arithmetic",
        "work_group_reduce_mul(*p)",
    ),
    (
        "cl_ext_float_atomics",
        "atomic_fetch_sub((global atomic_float *)p, 1.0f)",
    ),
    ("cl_khr_fp16", "sin((half)*p)"),
    ("cl_khr_fp64", "sin((double)*p)"),
    ("cl_khr_global_int32_base_atomics", "atom_add(p, 1)"),
    ("cl_khr_global_int32_extended_atomics", "atom_or(p, 1)"),
    ("cl_khr_local_int32_base_atomics", "atom_add(&near, 1)"),
    ("cl_khr_local_int32_extended_atomics", "atom_or(&near, 1)"),
    ("cl_khr_int64_base_atomics", "atom_add((global long *)p, 1)"),
    (
        "cl_khr_int64_extended_atomics",
        "atom_or((global long *)p, 1)",
    ),
    ("cl_khr_extended_bit_ops", "bit_reverse(*p)"),
    ("cl_khr_integer_dot_product", "dot_4x8packed_ss_int(*p, 1)"),
    (
        "__opencl_c_integer_dot_product_input_4x8bit",
        "dot(as_char4(*p), (char4)1)",
    ),
    (
        "__opencl_c_integer_dot_product_input_4x8bit_packed",
        "dot_4x8packed_uu_uint(*p, 1)",
    ),
    ("cl_khr_subgroups", "sub_group_any(*p)"),
    ("__opencl_c_subgroups", "sub_group_all(*p)"),
    (
        "cl_khr_subgroup_extended_types",
        "sub_group_broadcast((char2)*p, 0).x",
    ),
    ("cl_khr_subgroup_non_uniform_vote", "sub_group_elect()"),
    ("cl_khr_subgroup_ballot", "sub_group_ballot(*p).x"),
    (
        "cl_khr_subgroup_non_uniform_arithmetic",
        "sub_group_non_uniform_reduce_add(*p)",
    ),
    ("cl_khr_subgroup_shuffle", "sub_group_shuffle(*p, 1)"),
    (
        "cl_khr_subgroup_shuffle_relative",
        "sub_group_shuffle_up(*p, 1)",
    ),
    (
        "cl_khr_subgroup_clustered_reduce",
        "sub_group_clustered_reduce_add(*p, 2)",
    ),
    ("cl_khr_subgroup_rotate", "sub_group_rotate(*p, 1)"),
    ("__opencl_c_generic_address_space", "*to_global((int *)p)"),
    (
        "__opencl_c_atomic_order_acq_rel",
        "atomic_load_explicit(atom, memory_order_acquire)",
    ),
    ("__opencl_c_atomic_order_seq_cst", "atomic_load(atom)"),
    (
        "__opencl_c_atomic_scope_device",
        "atomic_load_explicit(atom, memory_order_relaxed, memory_scope_device)",
    ),
    (
        "__opencl_c_atomic_scope_all_devices",
        "atomic_load_explicit(atom, memory_order_relaxed, memory_scope_all_svm_devices)",
    ),
    (
        "__opencl_c_work_group_collective_functions",
        "work_group_any(*p)",
    ),
];
const OF_THE_LANGUAGE: &str = "cl_khr_byte_addressable_store cl_clang_storage_class_specifiers __opencl_c_int64 \
    __opencl_c_fp64 __opencl_c_program_scope_global_variables __opencl_c_named_address_space_builtins";

/// The call for a feature such as `__opencl_c_ext_fp32_local_atomic_add`.
fn float_atomic(feature: &str) -> Option<String> {
    let words: Vec<_> = feature
        .strip_prefix("__opencl_c_ext_")?
        .split('_')
        .collect();
    let types = [("fp16", "half"), ("fp32", "float"), ("fp64", "double")];
    let (_, ty) = types.into_iter().find(|(name, _)| *name == words[0])?;
    let name = if words[3] == "load" {
        "exchange".into()
    } else {
        format!("fetch_{}", words[3])
    };
    let object = if words[1] == "local" { "&near" } else { "p" };
    Some(format!(
        "atomic_{name}(({} atomic_{ty} *){object}, ({ty})1)",
        words[1]
    ))
}

#[test]
fn a_feature_is_announced_if_and_only_if_its_builtins_compile() {
    let folder = Folder::new();
    let announced = Regex::new(r"#define ((?:cl_|__opencl_c_|__IMAGE)\w+)").unwrap();
    for (llvm, standard) in llvms()
        .iter()
        .flat_map(|llvm| ["CL1.2", "CL2.0", "CL3.0"].map(|each| (llvm, each)))
    {
        let options = format!("--llvm-dir {} -cl-std={standard}", llvm.folder().display());
        let macros = ptx(&folder, "", &format!("{options} -E -dM"));
        let mut calls = Vec::new();
        for [name] in announced
            .captures_iter(&macros)
            .map(|found| found.extract().1)
        {
            let listed = FEATURES.iter().find(|(feature, _)| *feature == name);
            let call = listed
                .map(|(_, call)| call.to_string())
                .or_else(|| float_atomic(name));
            let call = call.map(|call| format!("*p += {call};"));
            assert!(
                call.is_some()
                    || OF_THE_LANGUAGE
                        .split_whitespace()
                        .any(|known| known == name),
                "{options}: {name}"
            );
            calls.extend(call);
        }
        assert_eq!(
            calls.len(),
            if standard == "CL1.2" {
                22
            } else if llvm.version == 14 {
                FEATURES.len() + 12
            } else {
                FEATURES.len() + 14
            },
            "{options}"
        );
        let atom = if standard == "CL1.2" {
            ""
        } else {
            ", global atomic_int *atom, read_write image1d_t both"
        };
        let pragmas =
            "#pragma OPENCL EXTENSION all : disable\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable";
        ptx(
            &folder,
            &format!(
                "{pragmas}\nkernel void k(global int *p, image2d_t flat, image2d_depth_t deep, write_only image3d_t solid{atom}) {{
                   local int near; {} }}",
                calls.concat()
            ),
            &options,
        );
    }
}
