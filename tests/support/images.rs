//! Images as a host lays them out.

/// In the order of their numbers.
const ORDERS: &str = "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL sRGB sRGBx sRGBA sBGRA ABGR";
const DATA_TYPES: &str = "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 UNORM_INT_101010 \
    SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT UNORM_INT24 \
    UNORM_INT_101010_2";

pub fn header(size: [u32; 3], order: &str, data_type: &str, pitch: usize, start: usize) -> Vec<u8> {
    let position = |names: &str, name: &str| {
        let found = names.split(' ').position(|each| each == name);
        found.unwrap_or_else(|| panic!("no format has {name}")) as u32
    };
    let order = 0x10B0 + position(ORDERS, order);
    let data_type = 0x10D0 + position(DATA_TYPES, data_type);
    let rest = [pitch as u32, order, data_type, start as u32, 0];
    let words = size.into_iter().chain(rest);
    words.flat_map(u32::to_le_bytes).collect()
}
