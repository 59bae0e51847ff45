//! Changes to a kernel's IR, each of which makes up for something that clang or LLVM gets wrong on this target.

mod kernels;
mod linkage;
mod parameters;
mod restrict;
mod variadic;
mod vectors;

use anyhow::Result;

use super::Listing;
use crate::base::profile::Profile;

pub use linkage::keep_inline_definitions;
pub use parameters::is_for_cuda;

/// Those that change what the module needs from the library.
pub fn before_linking(listing: &mut Listing, profile: &Profile) {
    variadic::unmangle(listing);
    if profile.llvm < variadic::FIRST_ALIGNED {
        variadic::pack_arguments(listing);
    }
}

pub fn after_linking(listing: &mut Listing, profile: &Profile) -> Result<()> {
    linkage::refuse_constructors(listing)?;
    kernels::inline_bodies(listing);
    kernels::copy_called_kernels(listing);
    restrict::drop_where_work_items_meet(listing);
    linkage::share_float_modes(listing);
    linkage::hide_all_but_kernels(listing);
    linkage::respell_variables(listing);
    if profile.llvm < vectors::FIRST_SOUND {
        vectors::widen_lane_by_lane(listing);
    }
    if profile.llvm < kernels::FIRST_TO_SAVE_SIZE {
        kernels::ignore_size(listing);
    }
    parameters::mark_read_only_images(listing);
    parameters::pass_samplers_by_value(listing);
    if is_for_cuda(profile) {
        parameters::pass_constants_in_global_memory(listing);
        parameters::pass_local_memory_by_offset(listing);
    }
    kernels::require_group_sizes(listing);
    Ok(())
}
